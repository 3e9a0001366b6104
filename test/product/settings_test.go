package product

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/polltune/polltune/cmd/polltune/cli"
	"github.com/polltune/polltune/test/clitest"
)

func runSettings(t *testing.T, input string, args ...string) (stdout, stderr string, code int) {
	t.Helper()
	var out, errOut strings.Builder
	code = cli.Execute(t.Context(), cli.Process{Stdin: strings.NewReader(input), Stdout: &out, Stderr: &errOut}, append([]string{"settings"}, args...))
	return out.String(), errOut.String(), code
}

func TestSettingsJSONUsesJavasNamesAndLeavesOutTheUnknown(t *testing.T) {
	stdout, stderr, code := runSettings(t, `spring.kafka.consumer:
  group-id: orders
  fetch-min-size: 64KB
  max-poll-records: ${RECORDS}
  ssl.key-password: hunter2
`, "-", "--output", "json", "--set", "fetch-max-wait=2s")
	var got struct {
		Consumers []struct {
			Group, Client string
			Settings      map[string]json.RawMessage
			Origins       map[string]struct{ Basis, From string }
		}
	}
	if err := json.Unmarshal([]byte(stdout), &got); err != nil || code != 0 || len(got.Consumers) != 1 || strings.Contains(stdout, "hunter2") {
		t.Fatalf("exit %d, %v: %s%s", code, err, stdout, stderr)
	}
	c := got.Consumers[0]
	if c.Group != "orders" || c.Client != "spring" || c.Origins["fetch.min.bytes"].From != "standard input:3" || c.Origins["max.poll.records"].Basis != "unknown" {
		t.Errorf("got %+v", c)
	}
	for key, want := range map[string]string{"fetch.min.bytes": "65536", "fetch.max.wait.ms": "2000", "max.poll.records": "", "isolation.level": `"read_uncommitted"`} {
		if string(c.Settings[key]) != want {
			t.Errorf("%s is %s, want %s", key, c.Settings[key], want)
		}
	}
}

func TestSettingsPrintsWhatItCanAndFailsOnTheRest(t *testing.T) {
	stdout, stderr, code := runSettings(t, "group.id=a\\u001b[2J\nfetch.min.bytes=64KB\nmax.poll.record=5\n", "-", "--client", "java")
	for _, want := range []string{`group a\x1b[2J`, "fetch.min.bytes unknown standard input:2", "max.poll.records 500 default", "did you mean max.poll.records?"} {
		if !strings.Contains(strings.Join(strings.Fields(stdout), " "), want) {
			t.Errorf("want %q in\n%s", want, stdout)
		}
	}
	if code != clitest.ExitFailure || !strings.Contains(stderr, "standard input:2: fetch.min.bytes must be") {
		t.Errorf("exit %d: %s", code, stderr)
	}
}

func TestSettingsNeedsSomethingToRead(t *testing.T) {
	if stdout, stderr, code := runSettings(t, ""); code != clitest.ExitUsage || stdout != "" {
		t.Errorf("exit %d: %s%s", code, stdout, stderr)
	}
}

func TestSettingsShowsNoDefaultsOfAnUnknownClient(t *testing.T) {
	for _, output := range []string{"text", "json"} {
		stdout, _, code := runSettings(t, "group.id=a\nfetch.min.bytes=64\n", "-", "--output", output)
		if code != 0 || !strings.Contains(stdout, "64") || strings.Contains(stdout, "500") || strings.Contains(stdout, "java") {
			t.Errorf("exit %d: %s", code, stdout)
		}
	}
}
