package app

import (
	"cmp"
	"strings"

	"github.com/polltune/polltune/model"
)

const (
	listenerCount = listenerPrefix + "count"
	listenerSum   = listenerPrefix + "sum"
)

// timer is Spring's count and time of a listener's calls: one for each record, or for each poll in a batch listener.
type timer struct {
	calls, seconds model.Maybe[float64]
}

func (t timer) since(earlier timer) timer {
	return timer{model.Growth(earlier.calls, t.calls), model.Growth(earlier.seconds, t.seconds)}
}

// container is one thread of a Spring listener. Its series are split by outcome and topic.
type container struct {
	calls, seconds float64
	// group is only known when the application has turned observation on.
	group string
}

func (c *container) add(s sample) {
	c.group = cmp.Or(c.group, s.label("messaging_kafka_consumer_group"))
	if s.name == listenerCount {
		c.calls += s.value
	} else {
		c.seconds += s.value
	}
}

// listenerTimers finds each group's timer. Nothing ties a container to a
// consumer, but its name is the listener's id and a number, and that id is the
// group by default. Containers left over belong to the one group left over.
func listenerTimers(containers map[string]*container, clients map[string]map[string]*javaClient) map[string]timer {
	owned := map[string][]*container{}
	var unclaimed []*container
	for name, c := range containers {
		group := cmp.Or(c.group, name[:max(0, strings.LastIndexByte(name, '-'))])
		if group != "" && clients[group] != nil {
			owned[group] = append(owned[group], c)
		} else {
			unclaimed = append(unclaimed, c)
		}
	}
	timers := map[string]timer{}
	for group, members := range clients {
		own := owned[group]
		if own == nil && len(owned) == len(clients)-1 {
			own = unclaimed
		}
		// A timer over some of the consumers would pass for a batch listener's.
		if len(own) != len(members) {
			continue
		}
		var calls, seconds float64
		for _, c := range own {
			calls, seconds = calls+c.calls, seconds+c.seconds
		}
		timers[group] = timer{model.Some(calls), model.Some(seconds)}
	}
	return timers
}

// refine replaces what was derived from the client's metrics with what the listener's timer counted.
func (w *work) refine(listener timer, members int) {
	calls := listener.calls.Value
	switch {
	case calls == 0:
	case !w.Records.Known:
		// More calls than polls can only be a record listener's.
		if w.Polls.Known && calls > 1.5*w.Polls.Value+1 {
			w.Records = listener.calls
			w.secondsPerRecord = model.Ratio(listener.seconds, listener.calls)
			w.fewPolls = w.Polls.Value < float64(enoughEvents*members)
		}
	case calls <= 0.5*w.Records.Value:
		w.Polls = listener.calls
		w.secondsPerRecord = model.Ratio(listener.seconds, w.Records)
	default:
		w.secondsPerRecord = model.Ratio(listener.seconds, larger(w.Records, listener.calls))
	}
}
