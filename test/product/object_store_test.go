package product

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/polltune/polltune/test/clitest"
)

func TestReplicationIsNotJudgedWhereObjectStorageKeepsTheLog(t *testing.T) {
	t.Parallel()
	for product, key := range map[string]string{"AutoMQ": "automq.table.topic.enable", "WarpStream": "warpstream.topic.type", "": "segment.ms"} {
		t.Run(key, func(t *testing.T) {
			t.Parallel()
			cluster := startFake(t)
			cluster.ControlKey(kmsg.DescribeConfigs.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) { //nolint:revive // kfake's signature
				cluster.KeepControl()
				response := request.ResponseKind().(*kmsg.DescribeConfigsResponse)
				response.Resources = []kmsg.DescribeConfigsResponseResource{{ResourceName: "orders", Configs: []kmsg.DescribeConfigsResponseResourceConfig{
					{Name: key, Value: new("")}, {Name: "unclean.leader.election.enable", Value: new("true")},
				}}}
				return response, nil, true
			})
			brokers := cluster.ListenAddrs()
			startGroup(t, brokers, 20)
			group := &clitest.Advise(t, "--brokers", brokers[0], "--group", "orders", "--profile", "durable", "--sources", "group", "--for", "1s").Groups[0]
			for _, rule := range []string{"replication", "unclean-election", "min-isr", "under-replicated"} {
				found, why := group.Finding("reliability/"+rule) != nil, group.Missing("reliability/"+rule)
				if found != (product == "" && (rule == "replication" || rule == "unclean-election")) || !strings.Contains(why, product) {
					t.Errorf("%s: found %t, not assessed because %q", rule, found, why)
				}
			}
			text := clitest.Run(t, strings.Fields("plan --target 5MB --producer-rate 1MB --consumer-rate 1MB --profile durable --brokers "+brokers[0])...).Stdout
			for _, words := range []string{"cannot be created", "min.insync.replicas", "Rules of thumb"} {
				if strings.Contains(text, words) != (product == "") || !strings.Contains(text, product) || !strings.Contains(text, "acks=all") {
					t.Errorf("%q in the plan:\n%s", words, text)
				}
			}
		})
	}
}
