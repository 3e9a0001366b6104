//go:build realkafka && long

package product

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/polltune/polltune/internal/output/report"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/clitest"
	"github.com/polltune/polltune/test/testbed"
)

// TestHarmToLoops applies the advice to both sides of loops of several shapes, and counts their calls.
func TestHarmToLoops(t *testing.T) {
	cluster := testbed.Start(t, testbed.Options{})
	warm := serve(t, cluster, nil, testbed.Callers{Count: 12, Think: time.Millisecond, Requests: "warm", Replies: "warmer"})
	warm.Rate(25 * time.Second)
	warm.Stop()
	const think = 5 * time.Millisecond
	header := []kgo.RecordHeader{{Key: "kafka_replyTopic", Value: []byte("mu")}, {Key: "kafka_correlationId", Value: []byte("1")}}
	for _, callers := range []testbed.Callers{
		{Count: 12, Think: think, Requests: "orders.request", Replies: "orders.reply"},
		{Count: 12, Think: think, Requests: "lambda", Replies: "mu", Headers: header},
		{Count: 4, Requests: "alpha", Replies: "beta"},
		{Count: 12, Think: think, Requests: "gamma", Replies: "delta"},
		{Count: 64, Think: think, Requests: "epsilon", Replies: "zeta"},
		{Count: 200, Think: 10 * think, Requests: "eta", Replies: "theta"},
	} {
		t.Run(callers.Requests, func(t *testing.T) {
			s := serve(t, cluster, warm.java, callers)
			defer s.Stop()
			s.Rate(2 * time.Second)
			var own, remote, theirs *model.GroupReport
			var asking sync.WaitGroup
			unseen := func(group string) *model.GroupReport {
				return &clitest.Advise(t, "--brokers", cluster.Bootstrap(), "--group", group, "--sources", "group,trace").Groups[0]
			}
			asking.Go(func() { own = &clitest.Advise(t, s.beside()...).Groups[0] })
			asking.Go(func() { remote = unseen(s.group) })
			asking.Go(func() { theirs = unseen(s.Group) })
			asking.Wait()
			set := own.Set
			if remote.Set[model.FetchMinBytes] > set[model.FetchMinBytes] {
				set = remote.Set
			}
			row := fmt.Sprintf("| %d | %s | %s | %s | %s | %s |", callers.Count, callers.Think, callers.Requests, report.Change(own.Set), report.Change(remote.Set), report.Change(theirs.Set))
			if signed := callers.Headers != nil || strings.Contains(callers.Requests, "request"); signed && (len(set) > 0 || own.Finding("fetch/request-reply") == nil) {
				t.Errorf("request and reply went unnoticed: %s %+v", row, own.Advice)
			}
			if len(set)+len(theirs.Set) == 0 {
				t.Log(row, "no change")
				return
			}
			s.java.Mark()
			before, fetches := s.Rate(4*time.Second), s.java.Read().FetchRate()
			s.apply(set)
			if len(theirs.Set) > 0 {
				s.Listen(kgo.FetchMinBytes(int32(theirs.Set[model.FetchMinBytes])), kgo.FetchMaxWait(time.Duration(theirs.Set[model.FetchMaxWait])*time.Millisecond))
			}
			s.Rate(3 * time.Second)
			s.java.Mark()
			after := s.Rate(4 * time.Second)
			t.Logf("%s %.0f | %.0f | %.0f%% | %.0f | %.0f |", row, before, after, 100*after/before, fetches, s.java.Read().FetchRate())
			if after < 0.8*before {
				t.Error("the target is 80% of the calls")
			}
		})
	}
}

// TestHarmOnSharedConnections applies whatever is advised to clients that send other requests, and measures their records' age.
func TestHarmOnSharedConnections(t *testing.T) {
	cluster := testbed.Start(t, testbed.Options{})
	cluster.CreateTopic("out", 3, nil)
	command := testbed.GoClient(t, "sarama")
	starts := map[model.Client]func(testbed.Consumer) *testbed.Oracle{
		model.Sarama:     func(c testbed.Consumer) *testbed.Oracle { return cluster.StartOracle(c, command...) },
		model.Java:       func(c testbed.Consumer) *testbed.Oracle { return cluster.Java(c, testbed.Launch{}) },
		model.Librdkafka: func(c testbed.Consumer) *testbed.Oracle { return cluster.Librdkafka(c, testbed.Launch{}) },
	}
	for _, c := range []struct {
		name     string
		client   model.Client
		consumer testbed.Consumer
		advised  bool
	}{
		{"java-commits", model.Java, testbed.Consumer{CommitEachPoll: true}, true},
		{"java-end-offsets", model.Java, testbed.Consumer{EndOffsetsEachPoll: true}, false},
		{"librdkafka-watermarks", model.Librdkafka, testbed.Consumer{EndOffsetsEachPoll: true}, false},
		{"sarama-commits", model.Sarama, testbed.Consumer{CommitEachPoll: true}, false},
		{"sarama-produces", model.Sarama, testbed.Consumer{ForwardTo: "out"}, false},
		{"sarama-timer", model.Sarama, testbed.Consumer{}, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			oracle, group := sharing(t, cluster, c.name, starts[c.client], c.consumer)
			if held := group.Finding("fetch/shared-connection"); (len(group.Set) > 0) != c.advised || (held == nil) != c.advised {
				t.Fatalf("%s %v: %+v", group.Verdict, group.Set, group.Advice)
			} else if held != nil {
				t.Logf("| %s | none | %s |", c.name, held.Evidence[0])
				return
			}
			oracle.Close()
			oracle.Kill()
			c.consumer.Group, c.consumer.Topics, c.consumer.Properties = c.name, []string{c.name}, propertiesFor(model.Java, group.Set)
			tuned := starts[c.client](c.consumer)
			defer tuned.Kill()
			time.Sleep(2 * time.Second)
			after := tuned.Measure(4 * time.Second)
			t.Logf("| %s | %s | p99 %s |", c.name, report.Change(group.Set), after.AgeP99)
			if after.AgeP99 > 100*time.Millisecond {
				t.Error("the budget is 100 ms")
			}
		})
	}
}
