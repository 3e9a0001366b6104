//go:build realkafka && long && linux

package cost

import (
	"fmt"
	"testing"
)

// target is the most that a cost should be.
type target struct {
	what string
	goal float64
	// limit is set where docs/measurements.md reports the goal as missed. It lies a little above
	// the figure there, so that the test still fails when the cost grows.
	limit float64
}

func (g target) check(t *testing.T, got float64) {
	t.Helper()
	verdict := "met"
	if got > g.goal {
		verdict = "MISSED"
	}
	fmt.Printf("%s: %.2f; the target of %g is %s.\n", g.what, got, g.goal, verdict)
	if most := max(g.goal, g.limit); got > most {
		t.Errorf("%s is %.2f, and may be at most %g", g.what, got, most)
	}
}
