//go:build realkafka && long

package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/polltune/polltune/internal/testbed"
	"github.com/polltune/polltune/internal/traffic"
)

func TestSharedQuotaStaysWithTheApplication(t *testing.T) {
	const (
		records = 100
		window  = 30 * time.Second
	)
	bed := testbed.StartSecured(t, testbed.Properties{"listener.name.passwords.scram-sha-512.connections.max.reauth.ms": "0"})
	bed.CreateTopic("orders", 3, nil)
	// Even arrivals, so that two windows hold the same traffic.
	bed.Produce(traffic.Config{Topic: "orders", Rate: records, Size: 2000, Seed: 1, Burst: traffic.Burst{Period: 50 * time.Millisecond}})

	// The second application wants more than its quota, so each byte that polltune takes is lost to it.
	for _, use := range []float64{0.95, 1.1} {
		user := fmt.Sprintf("use%.0f", 100*use)
		bed.SetPassword(user, scramPassword)
		bed.Allow(kadm.NewACLs().Allow("User:" + user).Groups(user).Topics("orders").Operations(kadm.OpRead))
		lines := append(scramLogin(user, scramPassword), "bootstrap.servers="+bed.Listener(testbed.Passwords)[0], "group.id="+user, "max.partition.fetch.bytes=16384")
		java := bed.Java(testbed.Consumer{Group: user, Topics: []string{"orders"}, Properties: pasted(strings.Join(lines, "\n"))}, testbed.Launch{})
		time.Sleep(2 * time.Second)
		free := java.Measure(5 * time.Second)
		quota := float64(free.FetchBytes) / free.Window.Seconds() / use
		bed.SetQuota(user, quota)
		time.Sleep(15 * time.Second) // the broker averages over 11 s

		alone := java.Measure(window)
		t.Run(user, func(t *testing.T) {
			java.Mark()
			sidecar := startSidecar(t, "--consumer-config", settingsFile(t, lines...), "--interval", "1s")
			time.Sleep(window * 2 / 3)
			read := readingClientsBytes(sidecar.samples())
			time.Sleep(window / 3)
			shared, later := java.Read(), readingClientsBytes(sidecar.samples())
			change := shared.RecordRate()/alone.RecordRate() - 1
			t.Logf("quota %.0f KB/s: %.1f records/s alone, %.1f with polltune (%+.1f%%); age p99 %s, then %s; polltune read %.0f KB",
				quota/1000, alone.RecordRate(), shared.RecordRate(), 100*change, alone.AgeP99, shared.AgeP99, later/1000)
			if change < -0.05 {
				t.Error("the application lost more than 5%")
			}
			if later != read || !strings.Contains(sidecar.everything(), "a quota throttled polltune") {
				t.Errorf("polltune read %.0f bytes more, and logged:\n%s", later-read, sidecar.log)
			}
		})
		java.Close()
		java.Kill()
	}
}
