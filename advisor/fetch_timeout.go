package advisor

import (
	"fmt"

	"github.com/polltune/polltune/internal/dialect"
	"github.com/polltune/polltune/internal/human"
	"github.com/polltune/polltune/model"
)

// fetchTimeout finds a wait that the client's request timeout cuts short, or
// nearly. Clients that add the wait to their timeout have no such setting here.
func fetchTimeout(s *subject) finding {
	if why := s.unresolved(model.FetchMinBytes, model.FetchMaxWait, model.RequestTimeout); why != "" {
		return lacks(why)
	}
	wait, timeout := s.duration(model.FetchMaxWait).Value, s.duration(model.RequestTimeout)
	if !timeout.Known || wait <= timeout.Value/2 {
		return finding{}
	}
	facts := fmt.Sprintf("The wait of %s", human.Duration(wait))
	limit := fmt.Sprintf("%s (%s)", dialect.Name(s.consumer.Client, model.RequestTimeout), human.Duration(timeout.Value))
	advice := model.Advice{Severity: model.Warning, Confidence: model.High,
		Summary: facts + " is more than half of " + limit + ", so a slow broker can make a quiet fetch time out."}
	if wait >= timeout.Value {
		advice.Severity = model.Critical
		advice.Summary = facts + " is not below " + limit + ", so a fetch on a quiet topic times out and drops its connection."
	}
	return s.adviseChoice(advice)
}
