//go:build realkafka && long && linux

package socket_test

import (
	"net/netip"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/polltune/polltune/collector/socket"
	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/must"
	"github.com/polltune/polltune/test/testbed"
)

func inProcess(t *testing.T, pid int) collect {
	source := socket.New(pid)
	t.Cleanup(source.Close)
	return func(target socket.Target) (model.Observation, error) {
		return socket.CollectOne(t.Context(), time.Now(), source, target)
	}
}

func TestRealSetupWithThreeLocalBrokers(t *testing.T) {
	cluster := testbed.Start(t, testbed.Options{Brokers: 3})
	cluster.CreateTopic("orders", 12, nil)
	cluster.Produce(traffic.Config{Topic: "orders", Rate: 300})
	target, window := listener(cluster, testbed.Plaintext), wait(5*time.Second)
	java := cluster.Java(testbed.Consumer{Group: "java", Topics: []string{"orders"}, Members: 2}, testbed.Launch{ClientVersion: "3.9.1"})

	t.Run("replication is left out", func(t *testing.T) {
		if reading := agrees(t, inProcess(t, 0), target, java.Read, window); reading.Connections.PerBroker != 2 || reading.Connections.Processes != 1 {
			t.Errorf("%+v", reading)
		}
	})
	other := cluster.Librdkafka(testbed.Consumer{Group: "other", Topics: []string{"orders"}}, testbed.Launch{})
	t.Run("a pid picks one of two applications", func(t *testing.T) {
		agrees(t, inProcess(t, other.PID()), target, other.Read, window)
	})
	t.Run("a slow handler", func(t *testing.T) {
		java.Consume(testbed.Consumer{Group: "slow", Topics: []string{"orders"}, HandlerDelay: 3 * time.Millisecond})
		time.Sleep(2 * time.Second)
		agrees(t, inProcess(t, java.PID()), target, java.Read, window)
	})
}

// A mesh redirects the application's connections to a proxy, which dials the same address again.
func TestRealSetupBehindAMeshProxy(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("giving the application a group of its own needs root")
	}
	testbed.InNamespace(t, 1500, func() {
		cluster := testbed.Start(t, testbed.Options{})
		cluster.CreateTopic("orders", 6, nil)
		cluster.Produce(traffic.Config{Topic: "orders", Rate: 300})
		port := func(address string) string { return strconv.Itoa(int(netip.MustParseAddrPort(address).Port())) }
		proxy := testbed.NewWatcher(t).Proxy(cluster.Bootstrap())
		testbed.Run(t, "", "iptables", "-t", "nat", "-A", "OUTPUT", "-p", "tcp", "--dport", port(cluster.Bootstrap()),
			"-m", "owner", "--gid-owner", "1000", "-j", "REDIRECT", "--to-ports", port(proxy))
		java := cluster.Java(testbed.Consumer{Group: "meshed", Topics: []string{"orders"}}, testbed.Launch{Prefix: []string{"setpriv", "--regid=1000", "--clear-groups"}})
		time.Sleep(time.Second)
		read, _ := unprivileged(t)
		if reading := agrees(t, read, socket.Target{Seeds: cluster.Addrs()}, java.Read, wait(5*time.Second)); !strings.Contains(reading.Caveat, "proxy") {
			t.Errorf("caveat: %q", reading.Caveat)
		}
	})
}

// The dearest case: requests of varying length need probing in every interval.
func TestRealCost(t *testing.T) {
	testbed.InNamespace(t, 1500, func() {
		cluster := testbed.Start(t, testbed.Options{})
		cluster.CreateTopic("orders", 300, nil)
		cluster.Produce(traffic.Config{Topic: "orders", Rate: 2000})
		java := cluster.Java(testbed.Consumer{Group: "cost", Topics: []string{"orders"}, Members: 3, Properties: tuned("fetch.max.wait.ms")}, testbed.Launch{})
		time.Sleep(5 * time.Second)
		read, observer := unprivileged(t)
		target := listener(cluster, testbed.Plaintext)
		const intervals, interval = 4, 15 * time.Second
		before := observer.CPU()
		reading := agrees(t, read, target, java.Read, func() {
			for range intervals - 1 {
				time.Sleep(interval)
				_, err := read(target)
				must.Succeed(t, err)
			}
			time.Sleep(interval)
		})
		if others := reading.Connections.OtherRequests; !others.Known || others.Value > 0.2 {
			t.Errorf("other requests: %+v", others)
		}
		share := (observer.CPU() - before).Seconds() / (intervals * interval).Seconds()
		if t.Logf("%.2f%% of a core", 100*share); share > 0.005 {
			t.Error("more than the sidecar's whole budget")
		}
	})
}
