package advisor

import (
	"testing"

	"github.com/polltune/polltune/model"
)

func TestComparisonJudgesForEachRecordAndFromDirectSourcesOnly(t *testing.T) {
	baseline := &model.Report{Groups: []model.GroupReport{*chatty().seen(model.SourceSocket, 1000, 940).report()}}
	at := func(rate float64) world {
		w := chatty()
		w.rate = rate
		return w
	}
	for name, c := range map[string]struct {
		after world
		want  string
	}{
		"advice applied":            {at(2000).seen(model.SourceSocket, 29, 33000), "worked"},
		"a smaller minimum applied": {at(2000).seen(model.SourceSocket, 480, 1900), "partly worked"},
		"nothing changed":           {at(2000).seen(model.SourceSocket, 980, 950), "no effect"},
		"traffic fell":              {at(50).seen(model.SourceSocket, 50, 470), "no effect"},
		"traffic rose":              {at(8000).seen(model.SourceSocket, 2300, 1600), "no effect"},
		"more fetches":              {at(2000).seen(model.SourceSocket, 5000, 190), "worse"},
		"only the shadow":           {at(2000).seen(model.SourceShadow, 29, 33000), "unproven"},
	} {
		report := &model.Report{Groups: []model.GroupReport{*c.after.report()}}
		if Compare(baseline, report); report.Groups[0].Comparison.Verdict != c.want {
			t.Errorf("%s: %+v", name, report.Groups[0].Comparison)
		}
	}
}
