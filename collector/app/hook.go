package app

import (
	"cmp"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/polltune/polltune/collector/meter"
	"github.com/polltune/polltune/dialect"
	"github.com/polltune/polltune/model"
)

const hookOrigin = "the running client"

// hookSeries merges the series of one group's hooked clients.
type hookSeries struct {
	values map[string]model.Maybe[float64]
	// buckets holds cumulative counts by histogram and upper bound.
	buckets   map[string]map[float64]uint64
	settings  model.Settings
	clientIDs []string
	assigned  []model.TopicPartition
	version   string
	// client is empty from the hook, which came before the label.
	client string
}

func newHookSeries() *hookSeries {
	return &hookSeries{values: map[string]model.Maybe[float64]{}, buckets: map[string]map[float64]uint64{}, settings: model.Settings{}}
}

func (h *hookSeries) add(s sample) {
	switch name := s.name; {
	case name == meter.ClientInfo:
		h.clientIDs = append(h.clientIDs, s.label(meter.ClientIDLabel))
		h.version, h.client = s.label("version"), s.label("client")
	case name == meter.Assignment:
		for number := range strings.SplitSeq(s.label("partitions"), ",") {
			if partition, err := strconv.ParseInt(number, 10, 32); err == nil {
				h.assigned = append(h.assigned, model.TopicPartition{Topic: s.label("topic"), Partition: int32(partition)})
			}
		}
	case name == meter.NumberSetting:
		h.set(s.label("name"), model.Setting{Number: model.Some(int64(s.value))})
	case name == meter.TextSetting:
		h.set(s.label("name"), model.Setting{Text: s.label("value")})
	case strings.HasSuffix(name, "_bucket"):
		if bound, err := strconv.ParseFloat(s.label("le"), 64); err == nil && math.Abs(bound) <= math.MaxFloat64 {
			entry(h.buckets, name, func() map[float64]uint64 { return map[float64]uint64{} })[bound] += uint64(s.value)
		}
	case strings.HasSuffix(name, "_total"), strings.HasSuffix(name, "_sum"), strings.HasSuffix(name, "_count"):
		h.values[name] = model.Some(h.values[name].Value + s.value)
	default:
		h.values[name] = larger(h.values[name], model.Some(s.value))
	}
}

// set makes a setting unknown if the group's clients disagree on it.
func (h *hookSeries) set(name string, setting model.Setting) {
	setting.Basis, setting.Origin = model.Given, hookOrigin
	if other, ok := h.settings[model.Key(name)]; ok && other != setting {
		setting = model.Setting{Basis: model.Unknown, Origin: "the running clients, which differ"}
	}
	h.settings[model.Key(name)] = setting
}

func (h *hookSeries) reading() meter.Reading {
	var reading meter.Reading
	for _, figure := range reading.Figures() {
		*figure.Value = h.values[figure.Name]
	}
	for name, value := range reading.AgentFigures() {
		*value = h.values[name]
	}
	for _, d := range reading.Distributions() {
		buckets := h.buckets[d.Name+"_bucket"]
		d.Bounds = slices.Sorted(maps.Keys(buckets))
		for _, bound := range d.Bounds {
			d.Cumulative = append(d.Cumulative, buckets[bound])
		}
		d.Count, d.Sum = uint64(h.values[d.Name+"_count"].Value), h.values[d.Name+"_sum"].Value
		d.RecentMax = h.values[d.Name+meter.RecentMaxSuffix]
	}
	return reading
}

// HookReader follows the series that the hook and the JVM agent both publish. The zero value is ready.
type HookReader struct {
	groups map[string]*hookGroup
}

// Read returns an observation for each group on a page in Prometheus's text format, sorted by name.
// ownCPU turns the process's CPU seconds into those that count as the application's.
func (r *HookReader) Read(now time.Time, text io.Reader, ownCPU func(process float64) float64) ([]model.Observation, error) {
	p, err := readPage(text)
	if err != nil {
		return nil, err
	}
	cpu := p.process.seconds
	if cpu.Known {
		cpu.Value = ownCPU(cpu.Value)
	}
	return r.observe(now, p, cpu), nil
}

// RestartWindow makes the next observations count from the last page.
func (r *HookReader) RestartWindow() {
	for _, group := range r.groups {
		group.observer.RestartWindow()
	}
}

func (r *HookReader) observe(now time.Time, p *page, cpu model.Maybe[float64]) []model.Observation {
	var found []model.Observation
	present := map[string]*hookGroup{}
	for _, name := range slices.Sorted(maps.Keys(p.hooks)) {
		present[name] = cmp.Or(r.groups[name], &hookGroup{})
		// A client with no group and no fetches only produces.
		if seen := present[name].observe(now, name, p.hooks[name], cpu); name != "" || seen.Totals.Fetches.Value > 0 {
			found = append(found, seen)
		}
	}
	r.groups = present
	return found
}

// hookGroup follows one group's hooked clients from scrape to scrape.
type hookGroup struct {
	observer meter.Observer
	// newest and members tell when the clients have changed, which the counters may not show.
	newest  model.Maybe[float64]
	members int
}

func (g *hookGroup) observe(now time.Time, group string, series *hookSeries, cpu model.Maybe[float64]) model.Observation {
	if newest, members := series.values[meter.StartTime], len(series.clientIDs); newest != g.newest || members != g.members {
		*g = hookGroup{newest: newest, members: members}
	}
	reading := series.reading()
	reading.CPUSeconds = cpu
	seen := g.observer.Observe(now, reading)
	slices.Sort(series.clientIDs)
	seen.Source, seen.Group, seen.Members, seen.ClientIDs = model.SourceHook, group, model.Some(g.members), slices.Compact(series.clientIDs)
	seen.Assigned = series.assigned
	client, basis := model.FranzGo, "polltune's hook"
	if named, err := dialect.Parse(series.client); err == nil {
		seen.Source, client, basis = model.SourceJVM, named, "polltune's agent"
	}
	// The agent publishes no series that it cannot measure, as with a client whose insides it does not know.
	if len(seen.Histograms.BytesPerFetch.Bounds) == 0 {
		seen.Totals.Fetches, seen.Totals.Bytes = model.Maybe[float64]{}, model.Maybe[float64]{}
		seen.Recent.Fetches, seen.Recent.Bytes = model.Maybe[float64]{}, model.Maybe[float64]{}
	}
	// Polls on the embedded client go unseen, so no polls does not mean no records.
	if seen.Histograms.PollDuration.Count == 0 {
		seen.Totals.Records, seen.Totals.Polls = model.Maybe[float64]{}, model.Maybe[float64]{}
		seen.Recent.Records, seen.Recent.Polls = model.Maybe[float64]{}, model.Maybe[float64]{}
		if seen.Recent.Fetches.Value > 0 && seen.Source == model.SourceHook {
			seen.Caveat = "no poll has returned: either no record has come, or the application polls the kgo.Client inside its hook.Client"
		}
	}
	commits, polls := seen.Recent.Commits.Value, seen.Recent.Polls.Value
	byHand := series.settings[model.EnableAutoCommit].Text == "false"
	seen.Consumer = &model.Consumer{
		Group: group, Client: client, ClientBasis: basis, ClientVersion: series.version,
		Settings: series.settings, Described: len(series.settings) > 0,
		CommitsEveryPoll: polls > 0 && commits >= 0.9*polls && (byHand || commits > seen.Window.Seconds()*float64(g.members)),
	}
	return seen
}
