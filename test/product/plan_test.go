package product

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/polltune/polltune/internal/command/plan"
	"github.com/polltune/polltune/internal/command/sweep"
	"github.com/polltune/polltune/test/clitest"
)

func planOf(t *testing.T, flags string) plan.Plan {
	t.Helper()
	result := clitest.Run(t, strings.Fields("plan --output json "+flags)...)
	var answer plan.Plan
	if err := json.Unmarshal([]byte(result.Stdout), &answer); err != nil || result.Code != 0 {
		t.Fatalf("%s: %v, %+v", flags, err, result)
	}
	return answer
}

func TestThePlanFollowsTheSlowerSideAndRoundsUpExactly(t *testing.T) {
	for flags, want := range map[string]string{
		"--target 100MB --producer-rate 10MB --consumer-rate 20MB --headroom 0.3": "13 producer",
		"--target 100MB --producer-rate 20MB --consumer-rate 10MB":                "13 consumer",
		"--target 100MB --producer-rate 1MB --consumer-rate 1MB --headroom 10%":   "110 both",
		"--target 100MiB --producer-rate 10MB --consumer-rate 20MB --headroom 0":  "11 producer",
		"--target 105MB --producer-rate 100MB --consumer-rate 1GB --headroom 0.3": "2 producer",
		"--target 1KB --producer-rate 10MB --consumer-rate 20MB":                  "1 producer",
	} {
		if answer := planOf(t, flags); fmt.Sprint(answer.Partitions, " ", answer.LimitedBy) != want {
			t.Errorf("%s: %+v", flags, answer)
		}
	}
}

func TestThePlanIsHeldAgainstTheRulesOfThumb(t *testing.T) {
	const rates = " --producer-rate 1MB --consumer-rate 1MB --headroom 0 "
	cluster := kfake.MustCluster(kfake.NumBrokers(3), kfake.SeedTopics(850, "orders"))
	defer cluster.Close()
	for flags, want := range map[string]string{
		"--target 100MB":                                       "0 not checked, not checked",
		"--target 900MB --broker-count 3":                      "900 within, within",
		"--target 901MB --broker-count 3":                      "901 over, within",
		"--target 10GB --broker-count 12":                      "2500 within, near",
		"--target 10GB --broker-count 2 --profile realtime":    "5000 over, over",
		"--target 100MB --brokers " + cluster.ListenAddrs()[0]: "950 over, within",
	} {
		if rules := planOf(t, rates+flags).RulesOfThumb; fmt.Sprint(rules[0].PerBroker, " ", rules[0].Verdict, ", ", rules[1].Verdict) != want {
			t.Errorf("%s: %+v", flags, rules)
		}
	}
	text := clitest.Run(t, strings.Fields("plan --target 5MB --broker-count 1 --profile near-realtime"+rates)...).Stdout
	for _, want := range []string{"5 partitions for 5 MB/s with 0% headroom", "Rules of thumb", "acks=1", "can lose data", "cannot be created"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func savedSweep(t *testing.T, change func(*sweep.Report)) string {
	report := sweep.Report{Version: sweep.Version, Kind: sweep.Kind, Complete: true, ReplicationFactor: 1, Acks: "all"}
	add := func(mode sweep.Mode, partitions int, codec string, slowest float64) {
		c := sweep.Case{Mode: mode, Writing: sweep.Writing{Partitions: partitions, Codec: codec}}
		report.Results = append(report.Results, sweep.Result{Case: c, BytesPerSecond: sweep.Spread{Min: slowest, Mean: 1.1 * slowest, Max: 1.2 * slowest}})
	}
	add(sweep.Produce, 2, "none", 20e6)
	add(sweep.Produce, 2, "lz4", 40e6)
	add(sweep.Produce, 8, "lz4", 400e6)
	add(sweep.Consume, 2, "none", 900e6)
	add(sweep.Consume, 2, "lz4", 100e6)
	add(sweep.Both, 2, "none", 10e6)
	change(&report)
	data, err := json.Marshal(report)
	if err != nil {
		t.Fatal(err)
	}
	return tempFile(t, "bench.json", string(data))
}

func TestMeasuredRatesAreTheSlowestRepeatOfTheBestSettingsOnTheFewestPartitions(t *testing.T) {
	whole := "--target 100MB --measured " + savedSweep(t, func(*sweep.Report) {})
	if answer := planOf(t, whole+" --profile durable"); answer.Producer.Rate != 20e6 || answer.Consumer.Rate != 50e6 || answer.Partitions != 7 ||
		!strings.Contains(answer.Consumer.Settings, "lz4") || !strings.Contains(strings.Join(answer.Notes, ""), "less durable") {
		t.Errorf("%+v", answer)
	}
	if answer := planOf(t, whole+" --consumer-rate 1MB"); answer.Partitions != 130 || answer.Consumer.Source != "given" {
		t.Errorf("%+v", answer)
	}
	if answer := planOf(t, "--target 100MB --measured "+savedSweep(t, func(r *sweep.Report) { r.Results = r.Results[5:] })); answer.Partitions != 26 {
		t.Errorf("from both at once: %+v", answer)
	}
}

func TestThePlanNamesEachMistake(t *testing.T) {
	const rates = " --producer-rate 10MB --consumer-rate 20MB"
	measured := func(change func(*sweep.Report)) string { return "--target 1MB --measured " + savedSweep(t, change) }
	for flags, says := range map[string]string{
		rates:                                                 "give --target",
		"--target 0" + rates:                                  "more than 0",
		"--target 100Mb" + rates:                              "bits",
		"--target 1MB --headroom 30" + rates:                  "write 30%",
		"--target 1MB --headroom=-0.1" + rates:                "not a share",
		"--target 1MB --producer-rate 10MB":                   "give --consumer-rate",
		"--target 1GB --producer-rate 10 --consumer-rate 1MB": "without a unit",
		"--target 1MB --profile durable --replication-factor 2" + rates:         "below the 3",
		"--target 1MB --measured " + tempFile(t, "a", `{"version": 1}`):         "not a report from polltune-bench",
		"--target 1MB --measured " + tempFile(t, "b", "mode,partitions"):        "--output json",
		measured(func(r *sweep.Report) { r.Version++ }):                         "newer",
		measured(func(r *sweep.Report) { r.RateLimit = 1e6 }):                   "--rate",
		measured(func(r *sweep.Report) { r.Results = r.Results[:2] }):           "give --consumer-rate",
		measured(func(r *sweep.Report) { r.Results[0].Writing.Partitions = 0 }): "no partitions",
	} {
		if result := clitest.Run(t, strings.Fields("plan "+flags)...); result.Code == 0 || result.Stdout != "" || !strings.Contains(result.Stderr, says) {
			t.Errorf("%s: %+v", flags, result)
		}
	}
}
