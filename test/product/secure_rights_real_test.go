//go:build realkafka

package product

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/polltune/polltune/internal/command/check"
	"github.com/polltune/polltune/test/clitest"
	"github.com/polltune/polltune/test/testbed"
)

func (b securedBed) testDescribeOnly(t *testing.T) {
	flags := append(b.flags(t, testbed.Passwords, "orders", plainLogin("describer")), "--group", "orders", "--group", parkedGroup)
	result := runCheck(t, flags...)
	result.require(check.OK, "Describe topic", `"orders", "still"`)
	result.require(check.Warning, "Read topic", "--allow-principal User:describer --operation Read --topic orders --topic still")
	result.require(check.Warning, "DescribeConfigs topic", "--operation DescribeConfigs --topic orders")
	if !result.OK {
		t.Errorf("Read is optional, but check failed:\n%s", result.Text())
	}
	runCheck(t, append(flags, "--sources", "group,trace")...).require(check.Failed, "Read topic", "denied")

	sidecar := clitest.Start(t, append(flags, "--interval", "500ms")...)
	sidecar.Await("the mend for the trace", func() bool { return strings.Contains(sidecar.Log.String(), "grant Read on topic") })
	if page := samplesOf(sidecar); !slices.Equal(page.lags(parkedGroup, "still"), []float64{parkedLag, parkedLag}) || page.sourceUp("trace") {
		t.Errorf("want lag and no trace:\n%s", sidecar.Get("/metrics"))
	}
}

// testGrantCommands starts with no rights, and runs what check prints through Kafka's own tool.
func (b securedBed) testGrantCommands(t *testing.T) {
	flags := append(b.flags(t, testbed.Passwords, "orders", scramLogin("application", wrongSecret)), "--kafka-config", settingsFile(t, plainLogin("nobody")...))
	grant := func(result check.Result) {
		_, arguments, _ := strings.Cut(result.Command, "admin.properties")
		b.Tool("org.apache.kafka.tools.AclCommand", strings.Fields(arguments)...)
	}
	grant(runCheck(t, flags...).require(check.Failed, "Describe group", "--allow-principal User:nobody --operation Describe --group orders"))
	second := runCheck(t, flags...)
	second.require(check.Failed, "Describe topic", "--operation Describe --topic orders")
	grant(second.require(check.Warning, "Read topic", "--operation Read --topic orders"))
	last := runCheck(t, append(flags, "--sources", "group,trace,shadow")...)
	for _, source := range []string{"group", "trace", "shadow"} {
		last.require(check.OK, "source "+source, "")
	}
}

// requireNoGap watches that the group source stays up for a while.
func requireNoGap(t *testing.T, sidecar *clitest.Sidecar, length time.Duration) {
	t.Helper()
	sidecar.AwaitMetric("polltune_up 1")
	since, logged := time.Now().Add(length), len(sidecar.Log.String())
	sidecar.Await("later collections", func() bool { return samplesOf(sidecar).collectedSince(since) })
	if lags := samplesOf(sidecar).lags(parkedGroup, "still"); len(lags) != 2 || strings.Contains(sidecar.Log.String()[logged:], `"source down","source":"group"`) {
		t.Errorf("lags are %v, and the sidecar logged:\n%s", lags, sidecar.Log)
	}
}

func (b securedBed) testTokenRenewal(t *testing.T) {
	issued := b.Issuer.Issued.Load()
	sidecar := clitest.Start(t, append(b.flags(t, testbed.Tokens, parkedGroup, b.oauthLogin(testbed.ClientSecret)), "--interval", "250ms", "--log.level", "debug")...)
	requireNoGap(t, sidecar, testbed.TokenLife+2*time.Second)
	if tokens := b.Issuer.Issued.Load() - issued; tokens < 2 {
		t.Errorf("%d tokens were issued", tokens)
	}
	b.requireNoSecret(t, everything(sidecar))
}

func (b securedBed) testPasswordRotation(t *testing.T) {
	b.SetPassword("rotator", scramPassword)
	b.Allow(kadm.NewACLs().Allow("User:rotator").Groups(parkedGroup).Topics("still").Operations(kadm.OpDescribe))
	file := settingsFile(t, scramLogin("rotator", scramPassword)...)
	sidecar := clitest.Start(t, "--brokers", b.Listener(testbed.Passwords)[0], "--group", parkedGroup, "--consumer-config", file, "--interval", "250ms", "--log.level", "debug")
	sidecar.AwaitMetric("polltune_up 1")
	b.SetPassword("rotator", keyPassword)
	sidecar.AwaitMetric("polltune_up 0")
	replaceFile(t, file, scramLogin("rotator", keyPassword)...)
	sidecar.Await("lag again", func() bool { return len(samplesOf(sidecar).lags(parkedGroup, "still")) == 2 })
	b.requireNoSecret(t, everything(sidecar))
}

// readingClientsBytes sums what the clients that download records have received.
func readingClientsBytes(page samples) (bytes float64) {
	for series, value := range page {
		if strings.HasPrefix(series, "polltune_client_read_bytes_total") && !strings.Contains(series, "polltune-group") {
			bytes += value
		}
	}
	return bytes
}

func (b securedBed) testThrottled(t *testing.T) {
	b.SetPassword("limited", scramPassword)
	b.Allow(kadm.NewACLs().Allow("User:limited").Groups("orders").Topics("orders").Operations(kadm.OpRead))
	b.SetQuota("limited", 200)
	sidecar := clitest.Start(t, append(b.flags(t, testbed.Passwords, "orders", scramLogin("limited", scramPassword)), "--interval", "250ms")...)
	sidecar.Await("the throttle", func() bool { return strings.Contains(everything(sidecar), "a quota throttled polltune") })
	time.Sleep(time.Second)
	before, since := readingClientsBytes(samplesOf(sidecar)), time.Now().Add(2*time.Second)
	sidecar.Await("later collections", func() bool { return samplesOf(sidecar).collectedSince(since) })
	if after := readingClientsBytes(samplesOf(sidecar)); before == 0 || after != before {
		t.Errorf("it had read %.0f bytes when throttled, and %.0f later", before, after)
	}
}
