//go:build realkafka && long && linux

package jvm

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/clitest"
	"github.com/polltune/polltune/test/testbed"
)

var (
	kinds  = flag.String("applications", "java,java-tls,spring,spring-tls,streams,streams-tls", "the applications whose savings are measured")
	warmUp = flag.Duration("warm-up", 150*time.Second, "how long they run first")
)

// workingCPU leaves out the JIT compiler, which goes on for minutes after each new consumer, whatever its settings.
func workingCPU(pid int) map[string]float64 {
	seconds := map[string]float64{}
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid))
	for _, thread := range threads {
		name, _ := os.ReadFile(thread + "/comm")
		times, _ := os.ReadFile(thread + "/schedstat")
		var nanos float64
		if _, err := fmt.Sscan(string(times), &nanos); err == nil && !strings.Contains(string(name), "CompilerThre") {
			seconds[thread] = nanos / 1e9
		}
	}
	return seconds
}

// TestSavings warms six JVMs at once. Then, with each alone, it takes advice with --attach and measures it without the agent.
func TestSavings(t *testing.T) {
	const settle, window = 8 * time.Second, 6 * time.Second
	r := newRig(t, testbed.Options{TLS: true, FullSpeed: true})
	type application struct {
		*testbed.Oracle
		testbed.Consumer
	}
	var applications []application
	for _, kind := range strings.Split(*kinds, ",") {
		app := application{Consumer: testbed.Consumer{Group: kind, Topics: []string{"orders"}}}
		if strings.HasSuffix(kind, "-tls") {
			app.Properties = r.Certificates.JavaProperties().With(testbed.Properties{"bootstrap.servers": r.Listener(testbed.TLS)[0]})
		}
		switch strings.TrimSuffix(kind, "-tls") {
		case "java":
			app.Oracle = r.Java(app.Consumer, testbed.Launch{})
		case "spring":
			app.Oracle = r.Spring(app.Consumer, testbed.Launch{}).Oracle
		default:
			app.Oracle = r.StartOracle(app.Consumer, "java", "-Xmx512m", "-XX:+UseSerialGC", "-Dcounts="+r.dir, "-cp", streamsClassPath(t), "Stream")
		}
		applications = append(applications, app)
	}
	r.Produce(traffic.Config{Topic: "orders", Rate: 1500, Seed: uint64(time.Now().Unix())})
	// A consumer's end and an attach each throw compiled code away the first time, so both happen early.
	time.Sleep(*warmUp / 10)
	for _, app := range applications {
		app.Consume(app.Consumer)
		source := attach(t, app.Process)
		await(t, source, app.Group, fetching)
		source.Close()
	}
	time.Sleep(*warmUp * 9 / 10)
	for _, app := range applications {
		app.Close()
	}
	t.Log("| application | advice | cores before | after | saved | predicted | basis |")
	for _, app := range applications {
		// A new group starts at the end of the log.
		cores := func(suffix string, change model.Change) float64 {
			consumer := app.Consumer
			consumer.Group, consumer.Properties = app.Group+suffix, app.Properties.With(properties(change))
			app.Consume(consumer)
			time.Sleep(settle)
			began, earlier, used := time.Now(), workingCPU(app.PID()), 0.0
			time.Sleep(window)
			for thread, seconds := range workingCPU(app.PID()) {
				used += seconds - earlier[thread]
			}
			return used / time.Since(began).Seconds()
		}
		before := cores("-before", nil)
		name := app.Group + "-before"
		group := clitest.Advise(t, "--brokers", r.Bootstrap(), "--group", name, "--pid", strconv.Itoa(app.PID()), "--attach", "--latency-budget", name+"=100ms").Groups[0]
		if saves := group.Saves(); saves == nil {
			t.Errorf("%s got no advice: %+v", app.Group, group)
		} else {
			after := cores("-after", group.Set)
			t.Logf("| %s | %v | %.3f | %.3f | %.3f | %.3f to %.3f | %s |", app.Group, group.Set, before, after, before-after, saves.Cores.Low, saves.Cores.High, saves.Basis)
			if saved := before - after; saved < saves.Cores.Low || saved > saves.Cores.High || saves.Cores.High > 1.7*saves.Cores.Low {
				t.Errorf("%s: the saving must lie in a range whose ends differ by a factor of at most 1.7", app.Group)
			}
		}
		app.Kill()
	}
}
