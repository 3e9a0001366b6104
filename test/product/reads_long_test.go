//go:build realkafka && long

package product

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/clitest"
	"github.com/polltune/polltune/test/testbed"
)

func TestSharedQuotaStaysWithTheApplication(t *testing.T) {
	cluster := testbed.Start(t, testbed.Options{Watch: true})
	large := traffic.Config{Rate: 4, Size: 250_000, Seed: 1, Burst: traffic.Burst{Period: 250 * time.Millisecond, Size: 1}}
	for _, c := range []struct {
		name string
		quotaCase
	}{
		{"one", quotaCase{1, 1, mediumRecords, 15 * time.Second}},
		{"ten", quotaCase{10, 10, mediumRecords, 75 * time.Second}},
		{"more than members", quotaCase{3, 10, mediumRecords, 15 * time.Second}},
		{"large batches", quotaCase{10, 10, large, 15 * time.Second}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if share := c.run(t, cluster); c.length > time.Minute && share > 0.03 {
				t.Error("the sidecars may download at most 3% of the group's bytes")
			}
		})
	}
}

// paperMember is the only member of a group. It commits, and is spared the fetching that 2,000 real ones would do.
type paperMember struct {
	group, topic, id string
	generation       int32
}

const rankedPartitions = 10

func joinOnPaper(t *testing.T, client *kgo.Client, group, topic string) paperMember {
	join := kmsg.NewPtrJoinGroupRequest()
	join.Group, join.ProtocolType, join.SessionTimeoutMillis, join.RebalanceTimeoutMillis = group, "consumer", 1_800_000, 60_000
	join.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: (&kmsg.ConsumerMemberMetadata{Topics: []string{topic}}).AppendTo(nil)}}
	joined, err := join.RequestWith(t.Context(), client)
	if err == nil && joined.ErrorCode == kerr.MemberIDRequired.Code {
		join.MemberID = joined.MemberID
		joined, err = join.RequestWith(t.Context(), client)
	}
	if err != nil || joined.ErrorCode != 0 {
		t.Fatal(joined, err)
	}
	assigned := kmsg.ConsumerMemberAssignmentTopic{Topic: topic}
	for partition := range int32(rankedPartitions) {
		assigned.Partitions = append(assigned.Partitions, partition)
	}
	sync := kmsg.NewPtrSyncGroupRequest()
	sync.Group, sync.Generation, sync.MemberID = group, joined.Generation, joined.MemberID
	sync.ProtocolType, sync.Protocol = joined.ProtocolType, joined.Protocol
	assignment := kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{assigned}}
	sync.GroupAssignment = []kmsg.SyncGroupRequestGroupAssignment{{MemberID: joined.MemberID, MemberAssignment: assignment.AppendTo(nil)}}
	if synced, err := sync.RequestWith(t.Context(), client); err != nil || synced.ErrorCode != 0 {
		t.Fatal(synced, err)
	}
	return paperMember{group, topic, joined.MemberID, joined.Generation}
}

// keepCommitting commits each member's end offsets every 5 s, as a consumer that keeps up does.
func keepCommitting(ctx context.Context, client *kgo.Client, members []paperMember, topics []string) {
	for ; ctx.Err() == nil; time.Sleep(5 * time.Second) {
		ends, _ := kadm.NewClient(client).ListEndOffsets(ctx, topics...)
		for _, m := range members {
			commit := kmsg.NewPtrOffsetCommitRequest()
			commit.Group, commit.MemberID, commit.Generation, commit.Topics = m.group, m.id, m.generation, []kmsg.OffsetCommitRequestTopic{{Topic: m.topic}}
			for partition, end := range ends[m.topic] {
				commit.Topics[0].Partitions = append(commit.Topics[0].Partitions, kmsg.OffsetCommitRequestTopicPartition{Partition: partition, Offset: end.Offset, LeaderEpoch: -1})
			}
			go client.Request(ctx, commit) //nolint:errcheck // a commit that fails shows as a group that is not assessed
		}
	}
}

// sendBulk gives each topic one batch of that size a second, at random times.
func sendBulk(ctx context.Context, producer *kgo.Client, topics []string, batchBytes int) {
	random, value := rand.New(rand.NewPCG(1, 1)), make([]byte, 400)
	for due := time.Now(); ctx.Err() == nil; time.Sleep(time.Until(due)) {
		topic, partition := topics[random.IntN(len(topics))], random.Int32N(rankedPartitions)
		for range batchBytes / len(value) {
			producer.Produce(ctx, &kgo.Record{Topic: topic, Partition: partition, Value: value}, nil)
		}
		due = due.Add(time.Second / time.Duration(len(topics)))
	}
}

// TestRankingOfABusyCluster has ten chatty groups, each a fifth busier than the next, among groups that read large batches.
func TestRankingOfABusyCluster(t *testing.T) {
	const groups, bulkTopics, chattyTopics = 2000, 300, 10
	cluster := testbed.Start(t, testbed.Options{FullSpeed: true, Properties: testbed.Properties{
		"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer", "allow.everyone.if.no.acl.found": "true",
	}})
	var topics []string
	for i := range chattyTopics + bulkTopics {
		topics = append(topics, fmt.Sprintf("topic-%03d", i))
	}
	cluster.CreateTopics(topics, rankedPartitions, nil)
	client := cluster.Client()
	var members []paperMember
	var want []string
	for i := range groups {
		topic := topics[chattyTopics+i%bulkTopics]
		if i < chattyTopics {
			topic, want = topics[i], append(want, fmt.Sprint("group-", groups-i))
			cluster.Produce(traffic.Config{Topic: topic, Rate: 150 * math.Pow(1.2, float64(chattyTopics-1-i)), Seed: uint64(i)})
		}
		members = append(members, joinOnPaper(t, client, fmt.Sprint("group-", groups-i), topic))
	}
	go keepCommitting(t.Context(), client, members, topics)
	producer := cluster.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(10*time.Millisecond),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.MaxBufferedRecords(200_000))

	rank := func(t *testing.T, sized bool) {
		began := time.Now()
		report := clitest.Advise(t, "--brokers", cluster.Bootstrap(), "--top", "0")
		took := time.Since(began)
		var top, missing []string
		advised := 0
		for i := range report.Groups {
			group := &report.Groups[i]
			if why := group.Missing(model.FetchSmall); why != "" {
				missing = append(missing, group.Group+": "+why)
			}
			if group.Set[model.FetchMinBytes] > 0 {
				advised++
			}
			if i < chattyTopics {
				top = append(top, group.Group)
			}
		}
		t.Logf("%d of %d groups assessed in %.1f s, %d advised a minimum; the top ten are %s", len(report.Groups)-len(missing), groups, took.Seconds(), advised, strings.Join(top, " "))
		if len(report.Groups) != groups || len(missing) > 0 || took > 15*time.Second || !slices.Equal(top, want) || sized != (advised > 0) {
			t.Errorf("all must be assessed within 15 s, and the chatty ones come first in order; not assessed are %q", missing[:min(3, len(missing))])
		}
	}
	for _, kilobytes := range []int{64, 16} {
		ctx, stop := context.WithCancel(t.Context())
		go sendBulk(ctx, producer, topics[chattyTopics:], kilobytes*1000)
		time.Sleep(10 * time.Second)
		for run := range 3 {
			t.Run(fmt.Sprintf("%d KB run %d", kilobytes, run+1), func(t *testing.T) { rank(t, true) })
		}
		if kilobytes == 16 {
			everyone := func() *kadm.ACLBuilder { return kadm.NewACLs().Topics("*").ResourcePatternType(kadm.ACLPatternLiteral) }
			for _, acl := range []*kadm.ACLBuilder{everyone().Allow("User:*").Operations(kadm.OpAll), everyone().Deny("User:*").Operations(kadm.OpRead)} {
				if _, err := cluster.Admin.CreateACLs(t.Context(), acl); err != nil {
					t.Fatal(err)
				}
			}
			t.Run("Describe alone", func(t *testing.T) { rank(t, false) })
		}
		stop()
	}
}
