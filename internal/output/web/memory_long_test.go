//go:build realkafka && long && linux

package web

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/polltune/polltune/test/must"
)

// The broker only supplies the groups here, so kfake will do.
func TestRealSlowReadersOfALargeInstance(t *testing.T) {
	const groups, mostGrowthMiB = 2000, 96
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"))
	must.Succeed(t, err)
	defer cluster.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...))
	must.Succeed(t, err)
	defer client.Close()
	commitGroups(t, kadm.NewClient(client), "orders", groups)
	sidecar, address := startSidecar(t, "--brokers", cluster.ListenAddrs()[0], "--interval", "1s")
	for !bytes.Contains(fetch(t, address, "/advice"), []byte("orders-1999")) {
		time.Sleep(time.Second)
	}
	process, err := procfs.NewProc(sidecar.PID())
	must.Succeed(t, err)

	var atRest float64
	fmt.Printf("%-36s %12s %15s %15s\n", "clients that do not read, over 5 s", "peak RSS MiB", "slowest scrape", "slowest health")
	for _, load := range []struct {
		clients int
		paths   []string
	}{{0, nil}, {50, []string{"/advice"}}, {1000, []string{"/advice", "/", "/metrics"}}} {
		const rounds = 10
		var scrape, health time.Duration
		timed := func(path string) time.Duration {
			began := time.Now()
			fetch(t, address, path)
			return time.Since(began).Round(time.Millisecond)
		}
		for range rounds {
			for i := range load.clients / rounds {
				stall(t, address, requestFor(load.paths[i%len(load.paths)]))
			}
			health, scrape = max(health, timed("/-/healthy")), max(scrape, timed("/metrics"))
			time.Sleep(500 * time.Millisecond)
		}
		status, err := process.NewStatus()
		must.Succeed(t, err)
		peak := float64(status.VmHWM) / (1 << 20)
		fmt.Printf("%-36s %12.0f %15s %15s\n", fmt.Sprint(load.clients, load.paths), peak, scrape, health)
		if load.clients == 0 {
			atRest = peak
		}
		if peak > atRest+mostGrowthMiB || max(scrape, health) > time.Second {
			t.Errorf("%d clients must add at most %d MiB, and delay no answer by a second", load.clients, mostGrowthMiB)
		}
	}
}
