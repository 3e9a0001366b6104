//go:build realkafka && long && linux

package jvm

import (
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/polltune/polltune/collector"
	"github.com/polltune/polltune/test/must"
	"github.com/polltune/polltune/test/testbed"
)

// TestCostAtStart takes the median time to a consumer's first poll, and its memory a second later.
func TestCostAtStart(t *testing.T) {
	const rounds = 5
	r := newRig(t, testbed.Options{})
	classPath := client(t, testbed.KafkaVersion)
	options := [][]string{nil, {"-javaagent:" + r.jar}, openTelemetry(t)}
	var seconds, mebibytes [3][]float64
	var attaching time.Duration
	for range rounds {
		for i := range options {
			began := time.Now()
			app := r.plain(t, java, classPath, testbed.Properties{"group.id": "cost"}, append([]string{"-Dassign=true", "-XX:TieredStopAtLevel=4", "-Xms256m", "-XX:+AlwaysPreTouch"}, options[i]...)...)
			seconds[i] = append(seconds[i], time.Since(began).Seconds())
			time.Sleep(time.Second)
			process, err := procfs.NewProc(app.PID())
			must.Succeed(t, err)
			stat, err := process.Stat()
			must.Succeed(t, err)
			mebibytes[i] = append(mebibytes[i], float64(stat.ResidentMemory())/(1<<20))
			if began = time.Now(); i == 0 {
				_, err := attach(t, app).Collect(t.Context(), began, collector.Request{})
				must.Succeed(t, err)
				attaching = max(attaching, time.Since(began))
			}
			app.Kill()
		}
	}
	for name, runs := range map[string][3][]float64{"start-up, s": seconds, "memory, MiB": mebibytes} {
		median := func(i int) float64 { return slices.Sorted(slices.Values(runs[i]))[rounds/2] }
		ours, theirs := median(1)-median(0), median(2)-median(0)
		t.Logf("| %s | no agent %.2f | polltune %+.2f | OpenTelemetry %+.2f | ratio %.3f |", name, median(0), ours, theirs, ours/theirs)
		if ours > theirs/10 {
			t.Errorf("%s: the target is a tenth of OpenTelemetry's", name)
		}
	}
	if t.Logf("| slowest attach, to the first figures | %v |", attaching); attaching > 2*time.Second {
		t.Error("the target is 2 s")
	}
}

func TestCostOfAPoll(t *testing.T) {
	jar := t.TempDir() + "/agent.jar"
	writeAgent(t, jar)
	classPath := compiled(t, []string{"org.apache.kafka:kafka-clients:" + testbed.KafkaVersion, "org.openjdk.jmh:jmh-generator-annprocess:1.37"}, "bench")
	output := testbed.Run(t, "", "java", "-cp", classPath, "org.openjdk.jmh.Main", "-f", "1", "-wi", "4", "-w", "1s", "-i", "5", "-r", "1s",
		"-bm", "avgt", "-tu", "ns", "-prof", "gc", "-jvmArgs", "-javaagent:"+jar)
	score := func(suffix string) float64 {
		match := regexp.MustCompile(`pollOfOneRecord` + suffix + ` +avgt +\d+ +(\S+)`).FindStringSubmatch(output)
		if match == nil {
			t.Fatal(output)
		}
		value, _ := strconv.ParseFloat(match[1], 64) // JMH writes a tiny value as "≈ 10⁻⁴"
		return value
	}
	nanos, bytes := score(""), score(":gc.alloc.rate.norm")
	t.Logf("| a poll of one record | %.0f ns | %.3f bytes |", nanos, bytes)
	// Two readings of the clock alone take longer than 10 ns, so less means that the probes were not in.
	if nanos < 10 || nanos >= 1000 || bytes >= 1 {
		t.Error("the target is under 1 µs, with no allocation")
	}
}
