//go:build realkafka

package product

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/clitest"
)

// The demo needs no real broker, but its consumer must be fast enough in real time to earn advice.
// So this test runs with the others that use the clock, without the race detector.
func TestRealTimeDemoAdvisesAppliesAndProves(t *testing.T) {
	result := clitest.Run(t, "demo", "--output", "json")
	var after model.Report
	if err := json.Unmarshal([]byte(result.Stdout), &after); result.Code != 0 || err != nil {
		t.Fatalf("exit %d: %s%s", result.Code, result.Stdout, result.Stderr)
	}
	group := after.Groups[0]
	// A machine that stalls does break the budget, and then the proof must say so.
	want := model.Worked
	if group.Observed.RecordWaitP99Seconds.Value > after.LatencyBudgetSeconds && strings.Contains(group.Comparison.Why, "latency budget") {
		want = model.Worse
	}
	if group.Comparison.Verdict != want || group.Settings[model.FetchMinBytes] <= 1 || group.Observed.RecordsPerPoll.Source != model.SourceHook {
		t.Errorf("the demo ended with %s", result.Stdout)
	}
}
