package meter

import (
	"slices"
	"time"

	"github.com/polltune/polltune/model"
)

// The bounds are the same everywhere, so that histograms of different pods and sources add up.
var (
	recordBounds = []float64{1, 2, 3, 5, 10, 20, 35, 50, 75, 100, 150, 250, 499, 500, 1000, 2000, 5000, 10000, 50000}
	byteBounds   = []float64{
		64, 128, 256, 512, 1 << 10, 2 << 10, 4 << 10, 8 << 10, 16 << 10, 32 << 10, 64 << 10,
		128 << 10, 256 << 10, 512 << 10, 1 << 20, 2 << 20, 4 << 20, 16 << 20, 64 << 20,
	}
	// Times are densest where latency budgets lie. 0.55 and 5.5 catch fetches
	// that wait out the default limits of Java and franz-go.
	secondBounds = []float64{
		0.0001, 0.00025, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.015, 0.02, 0.03, 0.04, 0.05, 0.065, 0.08,
		0.1, 0.125, 0.175, 0.25, 0.5, 0.55, 1, 2.5, 5, 5.5, 15, 60, 150, 300,
	}
)

type histogram struct {
	bounds []float64
	// counts has one more element than bounds, for the values above them all.
	counts []uint64
	bucket int
	sum    float64
	peak   peak
}

func newHistogram(bounds []float64) histogram {
	return histogram{bounds: bounds, counts: make([]uint64, len(bounds)+1)}
}

func (h *histogram) add(at time.Time, value float64, times int) {
	h.count(value, times)
	h.peak.add(at, value)
}

// count searches from the previous value's bucket, since neighbours are alike.
func (h *histogram) count(value float64, times int) {
	bucket := h.bucket
	for bucket > 0 && value <= h.bounds[bucket-1] {
		bucket--
	}
	for bucket < len(h.bounds) && value > h.bounds[bucket] {
		bucket++
	}
	h.bucket = bucket
	h.counts[bucket] += uint64(times)
	h.sum += value * float64(times)
}

func (h *histogram) read() model.Histogram {
	out := model.Histogram{
		Bounds:     slices.Clone(h.bounds),
		Cumulative: make([]uint64, len(h.bounds)),
		Sum:        h.sum,
		RecentMax:  h.peak.highest(),
	}
	for i := range h.bounds {
		out.Count += h.counts[i]
		out.Cumulative[i] = out.Count
	}
	out.Count += h.counts[len(h.bounds)]
	return out
}

const (
	slotSpan = 15 * time.Second
	slots    = int64(model.RecentSpan/slotSpan) + 1
)

// peak is the largest value of the minute or so before the latest one. Values are not negative.
type peak struct {
	seen   bool
	latest int64
	slots  [slots]float64
}

func (p *peak) add(at time.Time, value float64) {
	slot := at.Unix() / int64(slotSpan/time.Second)
	if !p.seen || slot != p.latest {
		p.advance(slot)
	}
	p.slots[0] = max(p.slots[0], value)
}

// advance ages the slots; slot 0 is the newest. A clock that goes back ages nothing.
func (p *peak) advance(slot int64) {
	steps := min(max(slot-p.latest, 0), slots)
	copy(p.slots[steps:], p.slots[:])
	clear(p.slots[:steps])
	if steps > 0 || slot < p.latest-1 || !p.seen {
		p.latest = slot
	}
	p.seen = true
}

func (p *peak) highest() model.Maybe[float64] {
	return model.Maybe[float64]{Value: slices.Max(p.slots[:]), Known: p.seen}
}
