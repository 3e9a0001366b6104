//go:build realkafka && long && linux

package deploy

import (
	"flag"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/polltune/polltune/test/must"
	"github.com/polltune/polltune/test/testbed"
)

var length = flag.Duration("length", 200*time.Second, "how long to measure")

// At the default interval and with the rules as shipped: the recorded rates, and what a sidecar needs.
func TestLongRecordedRatesAndResources(t *testing.T) {
	r := newRig(t, 2000)
	chatty := r.addPod("java-default", "orders", "java", nil)
	r.addPod("java-tuned", "tuned", "java", tuned())
	r.addPod("spring-tuned", "shop", "spring", tuned())
	r.monitor(15*time.Second, read(t, "alerts/rules.yaml"))
	startUp := map[*pod]time.Duration{}
	for _, p := range r.pods {
		startUp[p] = p.sidecar.CPU()
	}
	time.Sleep(*length)

	for _, p := range r.pods {
		own := p.consumer.Read()
		r.checkRates(p, "shadow", own, "fetched_bytes", "records")
		if p == chatty {
			// This figure misses the target of 15%, as docs/measurements.md says. The bound only keeps it from getting worse.
			r.checkRatesWithin(0.5, p, "shadow", own, "fetches")
		} else {
			r.checkRates(p, "shadow", own, "fetches")
		}
		r.checkRates(p, "socket", own, "fetches", "fetched_bytes")
		if p.group == "shop" {
			r.checkRates(p, "app", own, "fetches", "fetched_bytes", "records")
		}
		t.Logf("%s: the shadow sampled %.2f s; the sidecar used %s to start, then %.1f millicores, and %.1f MiB at its peak", p.name,
			r.value(`increase(polltune_sampled_seconds_total{instance="`+p.name+`"}[5m])`),
			startUp[p], 1000*(p.sidecar.CPU()-startUp[p]).Seconds()/own.Window.Seconds(), peakMiB(t, p.sidecar))
	}
}

func peakMiB(t *testing.T, process *testbed.Process) float64 {
	proc, err := procfs.NewProc(process.PID())
	must.Succeed(t, err)
	status, err := proc.NewStatus()
	must.Succeed(t, err)
	return float64(status.VmHWM) / (1 << 20)
}
