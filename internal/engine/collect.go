package engine

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/polltune/polltune/collector/logread"
	"github.com/polltune/polltune/collector/socket"
	"github.com/polltune/polltune/internal/settings"
	"github.com/polltune/polltune/model"
)

// collect reads the sources that download no records. It waits for each for at most timeout.
func (e *Engine) collect(ctx context.Context, timeout time.Duration) {
	e.collectGroups(ctx, timeout)
	if e.layouts != nil && e.cluster != nil {
		e.layout = e.layouts.Collect(ctx, e.now(), e.cluster)
	}
	e.direct = e.collectApp(ctx, timeout)
	var groups []*model.Group
	if e.cluster != nil {
		groups = e.cluster.Groups
	}
	markLocal(groups, e.direct, localAddresses(), e.brokersAreLocal())
	e.pickConsumers(groups)
	e.collectSocket(ctx, groups)
	e.pickShadowed(groups)
	e.budget.SetApplicationRate(e.applicationBytes(groups))
	// A throttle met by one reader stops the others, which would otherwise never say why.
	for _, source := range []model.Source{model.SourceTrace, model.SourceShadow} {
		if _, on := e.health[source]; on && e.budget.Throttled() {
			e.setHealth(source, logread.ErrThrottled, "")
		}
	}
}

func (e *Engine) collectGroups(ctx context.Context, timeout time.Duration) {
	if e.group == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	began := time.Now()
	e.cluster = nil // so that two need not fit in memory
	cluster, err := e.group.Collect(ctx, e.now())
	if err != nil {
		e.setHealth(model.SourceGroup, e.Kafka.Access.Explain(err, began), "")
		return
	}
	e.cluster, e.brokers = cluster, nil
	for _, broker := range cluster.Brokers {
		e.brokers = append(e.brokers, net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port))))
	}
	e.setHealth(model.SourceGroup, nil, strings.Join(cluster.Warnings, "; "))
}

func (e *Engine) collectApp(ctx context.Context, timeout time.Duration) []model.Observation {
	if e.app == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout/2)
	defer cancel()
	var groups []*model.Group
	if e.cluster != nil {
		groups = e.cluster.Groups
	}
	observations, err := e.app.Collect(ctx, e.now(), groups)
	e.setHealth(model.SourceApp, err, "")
	hooked := slices.ContainsFunc(observations, func(o model.Observation) bool { return o.Source == model.SourceHook })
	if _, seen := e.health[model.SourceHook]; hooked {
		e.setHealth(model.SourceHook, nil, "")
	} else if seen {
		e.setHealth(model.SourceHook, cmp.Or(err, errNoHook), "")
	}
	return slices.DeleteFunc(observations, func(o model.Observation) bool { return !e.enabled(o.Source) && !e.enabled(model.SourceApp) })
}

// pickConsumers settles each group's client and settings.
func (e *Engine) pickConsumers(groups []*model.Group) {
	hints := map[string]settings.Hints{}
	for _, name := range e.Watch.Groups {
		hints[name] = settings.Hints{}
	}
	for _, group := range groups {
		hint := settings.Hints{Elsewhere: e.wholeCluster() && (e.PID == 0 || !hasLocalMember(group))}
		for _, member := range group.Members {
			hint.ClientIDs = append(hint.ClientIDs, member.ClientID)
		}
		hints[group.Name] = hint
	}
	inApplication := 0
	for _, observation := range e.direct {
		hint, watched := hints[observation.Group]
		if inApplication++; observation.Group != "" && (watched || e.wholeCluster()) {
			hint.Reported, hint.Elsewhere = observation.Consumer, false
			hints[observation.Group] = hint
		}
	}
	e.consumers = make(map[string]model.Consumer, len(hints))
	for name, hint := range hints {
		consumer := settings.Pick(e.Consumers, name, hint)
		consumer.Shared = consumer.Shared || (!hint.Elsewhere && (inApplication > 1 || len(e.Watch.Groups) > 1))
		e.consumers[name] = consumer
	}
}

var errNoLocalMember = errors.New("no group has a member here: give --group or --pid to measure this host's connections all the same")

func (e *Engine) collectSocket(ctx context.Context, groups []*model.Group) {
	if e.socket == nil {
		return
	}
	// A cluster's exporter has no consumer beside it, and the host's other Kafka clients are costly to tell apart.
	if e.wholeCluster() && e.cluster != nil && e.PID == 0 && e.app == nil && !slices.ContainsFunc(groups, hasLocalMember) {
		e.setHealth(model.SourceSocket, errNoLocalMember, "")
		return
	}
	owner, members := e.onlyLocalGroup(groups)
	client := e.consumers[owner].Client
	reading, err := e.socket.Collect(ctx, e.now(), socket.Target{
		Seeds: e.Kafka.Brokers, Brokers: e.brokers, TLS: e.Kafka.Access.UsesTLS(), Client: client,
	})
	e.setHealth(model.SourceSocket, err, reading.Caveat)
	if err != nil {
		return
	}
	// Any other number of connections means that some belong to another group, or are not seen.
	if owner != "" && e.explains(reading, members, client) {
		reading.Group, reading.Members = owner, model.Some(max(1, len(members)))
	}
	e.direct = append(e.direct, reading.Observation)
}

// onlyLocalGroup returns the one watched group that runs here, and its members here.
func (e *Engine) onlyLocalGroup(groups []*model.Group) (name string, members []model.Member) {
	if e.cluster == nil && len(e.Watch.Groups) == 1 {
		return e.Watch.Groups[0], nil
	}
	local := slices.DeleteFunc(slices.Clone(groups), func(g *model.Group) bool { return !hasLocalMember(g) })
	if len(local) != 1 {
		return "", nil
	}
	return local[0].Name, slices.DeleteFunc(slices.Clone(local[0].Members), func(m model.Member) bool { return !m.Local })
}

// explains reports whether the members need the fetch connections that the kernel shows.
func (e *Engine) explains(reading socket.Reading, members []model.Member, client model.Client) bool {
	if e.cluster == nil {
		return reading.PerBroker == 1 && reading.Owners <= 1
	}
	view := model.Snapshot{Cluster: e.cluster, Trace: e.samples.trace}
	var connections, working int
	for _, member := range members {
		brokers := map[int32]bool{}
		for _, tp := range member.Assigned {
			brokers[view.ServingBroker(tp)] = true
		}
		working += min(1, len(member.Assigned))
		if connections += len(brokers); client == model.KafkaGo {
			connections += len(member.Assigned) - len(brokers)
		}
	}
	return len(reading.Local) == connections && (client == model.KafkaGo || reading.PerBroker <= working)
}

// applicationBytes is the stored bytes a second that the consumers in our care read, as far as is known.
func (e *Engine) applicationBytes(groups []*model.Group) (total float64) {
	if e.samples.trace == nil {
		return 0
	}
	for _, group := range groups {
		for _, member := range group.Members {
			if !e.wholeCluster() && !member.Local && e.shadowed[group.Name] != member.ID {
				continue
			}
			for _, tp := range member.Assigned {
				if partition := e.cluster.Partition(tp); partition != nil {
					total += partition.ProduceRate.Value * e.samples.bytesPerOffset[tp.Topic]
				}
			}
		}
	}
	return total
}
