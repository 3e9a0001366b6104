package product

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/polltune/polltune/test/clitest"
	"github.com/polltune/polltune/test/golden"
)

func TestGoldenSettings(t *testing.T) {
	stdout, stderr, code := runSettings(t, `spring.kafka:
  bootstrap-servers: kafka-0:9093,kafka-1:9093
  ssl.key-password: hunter2
  consumer:
    group-id: orders
    fetch-min-size: 64KB
    max-poll-records: ${RECORDS}
`, "-", "--set", "fetch.max.wait.ms=80")
	if code != 0 {
		t.Fatalf("exit %d: %s", code, stderr)
	}
	golden.Check(t, "settings.txt", stdout)
}

func TestGoldenPlans(t *testing.T) {
	for name, flags := range map[string]string{
		"plan.txt":         "--target 100MB --producer-rate 10MB --consumer-rate 20MB",
		"plan-durable.txt": "--target 1GB --producer-rate 1MB --consumer-rate 2MB --profile durable --broker-count 3",
	} {
		result := clitest.Run(t, strings.Fields("plan "+flags)...)
		if result.Code != 0 {
			t.Fatalf("%s: %+v", flags, result)
		}
		golden.Check(t, name, result.Stdout)
	}
}

func TestGoldenCheck(t *testing.T) {
	t.Parallel()
	broker := startFake(t, kfake.EnableSASL(), kfake.EnableACLs(), kfake.User("PLAIN", "nobody", "secret")).ListenAddrs()[0]
	login := settingsFile(t, "security.protocol=SASL_PLAINTEXT", "sasl.mechanism=PLAIN", "sasl.username=nobody", "sasl.password=secret")
	result := clitest.Run(t, "check", "--brokers", broker, "--group", "orders", "--topic", "orders", "--kafka-config", login, "--sources", "group,trace", "--timeout", clitest.WaitLimit.String())
	golden.Check(t, "check.txt", strings.ReplaceAll(result.Stdout, broker, "kafka:9092"))
}
