package advisor

import (
	"slices"
	"time"

	"github.com/polltune/polltune/model"
)

// observationsOf returns a group's observations that span some time, the most direct first.
func observationsOf(snapshot *model.Snapshot, group string) []*model.Observation {
	var found []*model.Observation
	for i := range snapshot.Observations {
		if o := &snapshot.Observations[i]; o.Group == group && o.Window > 0 {
			found = append(found, o)
		}
	}
	slices.SortStableFunc(found, func(a, b *model.Observation) int {
		return slices.Index(model.Sources(), a.Source) - slices.Index(model.Sources(), b.Source)
	})
	return found
}

func podTotal(snapshot *model.Snapshot) *model.Observed {
	observations := observationsOf(snapshot, "")
	if len(observations) == 0 {
		return nil
	}
	observed := figures(observations, 1)
	return &observed
}

// figures takes each figure from the first observation that has it. The shadow
// follows one member, so its rates are multiplied by shadowScale.
func figures(observations []*model.Observation, shadowScale float64) model.Observed {
	first := func(read func(*model.Observation) model.Maybe[float64]) *model.Figure {
		for _, o := range observations {
			if value := read(o); value.Known {
				return &model.Figure{Value: value.Value, Source: o.Source}
			}
		}
		return nil
	}
	rate := func(o *model.Observation, count model.Maybe[float64]) model.Maybe[float64] {
		if o.Source == model.SourceShadow {
			count.Value *= shadowScale
		}
		return o.Rate(count)
	}
	seconds := func(d model.Maybe[time.Duration]) model.Maybe[float64] {
		return model.Maybe[float64]{Value: d.Value.Seconds(), Known: d.Known}
	}
	type o = *model.Observation
	type figure = model.Maybe[float64]
	return model.Observed{
		FetchesPerSecond:           first(func(o o) figure { return rate(o, o.Recent.Fetches) }),
		RecordsPerSecond:           first(func(o o) figure { return rate(o, o.Recent.Records) }),
		RecordsPerPoll:             first(func(o o) figure { return o.RecordsPerPoll }),
		BytesPerFetch:              first(func(o o) figure { return model.Ratio(o.Recent.Bytes, o.Recent.Fetches) }),
		FetchDurationSeconds:       first(func(o o) figure { return seconds(o.FetchDuration) }),
		PollIntervalSeconds:        first(func(o o) figure { return seconds(o.PollInterval) }),
		ProcessingSecondsPerRecord: first(func(o o) figure { return seconds(o.ProcessingPerRecord) }),
		Cores:                      first(func(o o) figure { return o.Rate(o.Recent.CPUSeconds) }),
		CPUSecondsPerRecord:        first(func(o o) figure { return model.Ratio(o.Recent.CPUSeconds, o.Recent.Records) }),
	}
}

func (s *subject) observe() model.Observed {
	scale := s.shadowScale()
	observed := figures(s.observations, scale)
	if last := len(s.observations) - 1; last > 0 && s.observations[last].Source == model.SourceShadow && observed.FetchesPerSecond != nil {
		// A shadow that fetches far more or less often runs other settings than the application.
		const alike = 3
		imitated, actual := figures(s.observations[last:], scale).FetchesPerSecond, observed.FetchesPerSecond.Value
		if imitated != nil && (imitated.Value > alike*actual || actual > alike*imitated.Value) {
			observed = figures(s.observations[:last], scale)
		}
	}
	if s.cluster == nil {
		return observed
	}
	// A consumer that keeps up reads what is produced, which offsets tell better than a short sample.
	if !direct(observed.RecordsPerSecond) {
		observed.RecordsPerSecond = nil
		if produced := s.produceRate(s.scopePartitions()); produced.Known && !s.backlogged() {
			observed.RecordsPerSecond = &model.Figure{Value: produced.Value, Source: model.SourceGroup}
		}
	}
	if lag := s.lag(); lag.Known {
		observed.LagOffsets = &model.Figure{Value: float64(lag.Value), Source: model.SourceGroup}
	}
	if age := s.group.Age; age.Known && !s.group.AgeIsLowerBound {
		observed.LagSeconds = &model.Figure{Value: age.Value.Seconds(), Source: model.SourceGroup}
	}
	return observed
}

// shadowScale is how many times the shadowed member's fetches the members in scope make.
func (s *subject) shadowScale() float64 {
	shadowed := s.shadowedMember()
	if len(s.scope) < 2 || !shadowed.Known {
		return 1
	}
	if s.forecast != nil {
		current := s.forecast.now(s.forecast.current)
		if one := current[shadowed.Value].Fetches; one > 0 {
			return total(current, s.scope).Fetches / one
		}
	}
	return float64(len(s.scope))
}

func (s *subject) shadowedMember() model.Maybe[int] {
	id, follows := s.snapshot.Shadowed[s.group.Name]
	index := slices.IndexFunc(s.group.Members, func(m model.Member) bool { return m.ID == id })
	return model.Maybe[int]{Value: index, Known: follows && index >= 0}
}

// direct reports whether a figure is known and is the application's own.
func direct(figure *model.Figure) bool { return figure != nil && figure.Source.Direct() }

// directly returns the first value that a direct source has.
func directly[T model.Number](s *subject, read func(*model.Observation) model.Maybe[T]) model.Maybe[T] {
	for _, o := range s.observations {
		if value := read(o); value.Known && o.Source.Direct() {
			return value
		}
	}
	return model.Maybe[T]{}
}

// busyShare is the part of its time that a member spends processing.
func (s *subject) busyShare() model.Maybe[float64] {
	return directly(s, func(o *model.Observation) model.Maybe[float64] {
		records := o.Rate(o.Recent.Records)
		members := float64(o.Members.Or(max(1, len(s.scope))))
		return model.Maybe[float64]{
			Value: records.Value * o.ProcessingPerRecord.Value.Seconds() / members,
			Known: records.Known && o.ProcessingPerRecord.Known,
		}
	})
}

const needsProcessingTime = "no processing time: give --app-metrics-url (Micrometer, the JMX exporter or polltune's hook)"

const needsDirectSource = "no direct source: run polltune in the application's pod or on its host, or give --app-metrics-url"
