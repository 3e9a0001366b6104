package logread

import (
	"errors"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestNoPatternOfReadingPassesTheBudget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		began := time.Unix(0, 0)
		now := began
		budget := NewBudget(func() time.Time { return now })
		application := rapid.Float64Range(0, 1e8).Draw(t, "application bytes a second")
		budget.SetApplicationRate(application)
		readers := []*Allowance{budget.Allow(0.6), budget.Allow(0.4)}
		for _, reader := range readers {
			if err := reader.reserve(0); err != nil {
				t.Fatal(err)
			}
		}
		var firstBytes, laterBytes, laterRequests float64
		for range 50 {
			now = now.Add(time.Duration(rapid.IntRange(0, 30_000).Draw(t, "pause")) * time.Millisecond)
			reader, size := rapid.SampledFrom(readers).Draw(t, "reader"), rapid.Int64Range(100, 1<<20).Draw(t, "size")
			for tries := 0; tries < 200 && reader.reserve(size) == nil; tries++ {
				if now.Sub(began) < FirstSampleTime {
					firstBytes += float64(size)
				} else {
					laterBytes, laterRequests = laterBytes+float64(size), laterRequests+1
				}
			}
			later := max(0, (now.Sub(began) - FirstSampleTime).Seconds())
			if firstBytes > FirstSampleBytes || laterRequests > 5*later+1e-6 || laterBytes > later*max(16<<10, application/20)+1 {
				t.Fatalf("%v bytes first, then %v bytes and %v requests in %v s", firstBytes, laterBytes, laterRequests, later)
			}
		}
	})
}

func TestOverrunIsRepaidAndAThrottleStopsEveryReader(t *testing.T) {
	now := time.Unix(0, 0)
	budget := NewBudget(func() time.Time { return now })
	reader, other := budget.Allow(0.5), budget.Allow(0.5)
	if err := reader.reserve(1000); err != nil {
		t.Fatal(err)
	}
	reader.settle(1000, 16<<20)
	if now = now.Add(2 * time.Minute); !errors.Is(reader.reserve(1000), ErrBudget) {
		t.Error("a reader in debt could read")
	}
	if now = now.Add(5 * time.Minute); reader.reserve(1000) != nil {
		t.Error("the debt was never repaid")
	}
	if budget.pause(); !errors.Is(other.reserve(1), ErrThrottled) {
		t.Error("a throttle did not stop the other reader")
	}
	if now = now.Add(throttlePause); other.reserve(1) != nil {
		t.Error("reading never resumed")
	}
}
