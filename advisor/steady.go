package advisor

import (
	"maps"
	"time"

	"github.com/polltune/polltune/model"
)

const (
	// clearAfter rides out a restart of the application or a gap in a source.
	clearAfter = 2 * time.Minute
	// changeAfter spans two traces, so that one odd sample changes nothing.
	changeAfter = 10 * time.Minute
)

// groupState is what the advisor remembers of one group.
type groupState struct {
	// settings are those that the standing advice was given for.
	settings  model.Settings
	standing  map[string]standing
	replays   *replays
	unsettled unsettled
}

// standing is advice that has been given and not yet withdrawn.
type standing struct {
	advice model.Advice
	// found is when its rule last had any advice, and agreed when that was last the same advice.
	found, agreed time.Time
}

// keptFor drops the advice once the settings have changed, since it was about others.
func (g groupState) keptFor(settings model.Settings) groupState {
	same := func(a, b model.Setting) bool { return a.Number == b.Number && a.Text == b.Text }
	if !maps.EqualFunc(g.settings, settings, same) {
		g.standing = nil
	}
	return g
}

// steady keeps noise from changing the present rule's advice. New advice, a rise in
// severity and a first prediction show at once; a change or an all-clear must last first.
func (s *subject) steady(found finding) finding {
	now := s.snapshot.At
	old, stands := s.previous.standing[s.rule]
	switch {
	case found.advice == nil && (!stands || now.Sub(old.found) >= clearAfter):
		return found
	case found.advice == nil:
	case !stands || sameAdvice(old.advice, *found.advice) || now.Sub(old.agreed) >= changeAfter ||
		found.advice.Severity.Rank() > old.advice.Severity.Rank() || (found.advice.Predicted != nil && old.advice.Predicted == nil):
		old = standing{advice: *found.advice, found: now, agreed: now}
	default:
		old.found = now
	}
	s.standing[s.rule] = old
	return advise(old.advice)
}

func sameAdvice(a, b model.Advice) bool { return a.Severity == b.Severity && maps.Equal(a.Set, b.Set) }

// standingSet returns what a rule has advised so far; thresholds lean towards keeping it.
func (s *subject) standingSet(rule string) model.Change { return s.previous.standing[rule].advice.Set }

func (s *subject) remember() groupState {
	state := groupState{settings: s.consumer.Settings, standing: s.standing, unsettled: s.unsettled()}
	if s.forecast != nil {
		state.replays = s.forecast.used
	}
	return state
}
