package advisor

// reliabilityCommitInterval finds automatic commits that are further apart than the profile asks.
func reliabilityCommitInterval(s *surroundings) finding {
	wanted, interval := s.Profile.AutoCommitInterval, s.autoCommitInterval()
	switch {
	case wanted == 0:
		return finding{}
	case !s.consumer.Described:
		return lacks(needsSettings)
	case interval.Value <= wanted:
		return finding{}
	}
	return s.shortenCommits(interval.Value, wanted)
}
