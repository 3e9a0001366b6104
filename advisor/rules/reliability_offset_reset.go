package rules

import (
	"github.com/polltune/polltune/dialect"
	"github.com/polltune/polltune/model"
)

// reliabilityOffsetReset finds a consumer that skips records when it has no valid commit.
// A profile that allows that never asks for it.
func reliabilityOffsetReset(v View) Finding {
	switch {
	case v.Profile.AutoOffsetReset != "earliest" || v.Group.Type == "share":
		return Finding{}
	case !v.Knows(model.AutoOffsetReset):
		return lacks(whyUnknown(v, model.AutoOffsetReset))
	case v.Settings[model.AutoOffsetReset].Text != "latest":
		return lacks(v.Settings.Unresolved(model.AutoOffsetReset))
	}
	return advise(model.Advice{
		Severity: model.Warning, Confidence: certainty(v, model.AutoOffsetReset),
		For: forConsumer, Paste: dialect.PasteText(v.Consumer, model.AutoOffsetReset, "earliest"),
		Summary:  "Without a valid commit this consumer skips to the end: it loses the first records of an added partition, and all that wait when its commit expires. It should reset to the earliest offset.",
		Price:    "A new group, or a partition without a commit, reads all that is retained.",
		Evidence: []string{origin(v, model.AutoOffsetReset)},
	})
}
