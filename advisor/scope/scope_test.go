package scope

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/polltune/polltune/model"
)

func noon() time.Time { return time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC) }

// snapshotOf has one broker and one group, whose members each hold a partition of "orders".
func snapshotOf(hosts, clientIDs []string, observations ...model.Observation) *model.Snapshot {
	group, topic := &model.Group{Name: "g", State: "Stable"}, &model.Topic{Name: "orders"}
	for i, host := range hosts {
		assigned := []model.TopicPartition{{Topic: "orders", Partition: int32(i)}}
		group.Members = append(group.Members, model.Member{ID: fmt.Sprint(i), Host: host, ClientID: clientIDs[i], Assigned: assigned})
		topic.Partitions = append(topic.Partitions, model.Partition{ProduceRate: model.Some(100.0)})
	}
	return &model.Snapshot{
		At: noon(), Named: []string{"g"}, Observations: observations, Health: []model.Health{{Source: model.SourceShadow}},
		Host:    model.Host{Addresses: []netip.Addr{netip.MustParseAddr("127.0.0.1"), netip.MustParseAddr("192.0.2.7")}},
		Cluster: &model.Cluster{At: noon(), Brokers: []model.Broker{{Host: "kafka"}}, Groups: []*model.Group{group}, Topics: map[string]*model.Topic{"orders": topic}},
	}
}

func fetching(source model.Source, perSecond float64) model.Observation {
	return model.Observation{Source: source, Group: "g", At: noon(), Window: time.Second, Recent: model.Counts{Fetches: model.Some(perSecond)}}
}

func TestMembersAreFoundByAddressOrByIDsThatOnlyTheyHave(t *testing.T) {
	const here, there, gateway = "192.0.2.7", "192.0.2.8", "192.0.2.1"
	for name, c := range map[string]struct {
		hosts, ids, reported []string
		local                []int
		covers               float64
	}{
		"by address":                    {[]string{here, there}, []string{"a", "a"}, nil, []int{0}, 1},
		"two applications on one host":  {[]string{here, here}, []string{"a", "b"}, []string{"b"}, []int{1}, 1},
		"two replicas on one host":      {[]string{here, here}, []string{"a", "a"}, []string{"a"}, []int{0, 1}, 1},
		"behind NAT, with an own id":    {[]string{gateway, gateway}, []string{"a", "b"}, []string{"a"}, []int{0}, 1},
		"behind NAT, with a shared id":  {[]string{gateway, gateway}, []string{"a", "a"}, []string{"a"}, nil, 1},
		"behind NAT, with one of each":  {[]string{gateway, gateway, gateway}, []string{"a", "b", "b"}, []string{"a", "b"}, nil, 2},
		"behind the broker's own proxy": {[]string{"127.0.0.6", "127.0.0.1"}, []string{"a", "a"}, nil, nil, 2},
	} {
		seen := fetching(model.SourceApp, 10)
		seen.ClientIDs = c.reported
		s, _ := Resolve(nil, snapshotOf(c.hosts, c.ids, seen))
		if f := s.Groups[0]; !slices.Equal(f.Local, c.local) || f.Covered.Count() != c.covers {
			t.Errorf("%s: local %v, covering %+v", name, f.Local, f.Covered)
		}
	}
}

func TestConnectionsGoToAGroupOnlyIfItsMembersNeedJustThose(t *testing.T) {
	for name, c := range map[string]struct {
		connections int
		unwatched   bool
		want        string
	}{
		"one for each member":             {2, false, "g"},
		"one more":                        {3, false, ""},
		"one fewer":                       {1, false, ""},
		"with a topic that is left out":   {2, true, "g"},
		"more than one broker could need": {3, true, ""},
	} {
		seen := fetching(model.SourceSocket, 10)
		seen.Group, seen.Connections = "", &model.FetchConnections{Count: c.connections, PerBroker: 2}
		snapshot := snapshotOf([]string{"192.0.2.7", "192.0.2.7"}, []string{"a", "b"}, seen)
		if member := &snapshot.Cluster.Groups[0].Members[0]; c.unwatched {
			member.Assigned = append(member.Assigned, model.TopicPartition{Topic: "left-out"})
		}
		s, _ := Resolve(nil, snapshot)
		if s.Joined[0].Group != c.want || (s.Pod != nil) != (c.want == "") || snapshot.Observations[0].Group != "" {
			t.Errorf("%s: went to %q, pod %+v", name, s.Joined[0].Group, s.Pod)
		}
	}
}

func TestABusyNeighboursConnectionIsNotAnIdleGroups(t *testing.T) {
	for bytesPerFetch, want := range map[float64]string{21: "g", 550: ""} {
		seen := fetching(model.SourceSocket, 10)
		seen.Group, seen.Connections, seen.Recent.Bytes = "", &model.FetchConnections{Count: 1, PerBroker: 1}, model.Some(10*bytesPerFetch)
		snapshot := snapshotOf([]string{"192.0.2.7"}, []string{"a"}, seen)
		snapshot.Cluster.Topics["orders"].Partitions[0].ProduceRate = model.Some(0.0)
		if s, _ := Resolve(nil, snapshot); s.Joined[0].Group != want {
			t.Errorf("responses of %.0f bytes went to %q", bytesPerFetch, s.Joined[0].Group)
		}
	}
}

func TestEachFigureComesFromItsMostDirectSourceWithItsAge(t *testing.T) {
	shadow := fetching(model.SourceShadow, 9)
	shadow.MemberID, shadow.At, shadow.RecordsPerPoll = "0", noon().Add(-90*time.Second), model.Some(4.0)
	s, _ := Resolve(nil, snapshotOf([]string{"192.0.2.7"}, []string{"a"}, shadow, fetching(model.SourceApp, 10)))
	observed := s.Groups[0].Observed
	if *observed.FetchesPerSecond != (model.Figure{Value: 10, Source: model.SourceApp}) || *observed.RecordsPerPoll != (model.Figure{Value: 4, Source: model.SourceShadow, AgeSeconds: 90}) {
		t.Errorf("%+v and %+v", observed.FetchesPerSecond, observed.RecordsPerPoll)
	}
}

func TestTheShadowStaysWithItsMember(t *testing.T) {
	hosts, ids := slices.Repeat([]string{"192.0.2.1"}, 3), []string{"a", "b", "c"}
	first := snapshotOf(hosts, ids)
	first.Host.Seed = 2
	_, memory := Resolve(nil, first)
	if s, _ := Resolve(memory, snapshotOf(hosts, ids)); s.Groups[0].Followed != model.Some(2) {
		t.Errorf("it follows %+v", s.Groups[0].Followed)
	}
}

func TestAnEscapedGroupNameFindsItsGroup(t *testing.T) {
	const odd = "audit\xff"
	seen := fetching(model.SourceHook, 10)
	seen.Group = model.Label(odd)
	snapshot := snapshotOf([]string{"192.0.2.7"}, []string{"a"}, seen)
	snapshot.Cluster.Groups[0].Name = odd
	if s, _ := Resolve(nil, snapshot); s.Groups[0].Observed.FetchesPerSecond == nil {
		t.Errorf("joined %+v", s.Joined)
	}
}
