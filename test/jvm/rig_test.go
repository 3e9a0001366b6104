//go:build realkafka && linux

package jvm

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/polltune/polltune/agent"
	"github.com/polltune/polltune/collector"
	"github.com/polltune/polltune/collector/jvm"
	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/clitest"
	"github.com/polltune/polltune/test/must"
	"github.com/polltune/polltune/test/testbed"
)

// rig is a broker with the topic "orders". Its applications count their own polls in files under dir.
type rig struct {
	*testbed.Cluster
	dir, jar string
}

func newRig(t *testing.T, options testbed.Options) *rig {
	r := &rig{dir: t.TempDir()}
	r.jar = filepath.Join(r.dir, "agent.jar")
	writeAgent(t, r.jar)
	r.Cluster = testbed.Start(t, options)
	r.CreateTopic("orders", 3, nil)
	return r
}

func writeAgent(t *testing.T, jar string) {
	if result := clitest.Run(t, "agent", "--output", jar); result.Code != 0 {
		t.Fatal(result.Stderr)
	}
}

// tuned are settings that no default shares, and that the applications get where polltune cannot read them.
var tuned = model.Change{
	model.FetchMinBytes: 777, model.FetchMaxWait: 123, model.MaxPollRecords: 440, model.MaxPollInterval: 299000,
	model.FetchMaxBytes: 9999999, model.MaxPartitionFetchBytes: 888888, model.RequestTimeout: 31000,
}

func properties(change model.Change) testbed.Properties {
	settings := testbed.Properties{}
	for key, value := range change {
		settings[string(key)] = strconv.FormatInt(value, 10)
	}
	return settings
}

// settings returns name=value pairs for a consumer that is tuned and counts its polls.
func (r *rig) settings(prefix string, more testbed.Properties) (pairs []string) {
	all := properties(tuned).With(testbed.Properties{"bootstrap.servers": r.Bootstrap(), "interceptor.classes": "Count"}, more)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		pairs = append(pairs, prefix+name+"="+all[name])
	}
	return pairs
}

// compiled returns a class path of the artifacts and of the sources in folders of testdata.
func compiled(t *testing.T, artifacts []string, folders ...string) string {
	key := testbed.Jars(t, append(artifacts, "org.slf4j:slf4j-nop:1.7.36")...)
	jars, sources := key, []string{}
	for _, folder := range folders {
		found, err := filepath.Glob("testdata/" + folder + "/*.java")
		must.Succeed(t, err)
		for _, source := range found {
			content, err := os.ReadFile(source)
			must.Succeed(t, err)
			sources, key = append(sources, source), key+string(content)
		}
	}
	return testbed.Cached(t, "jvm-application", key, func(dir string) {
		testbed.Run(t, "", append([]string{"javac", "-J-XX:TieredStopAtLevel=1", "-d", dir, "-cp", jars}, sources...)...)
	}) + ":" + jars
}

func client(t *testing.T, version string) string {
	return compiled(t, []string{"org.apache.kafka:kafka-clients:" + version}, "plain")
}

// start runs a JVM, whose launcher is the end of prefix.
func (r *rig) start(t *testing.T, prefix []string, args ...string) *testbed.Process {
	command := slices.Concat(prefix, []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx256m", "-Dcounts=" + r.dir}, args)
	return testbed.StartProcess(t, exec.Command(command[0], command[1:]...))
}

var java = []string{"java"}

func (r *rig) plain(t *testing.T, prefix []string, classPath string, settings testbed.Properties, options ...string) *testbed.Process {
	app := r.start(t, prefix, slices.Concat(options, []string{"-cp", classPath, "Plain"}, r.settings("", settings))...)
	testbed.Eventually(t, "the first poll", func() bool { return strings.Contains(app.Log(), "polled") || !app.Running() })
	return app
}

// await returns the group's observation once it satisfies done.
func await(t *testing.T, source *jvm.Source, group string, done func(model.Observation) bool) (seen model.Observation) {
	t.Helper()
	var last string
	testbed.Eventually(t, "the agent's figures for "+group, func() bool {
		time.Sleep(100 * time.Millisecond)
		found, err := source.Collect(t.Context(), time.Now(), collector.Request{})
		if err != nil && err.Error() != last {
			last = err.Error()
			t.Log(last)
		}
		return slices.ContainsFunc(found, func(o model.Observation) bool { seen = o; return o.Group == group && done(o) })
	})
	return seen
}

func fetching(o model.Observation) bool { return len(o.Assigned) > 0 && o.Totals.Fetches.Value > 1 }

func attach(t *testing.T, app *testbed.Process) *jvm.Source {
	source := jvm.New(app.PID(), agent.Jar())
	t.Cleanup(source.Close)
	return source
}

// ownCount returns the polls with records and the records that a group's consumers counted themselves.
func (r *rig) ownCount(group string) (polls, records float64) {
	content, _ := os.ReadFile(filepath.Join(r.dir, group))
	for size := range strings.FieldsSeq(string(content)) {
		count, _ := strconv.Atoi(size)
		polls, records = polls+1, records+float64(count)
	}
	return polls, records
}

// compare sends traffic between two quiet moments, so that the agent and the application count over the same span.
func (r *rig) compare(t *testing.T, source *jvm.Source, client model.Client, version string, groups ...string) {
	t.Helper()
	for _, group := range groups {
		await(t, source, group, fetching)
	}
	generator := r.Produce(traffic.Config{Topic: "orders", Rate: 200, Seed: 1})
	for _, group := range groups {
		testbed.Eventually(t, "records in "+group, func() bool { polls, records := r.ownCount(group); return polls >= 10 && records >= 150 })
	}
	_ = generator.Stop() // Records that were never sent are in neither count.
	for _, group := range groups {
		var polls, records float64
		seen := await(t, source, group, func(o model.Observation) bool {
			previous := polls
			polls, records = r.ownCount(group)
			return polls == previous && o.Totals.Polls.Value >= polls
		})
		t.Logf("| %s | %s %s | %.0f records in %.0f polls | own count %.0f in %.0f |", group, seen.Consumer.Client, seen.Consumer.ClientVersion, seen.Totals.Records.Value, seen.Totals.Polls.Value, records, polls)
		if seen.Totals.Polls.Value != polls || seen.Totals.Records.Value != records || seen.Source != model.SourceJVM {
			t.Errorf("%s: the counts differ", group)
		}
		if seen.Consumer.Client != client || !strings.HasPrefix(seen.Consumer.ClientVersion, version) {
			t.Errorf("%s: want %s %s", group, client, version)
		}
		for key, want := range tuned {
			if got := seen.Consumer.Settings.Number(key); got != model.Some(want) {
				t.Errorf("%s: %s is %v, want %d", group, key, got, want)
			}
		}
		if seen.Totals.Bytes.Value < 400*records || !seen.RecordWaitP99.Known || seen.Totals.FetchCPUSeconds.Value <= 0 || seen.Totals.FetchCPUSeconds.Value > seen.Totals.CPUSeconds.Value {
			t.Errorf("%s: bytes, wait or CPU are wrong: %+v, %v", group, seen.Totals, seen.RecordWaitP99)
		}
	}
}
