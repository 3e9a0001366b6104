package app_test

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/polltune/polltune/advisor/scope"
	"github.com/polltune/polltune/collector"
	"github.com/polltune/polltune/collector/app"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/must"
)

// recording is two pages of a real exporter, and what the consumers counted themselves in between.
type recording struct {
	Times  [2]time.Time
	Client model.Client
	Groups map[string]truth
	// MayBeUnknown names the figures that this case need not give. Any that is given must be right.
	MayBeUnknown string
	pages        [2]string
}

type truth struct {
	Members                                  int
	FetchRate, BytesPerFetch, RecordsPerPoll float64
	SecondsPerRecord, Cores                  float64
	CommitsEveryPoll                         bool
}

// site is an endpoint whose page the test sets.
type site struct {
	t      testing.TB
	page   atomic.Pointer[string]
	source *app.Source
}

func newSite(t testing.TB) *site {
	s := &site{t: t}
	s.source = serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, *s.page.Load()) }))
	return s
}

func serve(t testing.TB, handler http.Handler) *app.Source {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	source, err := app.New(server.URL)
	must.Succeed(t, err)
	t.Cleanup(source.Close)
	return source
}

func (s *site) collect(at time.Time, page string, groups ...*model.Group) []model.Observation {
	s.t.Helper()
	s.page.Store(&page)
	found, err := s.source.Collect(s.t.Context(), at, collector.Request{GroupOf: scope.NewDirectory(&model.Cluster{Groups: groups}, model.Host{Addresses: []netip.Addr{netip.MustParseAddr("192.0.2.7")}}).GroupOf})
	must.Succeed(s.t, err)
	return found
}

func inSeconds(d model.Maybe[time.Duration]) model.Maybe[float64] {
	return model.Maybe[float64]{Value: d.Value.Seconds(), Known: d.Known}
}

// check replays the recording and logs a line of figures for each group.
func (r *recording) check(t *testing.T) {
	t.Helper()
	s := newSite(t)
	s.collect(r.Times[0], r.pages[0])
	found := s.collect(r.Times[1], r.pages[1])
	if len(found) != len(r.Groups) {
		t.Fatalf("found %d groups, want %d", len(found), len(r.Groups))
	}
	for _, got := range found {
		want := r.Groups[got.Group]
		if got.Members != model.Some(want.Members) || got.Consumer.Client != r.Client || got.Consumer.CommitsEveryPoll != want.CommitsEveryPoll {
			t.Errorf("group %q: %v members, %+v; want %s, %+v", got.Group, got.Members, got.Consumer, r.Client, want)
		}
		// A fetch can end between a scrape and the consumers' own reading.
		edge := 1 / max(1, want.FetchRate*got.Window.Seconds())
		// Without a commit for each, polls are estimated from the client's mean interval.
		pollError := 0.15
		if want.CommitsEveryPoll {
			pollError = 0.1
		}
		var line strings.Builder
		for _, figure := range []struct {
			name            string
			got             model.Maybe[float64]
			want, tolerance float64
		}{
			{"records/poll", got.RecordsPerPoll, want.RecordsPerPoll, pollError * want.RecordsPerPoll},
			{"fetches/s", got.Rate(got.Recent.Fetches), want.FetchRate, 0.1*want.FetchRate + 0.5},
			{"bytes/fetch", model.Ratio(got.Recent.Bytes, got.Recent.Fetches), want.BytesPerFetch, (0.1 + edge) * want.BytesPerFetch},
			// The handler sleeps, and oversleeps on a busy machine.
			{"s/record", inSeconds(got.ProcessingPerRecord), want.SecondsPerRecord, want.SecondsPerRecord + 0.001},
			{"cores", got.Rate(got.Recent.CPUSeconds), want.Cores, 0.3*want.Cores + 0.05},
		} {
			if !figure.got.Known {
				fmt.Fprintf(&line, " %s unknown/%.4g;", figure.name, figure.want)
				if !strings.Contains(r.MayBeUnknown, figure.name) {
					t.Errorf("%s: %s is unknown", got.Group, figure.name)
				}
				continue
			}
			fmt.Fprintf(&line, " %s %.4g/%.4g;", figure.name, figure.got.Value, figure.want)
			if math.Abs(figure.got.Value-figure.want) > figure.tolerance {
				t.Errorf("%s: %s is %.4g, want %.4g", got.Group, figure.name, figure.got.Value, figure.want)
			}
		}
		t.Logf("%s, found/own count:%s", got.Group, &line)
	}
}

func readRecording(t testing.TB, path string) *recording {
	archive, err := txtar.ParseFile(path)
	must.Succeed(t, err)
	r := &recording{pages: [2]string{string(archive.Files[0].Data), string(archive.Files[1].Data)}}
	must.Succeed(t, json.Unmarshal(archive.Comment, r))
	return r
}

// `make app-accuracy RECORD=1` makes the recordings again.
func TestRecordedExportersAgreeWithTheConsumersOwnCounts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no recordings: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), readRecording(t, path).check)
	}
}
