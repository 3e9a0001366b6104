//go:build realkafka && linux

package jvm

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/polltune/polltune/collector"
	"github.com/polltune/polltune/collector/jvm"
	"github.com/polltune/polltune/collector/meter"
	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/clitest"
	"github.com/polltune/polltune/test/testbed"
)

func TestRealAgent(t *testing.T) {
	r := newRig(t, testbed.Options{})
	classPath := client(t, testbed.KafkaVersion)
	// contained gives the JVM its own mount namespace, with a /tmp mounted so.
	contained := func(options string) []string {
		return []string{"unshare", "-Urm", "sh", "-c", `mount -t tmpfs -o ` + options + ` none /tmp && exec "$@"`, "sh", "java"}
	}

	t.Run("attach counts exactly, leaves with polltune, and comes back", func(t *testing.T) {
		slow := filepath.Join(r.dir, "slow")
		app := r.plain(t, java, classPath, testbed.Properties{"group.id": "attached"}, "-Dslow="+slow)
		source := attach(t, app)
		r.compare(t, source, model.Java, testbed.KafkaVersion, "attached")
		second := attach(t, app)
		got, want := await(t, second, "attached", fetching).Histograms, meter.New().Read(time.Now()).Histograms
		if !slices.Equal(got.RecordsPerPoll.Bounds, want.RecordsPerPoll.Bounds) || !slices.Equal(got.BytesPerFetch.Bounds, want.BytesPerFetch.Bounds) || !slices.Equal(got.RecordWait.Bounds, want.RecordWait.Bounds) {
			t.Errorf("the bounds differ from the hook's: %+v", got)
		}
		source.Close()
		second.Close()
		testbed.Eventually(t, "the agent's thread to end", func() bool {
			threads, _ := filepath.Glob("/proc/" + strconv.Itoa(app.PID()) + "/task/*/comm")
			return !slices.ContainsFunc(threads, func(path string) bool { name, _ := os.ReadFile(path); return string(name) == "polltune-agent\n" })
		})
		bystander := jvm.New(app.PID(), nil)
		if _, err := bystander.Collect(t.Context(), time.Now(), collector.Request{}); !errors.Is(err, jvm.ErrNoAgent) || !bystander.Attachable() {
			t.Errorf("after the last reader left: %v", err)
		}

		source = attach(t, app)
		await(t, source, "attached", fetching)
		testbed.WriteFile(t, slow, "700")
		r.Fill(traffic.Config{Topic: "orders"}, 1500)
		seen := await(t, source, "attached", func(o model.Observation) bool {
			return o.CurrentPoll.Value > 5*time.Second && o.SlowProcessingPerRecord.Value > 600*time.Millisecond
		})
		t.Logf("%v into a poll, a record takes %v", seen.CurrentPoll.Value, seen.SlowProcessingPerRecord.Value)
		group := clitest.Advise(t, "--brokers", r.Bootstrap(), "--group", "attached", "--pid", strconv.Itoa(app.PID()), "--for", "1s").Groups[0]
		if risk := group.Finding("poll/interval-risk"); risk == nil || risk.Set[model.MaxPollRecords] == 0 || risk.Set[model.MaxPollRecords] > 200 {
			t.Errorf("want max.poll.records of at most 200 while the poll is in work, got %+v", group)
		}
		if log := app.Log(); strings.Contains(log, "polltune agent") || strings.Contains(log, "thread dump") {
			t.Errorf("the application printed: %s", log)
		}
	})

	t.Run("javaagent is found with no flag", func(t *testing.T) {
		app := r.plain(t, java, classPath, testbed.Properties{"group.id": "started", "group.protocol": "consumer"}, "-javaagent:"+r.jar, "-XX:+DisableAttachMechanism")
		source := jvm.New(app.PID(), nil)
		defer source.Close()
		r.compare(t, source, model.Java, testbed.KafkaVersion, "started")
		group := clitest.Advise(t, "--brokers", r.Bootstrap(), "--group", "started", "--for", "1s").Groups[0]
		if rate := group.Observed.FetchesPerSecond; rate == nil || rate.Source != model.SourceJVM || group.Settings[model.FetchMinBytes] != 777 {
			t.Errorf("got %+v", group)
		}
	})

	t.Run("another mount namespace", func(t *testing.T) {
		await(t, attach(t, r.plain(t, contained("rw"), classPath, testbed.Properties{"group.id": "contained"})), "contained", fetching)
	})

	for want, c := range map[string]struct{ prefix, options []string }{
		"no writable temporary folder": {contained("ro"), nil},
		"attaching is disabled":        {java, []string{"-XX:+DisableAttachMechanism"}},
		"loading agents is disabled":   {java, []string{"-XX:-EnableDynamicAgentLoading"}},
	} {
		t.Run(want, func(t *testing.T) {
			app := r.plain(t, c.prefix, classPath, testbed.Properties{"group.id": "refused"}, append(c.options, "-Donce=true")...)
			if _, err := attach(t, app).Collect(t.Context(), time.Now(), collector.Request{}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
			if !app.Running() || strings.Contains(app.Log(), "thread dump") {
				t.Error("the application was disturbed")
			}
		})
	}
}
