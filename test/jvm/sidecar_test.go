//go:build realkafka && long && linux

package jvm

import (
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/clitest"
	"github.com/polltune/polltune/test/testbed"
)

func TestSidecarWarnsOfASlowHandlerBeforeItsPollEnds(t *testing.T) {
	r := newRig(t, testbed.Options{})
	slow := filepath.Join(r.dir, "slow")
	app := r.plain(t, java, client(t, testbed.KafkaVersion), testbed.Properties{"group.id": "slowing"}, "-Dslow="+slow)
	r.Produce(traffic.Config{Topic: "orders", Rate: 100, Seed: 1})
	sidecar := clitest.Start(t, "--brokers", r.Bootstrap(), "--group", "slowing", "--pid", strconv.Itoa(app.PID()), "--attach")
	quick := sidecar.AwaitGroup("the agent's figures", func(g *model.GroupReport) bool {
		return g.Settings[model.MaxPollRecords] == tuned[model.MaxPollRecords]
	})
	if risk := quick.Finding("poll/interval-risk"); risk != nil {
		t.Fatalf("a quick handler got %+v", risk)
	}
	testbed.WriteFile(t, slow, "700")
	slowed := time.Now()
	group := sidecar.AwaitFinding("poll/interval-risk")
	risk, took := group.Finding("poll/interval-risk"), time.Since(slowed)
	t.Logf("after %s: %v; %s %q", took.Round(time.Second), risk.Set, risk.Summary, risk.Evidence)
	if took > 45*time.Second || risk.Set[model.MaxPollRecords] == 0 {
		t.Error("the target is advice on max.poll.records within 45 s")
	}
	if stuck := group.Finding("lag/stuck"); stuck != nil {
		t.Errorf("a slow handler was called stuck: %+v", stuck)
	}
}
