//go:build realkafka && long && linux

package cost

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/polltune/polltune/test/must"
	"github.com/polltune/polltune/test/testbed"
)

const interval = 15 * time.Second

// entrant runs an exporter twice: straight to the broker for its CPU, memory
// and scrape time, and through a proxy, whose delay would spoil those, for its requests.
type entrant struct {
	exporter
	watcher          *testbed.Watcher
	direct, proxied  *instance
	cpuAtStart       time.Duration
	times, inflating []time.Duration
	requests, bytes  int
	page             string
}

// figures are for one interval.
type figures struct{ cpuMillis, peakMiB, ownMiB, requests, kilobytes, scrapeMillis, inflateMillis float64 }

func TestRealCostStill(t *testing.T) { compare(t, false) }

func TestRealCostMoving(t *testing.T) { compare(t, true) }

func compare(t *testing.T, moving bool) {
	cycles, groups := setting(t, "COST_CYCLES", 8), setting(t, "COST_GROUPS", 200)
	var entrants []*entrant
	var listeners []testbed.Listener
	for i, e := range append([]exporter{polltune(t)}, peers(t)...) {
		entrants = append(entrants, &entrant{exporter: e, watcher: testbed.NewWatcher(t)})
		listeners = append(listeners, testbed.Listener{Name: fmt.Sprint("COUNTED", i), Protocol: "PLAINTEXT", Advertise: entrants[i].watcher.Proxy})
	}
	cluster := startWide(t, groups, listeners)
	for i, e := range entrants {
		e.direct, e.proxied = e.start(t, cluster.Bootstrap()), e.start(t, cluster.Listener(listeners[i].Name)[0])
	}

	// Two intervals of start-up count towards peak memory only. The offset keeps polltune's collections off the edges.
	const warmUp = 2
	time.Sleep(2 * time.Second)
	began := time.Now()
	for cycle := range warmUp + cycles {
		for _, e := range entrants {
			if cycle == warmUp {
				e.cpuAtStart, e.times, e.inflating, e.requests, e.bytes = e.direct.CPU(), nil, nil, 0, 0
				e.watcher.Reset()
			}
		}
		for _, e := range entrants {
			page, took, inflating := e.direct.scrape()
			e.page, e.times, e.inflating = page, append(e.times, took), append(e.inflating, inflating)
		}
		for _, e := range entrants {
			e.proxied.scrape()
		}
		if moving {
			cluster.move()
		}
		late := time.Since(began) - time.Duration(cycle+1)*interval
		if late > time.Second && cycle >= warmUp {
			t.Fatalf("an interval ran %v over, so the figures would not be for %v", late, interval)
		}
		time.Sleep(-late)
		for _, e := range entrants {
			for _, request := range e.watcher.Requests() {
				e.requests, e.bytes = e.requests+1, e.bytes+request.Size+request.ResponseSize
			}
			e.watcher.Reset()
		}
	}
	report(t, entrants, cycles, groups*partitionsPerTopic)
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func (e *entrant) figures(cycles int) figures {
	millis := func(d time.Duration) float64 { return d.Seconds() * 1000 }
	n := float64(cycles)
	return figures{millis(e.direct.CPU()-e.cpuAtStart) / n, e.direct.peakMiB(), e.direct.ownMiB(), float64(e.requests) / n, float64(e.bytes) / n / 1000, millis(median(e.times)), millis(median(e.inflating))}
}

func report(t *testing.T, entrants []*entrant, cycles, lagSeries int) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "each 15 s\tCPU ms\tpeak RSS MiB\tanonymous MiB\trequests\tbroker kB\tscrape ms\tinflating ms\tseries\t")
	var all []figures
	for _, e := range entrants {
		f := e.figures(cycles)
		all = append(all, f)
		fmt.Fprintf(table, "%s\t%.1f\t%.1f\t%.1f\t%.1f\t%.0f\t%.1f\t%.1f\t%d\t\n", e.name, f.cpuMillis, f.peakMiB, f.ownMiB, f.requests, f.kilobytes, f.scrapeMillis, f.inflateMillis, len(series(e.page, "")))
		if got := len(series(e.page, e.lagMetric+"{")); e.lagMetric != "" && got < lagSeries {
			t.Errorf("%s exports %d of the %d lag series", e.name, got, lagSeries)
		}
	}
	must.Succeed(t, table.Flush())
	fmt.Printf("polltune has lag in seconds for %d of %d partitions.\n", len(series(entrants[0].page, "polltune_lag_seconds{")), lagSeries)
	if len(entrants) == 1 {
		return
	}

	cheapest := 1
	for i := 2; i < len(all); i++ {
		if all[i].cpuMillis < all[cheapest].cpuMillis {
			cheapest = i
		}
	}
	ours, theirs := all[0], all[cheapest]
	fmt.Printf("As a share of %s, the peer with the least CPU:\n", entrants[cheapest].name)
	target{what: "CPU", goal: 0.2, limit: 0.4}.check(t, ours.cpuMillis/theirs.cpuMillis)
	target{what: "Peak RSS", goal: 0.5, limit: 0.75}.check(t, ours.peakMiB/theirs.peakMiB)
	target{what: "Requests", goal: 0.2}.check(t, ours.requests/theirs.requests)
	target{what: "Scrape time", goal: 0.1}.check(t, ours.scrapeMillis/theirs.scrapeMillis)
}
