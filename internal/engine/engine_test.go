package engine

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/polltune/polltune/model"
)

func TestMembersAreFoundByAddressOrByAnIDThatOnlyTheyHave(t *testing.T) {
	here := []netip.Addr{netip.MustParseAddr("127.0.0.1"), netip.MustParseAddr("192.0.2.7")}
	for name, c := range map[string]struct {
		hosts, ids, reported []string
		want                 []bool
	}{
		"by address":                    {[]string{"192.0.2.7", "192.0.2.8"}, []string{"a", "a"}, nil, []bool{true, false}},
		"two applications on one host":  {[]string{"192.0.2.7", "192.0.2.7"}, []string{"a", "b"}, []string{"b"}, []bool{false, true}},
		"behind NAT, with an own id":    {[]string{"192.0.2.1", "192.0.2.1"}, []string{"a", "b"}, []string{"a"}, []bool{true, false}},
		"behind NAT, with a shared id":  {[]string{"192.0.2.1", "192.0.2.1"}, []string{"a", "a"}, []string{"a"}, []bool{false, false}},
		"behind the broker's own proxy": {[]string{"127.0.0.6", "127.0.0.1"}, []string{"a", "a"}, nil, []bool{false, false}},
	} {
		group := &model.Group{Name: "g"}
		for i, host := range c.hosts {
			group.Members = append(group.Members, model.Member{Host: host, ClientID: c.ids[i]})
		}
		markLocal([]*model.Group{group}, []model.Observation{{Group: "g", ClientIDs: c.reported}}, here, false)
		if got := []bool{group.Members[0].Local, group.Members[1].Local}; !slices.Equal(got, c.want) {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestAdviceIsLoggedWhenItAppearsChangesOrClears(t *testing.T) {
	core, logged := observer.New(zap.InfoLevel)
	journal := newJournal(zap.New(core))
	for i, minimum := range []int64{32768, 32768, 32768, 65536, 65536, 0, 0, 0} {
		group := model.GroupReport{Group: "orders", Verdict: model.VerdictNoChange}
		if minimum > 0 {
			group.Verdict = model.VerdictChange
			group.Advice = []model.Advice{{Rule: "fetch/small", Set: model.Change{model.FetchMinBytes: minimum}, Saves: &model.Saving{RequestsPerSecond: float64(900 + i)}}}
		}
		journal.write(&model.Report{At: time.Unix(60*int64(i), 0), Groups: []model.GroupReport{group}})
	}
	var messages []string
	for _, entry := range logged.All() {
		messages = append(messages, entry.Message)
	}
	if want := []string{"advice", "advice changed", "advice cleared", "no change to advise"}; !slices.Equal(messages, want) {
		t.Errorf("logged %q", messages)
	}
}
