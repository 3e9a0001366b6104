package rules

import (
	"fmt"

	"github.com/polltune/polltune/advisor/forecast"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/model/human"
)

// fetchSmall finds a consumer that pays for many fetches that each bring little.
func fetchSmall(v View) Finding {
	f, choice := v.Forecast, v.Choice
	switch {
	case f == nil:
		return lacks(v.Gap.Why)
	case v.Backlogged:
		return lacks("the group has a backlog, so its fetches are full; ask again once it has caught up")
	case choice.LongestWait == 0:
		return lacks(fmt.Sprintf("a latency budget of %s leaves no room for any fetch.max.wait.ms: raise --latency-budget", human.Duration(v.Budget.Limit)))
	case choice.Restraint == forecast.Ignored && forgone(v) != nil:
		return Finding{Urgent: true, Missing: "withheld, because a larger fetch.min.bytes would not make fewer fetches here. " + choice.Because}
	case !choice.Worth && f.MissesTraffic():
		return lacks("the traced topics give little to gain, and " + f.WhyUntraced())
	}
	found := smallFetches(v)
	// Advice that was given before a restraint showed must not stand.
	found.Urgent = choice.Restraint != forecast.Unrestrained && v.Standing != nil && v.Standing.Set[model.FetchMinBytes] > choice.Raised.Minimum
	return found
}

func smallFetches(v View) Finding {
	f, raised := v.Forecast, v.Choice.Raised
	if raised.Minimum == 0 || raised == forecast.PairOf(v.Settings) {
		return Finding{}
	}
	saving := f.Saving(raised.Change())
	if !v.Choice.Worth {
		return smallGain(v, saving)
	}
	advice := model.Advice{
		Severity: severityOf(v, saving), Confidence: f.Confidence(), Saves: saving, Evidence: []string{fetchRateEvidence(v)},
		Summary: fmt.Sprintf("Each fetch brings little. Setting %s saves the group %s.", pairText(v, raised), gain(saving)),
	}
	if v.Conditional() {
		advice.Severity = model.Info
		advice.Summary = fmt.Sprintf("If you run the defaults, each fetch brings little, and setting %s saves the group %s.", pairText(v, raised), gain(saving))
	}
	if f.SizesUnknown() {
		advice.Confidence, advice.Summary = model.Low, fmt.Sprintf("Each fetch brings little, and a larger %s can save the group %s. To get the values to set, grant polltune's principal Read on the topics, so that it can see how large the batches are.",
			name(v, model.FetchMinBytes), gain(saving))
		return advise(advice)
	}
	return adviseChoice(v, advice)
}

// severityOf warns only of a saving of at least a hundredth of a core. A smaller one is still advised.
func severityOf(v View, saving *model.Saving) model.Severity {
	worthWarning := 0.01
	if v.Standing != nil && v.Standing.Severity == model.Warning {
		worthWarning /= forecast.Leeway
	}
	if saving.Cores.Low < worthWarning {
		return model.Info
	}
	return model.Warning
}

// smallGain reports a real but small saving, and nothing for less.
func smallGain(v View, saving *model.Saving) Finding {
	f, raised := v.Forecast, v.Choice.Raised
	switch before, after := f.Load(nil), f.Load(raised.Change()); {
	case saving.RequestsPerSecond >= max(forecast.WorthMention, before.Typical/2) && after.History < before.History:
		values := "setting " + pairText(v, raised)
		if f.SizesUnknown() {
			values = "a larger " + name(v, model.FetchMinBytes)
		}
		return advise(model.Advice{
			Severity: model.Info, Confidence: f.Confidence(), Saves: saving, Evidence: []string{fetchRateEvidence(v)},
			Summary: fmt.Sprintf("A change is not worth a deploy. The best that the latency budget allows, %s, would save the group only %s.", values, gain(saving)),
		})
	case before.Now-after.Now >= max(f.WorthRate(), before.Now/2):
		return Finding{Note: fmt.Sprintf("Each fetch brings little now, but the group was mostly idle over the last %s. A larger fetch.min.bytes needs a shorter fetch.max.wait.ms, which would add more fetches in idle hours than it saves.",
			human.Duration(f.History()))}
	}
	return Finding{}
}

// forgone is what the group would save more without its restraint, or nil if that is not worth a deploy.
func forgone(v View) *model.Saving {
	choice := v.Choice
	if choice.Free.Minimum == 0 || v.Backlogged {
		return nil
	}
	var advised model.Change
	if choice.Worth {
		advised = choice.Raised.Change()
	}
	if with, without := v.Forecast.Load(advised).Typical, v.Forecast.Load(choice.Free.Change()).Typical; with-without < max(v.Forecast.WorthRate(), with/2)/leeway(v) {
		return nil
	}
	return v.Forecast.Saving(choice.Free.Change())
}
