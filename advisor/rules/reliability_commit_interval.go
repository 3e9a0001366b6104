package rules

import "github.com/polltune/polltune/model"

// reliabilityCommitInterval finds automatic commits that are further apart than the profile asks.
func reliabilityCommitInterval(v View) Finding {
	wanted, interval := v.Profile.AutoCommitInterval, autoCommitInterval(v)
	switch {
	case wanted == 0:
		return Finding{}
	case !v.Knows(model.EnableAutoCommit, model.AutoCommitInterval):
		return lacks(whyUnknown(v, model.EnableAutoCommit, model.AutoCommitInterval))
	case interval.Value <= wanted:
		return Finding{}
	}
	return shortenCommits(v, interval.Value, wanted)
}
