package model

import (
	"testing"
	"time"
)

func TestWindowGivesRecentGrowth(t *testing.T) {
	type step struct {
		second, total float64
		growth        Maybe[float64]
		span          float64
	}
	unknown := Maybe[float64]{}
	for name, steps := range map[string][]step{
		"reaches back a minute": {
			{0, 100, unknown, 0}, {30, 130, Some(30.0), 30}, {60, 200, Some(100.0), 60}, {90, 300, Some(170.0), 60},
		},
		"keeps two readings however far apart": {
			{0, 0, unknown, 0}, {300, 10, Some(10.0), 300}, {600, 30, Some(20.0), 300},
		},
		"starts again after a reset": {
			{0, 100, unknown, 0}, {15, 900, Some(800.0), 15}, {30, 200, unknown, 0}, {45, 250, Some(50.0), 15},
		},
		"starts again when the clock goes back": {
			{100, 1, unknown, 0}, {50, 2, unknown, 0}, {60, 5, Some(3.0), 10},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var window Window
			for _, s := range steps {
				recent, span := window.Add(time.Unix(int64(s.second), 0), Counts{Fetches: Some(s.total)})
				if want := (Counts{Fetches: s.growth}); recent != want || span.Seconds() != s.span {
					t.Fatalf("at %v s: got %+v over %v, want %+v over %v s", s.second, recent, span, want, s.span)
				}
			}
		})
	}
}

func TestCountSeenAtOneEndOnlyHasNoGrowth(t *testing.T) {
	got := Counts{Fetches: Some(9.0), Records: Some(500.0)}.Since(Counts{Fetches: Some(4.0), Bytes: Some(1.0)})
	if want := (Counts{Fetches: Some(5.0)}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
