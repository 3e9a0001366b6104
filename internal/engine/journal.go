package engine

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/polltune/polltune/model"
)

// journal writes the advisory log: a line when advice appears, changes or clears.
type journal struct {
	log      *zap.Logger
	standing map[adviceKey]model.Advice
	// wellTuned holds since when each group has needed no change.
	wellTuned map[string]time.Time
	last      time.Time
}

// settleTime keeps an application that is still starting from being called well tuned.
const settleTime = 30 * time.Second

type adviceKey struct{ group, rule string }

func newJournal(log *zap.Logger) *journal { return &journal{log: log} }

func (j *journal) write(report *model.Report) {
	standing, wellTuned := map[adviceKey]model.Advice{}, map[string]time.Time{}
	for _, group := range report.Groups {
		for _, advice := range group.Advice {
			key := adviceKey{group.Group, advice.Rule}
			standing[key] = advice
			switch old, stood := j.standing[key]; {
			case !stood:
				j.logAdvice("advice", key.group, advice)
			case old.Severity != advice.Severity || !maps.Equal(old.Set, advice.Set):
				j.logAdvice("advice changed", key.group, advice)
			}
		}
		unsure := group.Verdict == model.VerdictUnknown || group.Verdict == model.VerdictWarmingUp
		if since, was := j.wellTuned[group.Group]; group.Verdict == model.VerdictNoChange || (unsure && was) {
			wellTuned[group.Group] = cmp.Or(since, report.At)
		}
	}
	for key := range j.standing {
		if _, stands := standing[key]; !stands {
			j.log.Info("advice cleared", zap.String("group", key.group), zap.String("rule", key.rule))
		}
	}
	for _, group := range report.Groups {
		if since, is := wellTuned[group.Group]; is && report.At.Sub(since) >= settleTime && j.last.Sub(since) < settleTime {
			j.log.Info("no change to advise", zap.String("group", group.Group))
		}
	}
	j.standing, j.wellTuned, j.last = standing, wellTuned, report.At
}

func (j *journal) logAdvice(message, group string, advice model.Advice) {
	fields := []zap.Field{
		zap.String("group", group), zap.String("rule", advice.Rule), zap.String("severity", string(advice.Severity)),
		zap.String("confidence", string(advice.Confidence)), zap.String("summary", advice.Summary),
	}
	if len(advice.Set) > 0 {
		var set []zap.Field
		for _, key := range slices.Sorted(maps.Keys(advice.Set)) {
			set = append(set, zap.Int64(string(key), advice.Set[key]))
		}
		fields = append(fields, zap.Dict("set", set...))
	}
	for _, text := range []zap.Field{zap.String("for", advice.For), zap.String("paste", advice.Paste), zap.String("price", advice.Price)} {
		if text.String != "" {
			fields = append(fields, text)
		}
	}
	if advice.Predicted != nil {
		fields = append(fields, zap.Reflect("predicted", advice.Predicted))
	}
	if advice.Saves != nil {
		fields = append(fields, zap.Reflect("saves", advice.Saves))
	}
	if len(advice.Evidence) > 0 {
		fields = append(fields, zap.Strings("evidence", advice.Evidence))
	}
	level := zapcore.WarnLevel
	if advice.Severity == model.Info {
		level = zapcore.InfoLevel
	}
	j.log.Log(level, message, fields...)
}
