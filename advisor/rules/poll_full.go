package rules

import (
	"fmt"

	"github.com/polltune/polltune/advisor/forecast"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/model/human"
)

// pollFull finds polls that max.poll.records cuts short often enough to cost
// something. The limit only slices what is already fetched.
func pollFull(v View) Finding {
	if why := v.Settings.Unresolved(model.MaxPollRecords, model.MaxPollInterval); why != "" {
		return lacks(why)
	}
	limit, perPoll := v.Settings.Number(model.MaxPollRecords), v.Observed.RecordsPerPoll
	if !limit.Known || perPoll == nil {
		return Finding{}
	}
	const mostly, nearlyFull = 0.5, 0.8
	full := v.Own.FullPolls
	if full.Known && full.Value < mostly || !full.Known && perPoll.Value < nearlyFull*float64(limit.Value) {
		return Finding{}
	}
	slow, records, fetches := v.Own.SlowPerRecord, v.Observed.RecordsPerSecond, v.Observed.FetchesPerSecond
	if !slow.Known || !records.Direct() || !fetches.Direct() || fetches.Value == 0 {
		return lacks("polls reach max.poll.records, but a larger value is not safe to advise while " + whyNoProcessingTime(v))
	}
	if !v.Knows(model.MaxPollRecords, model.MaxPollInterval) {
		return lacks("polls reach max.poll.records, but a larger value is not safe to advise while " + whyUnknown(v, model.MaxPollRecords, model.MaxPollInterval))
	}
	// A quarter of the interval stays clear of poll/interval-risk, which starts at half.
	const mostGrowth = 10
	interval := v.Settings.Duration(model.MaxPollInterval).Or(v.Settings.Duration(model.SessionTimeout).Value)
	raised := min(roundDown(int64(interval/4/slow.Value)), roundUp(int64(records.Value/fetches.Value)), roundDown(mostGrowth*limit.Value))
	saved := records.Value/perPoll.Value - records.Value/float64(max(1, raised))
	saved *= float64(max(1, len(v.Group.Members))) / max(1, v.Covered.Count())
	// A bare poll costs a few microseconds, and one with a commit a round trip.
	worth := 5.0 * forecast.WorthRate
	if v.BehindHere() {
		worth = forecast.WorthRate / 5
	} else if v.Consumer.CommitsEveryPoll {
		worth = forecast.WorthRate
	}
	if raised < 2*limit.Value || saved < worth {
		return Finding{}
	}
	advice := model.Advice{
		Severity: model.Info, Confidence: model.Medium, Set: model.Change{model.MaxPollRecords: raised},
		Summary: fmt.Sprintf("Most polls are cut short by %s=%d. Raising it to %d saves the group %s polls a second", name(v, model.MaxPollRecords), limit.Value, raised, human.Number(saved)),
		Price:   fmt.Sprintf("Handling a full poll then takes up to %s, and more records are read again after a crash.", human.Seconds(float64(raised)*slow.Value.Seconds())),
		Evidence: []string{fmt.Sprintf("A fetch brings %s records and a poll hands over %s (%s).",
			human.Number(records.Value/fetches.Value), human.Number(perPoll.Value), perPoll.Source)},
	}
	if v.Consumer.CommitsEveryPoll {
		advice.Summary += ", each with a commit"
		// At 20 µs in the client and 80 µs in the broker, 500 commits a second take a twentieth of a core.
		if saved >= 500 && raised >= 5*limit.Value {
			advice.Severity = model.Warning
		}
	}
	advice.Summary += "."
	return advise(advice)
}
