//go:build realkafka && long

package product

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/polltune/polltune/internal/output/report"
	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/clitest"
	"github.com/polltune/polltune/test/testbed"
)

var (
	accuracySeed  = flag.Uint64("seed", 1, "seed of the accuracy cases")
	accuracyCases = flag.Int("cases", 24, "number of accuracy cases")
)

// accuracyCase is one generated traffic and group.
type accuracyCase struct {
	name, shape                    string
	traffic                        traffic.Config
	brokers, members               int
	budget                         time.Duration
	replicated, javaThree, distant bool
}

const (
	casePartitions = 9
	// slowLink is the listener that is 5 ms away.
	slowLink = "SLOW"
)

// generateCases takes the shapes, cluster sizes and clocks in turn, and draws the rest.
func generateCases(seed uint64, count int) []accuracyCase {
	random := rand.New(rand.NewPCG(seed, 0))
	between := func(low, high float64) float64 { return math.Round(low * math.Pow(high/low, random.Float64())) }
	millis := func(low, high float64) time.Duration { return time.Duration(between(low, high)) * time.Millisecond }
	var cases []accuracyCase
	for i := range count {
		c := accuracyCase{
			name: fmt.Sprintf("case%02d", i+1), brokers: 1 + 2*(i/6%2), members: 1 + 2*((i/12+i)%2),
			budget: []time.Duration{50, 100, 100, 200}[random.IntN(4)] * time.Millisecond,
			shape:  []string{"steady", "bursty", "trickle", "skewed", "batched", "compressed"}[i%6],
		}
		c.traffic = traffic.Config{Topic: c.name, Seed: random.Uint64(), Rate: between(500, 2000), Size: int(between(250, 1000))}
		switch c.shape {
		case "bursty":
			c.traffic.Burst.Period = millis(60, 250)
			c.traffic.Burst.Jitter, c.traffic.Linger = c.traffic.Burst.Period/4, 5*time.Millisecond
		case "trickle":
			c.traffic.Rate = between(40, 120)
		case "skewed":
			for partition := range casePartitions {
				c.traffic.Weights = append(c.traffic.Weights, math.Pow(0.55, float64(partition)))
			}
		case "batched":
			c.traffic.Rate, c.traffic.Linger = between(2000, 6000), millis(5, 20)
		case "compressed":
			c.traffic.Rate, c.traffic.Linger = between(2000, 6000), millis(5, 20)
			c.traffic.Codec = []string{"lz4", "zstd", "snappy"}[random.IntN(3)]
		}
		switch i % 5 {
		case 3:
			c.traffic.EventTime, c.shape = time.Duration(between(60, 3600))*time.Second, c.shape+", event time"
		case 4:
			c.traffic.ClockSkew, c.shape = time.Duration(between(30, 600)*float64(1-2*random.IntN(2)))*time.Second, c.shape+", clock skew"
		}
		switch i % 24 {
		case 0, 16, 22:
			c.traffic.Transaction, c.traffic.AbortEvery, c.shape = millis(15, 40), 10, c.shape+", transactions"
		case 6, 10, 20:
			// Three brokers share two cores with everything else.
			c.replicated, c.traffic.Rate, c.shape = true, c.traffic.Rate/2, c.shape+", 3 replicas"
		case 4, 12, 21:
			c.javaThree, c.shape = true, c.shape+", Java 3"
		case 5, 15, 18:
			c.distant, c.shape = true, c.shape+", 5 ms away"
		}
		cases = append(cases, c)
	}
	return cases
}

// accuracyRow is what one client did in one case.
type accuracyRow struct {
	accuracyCase
	client    model.Client
	oracle    *testbed.Oracle
	bootstrap string

	set                  model.Change
	advised              bool
	predicted            model.Prediction
	before, after, faded testbed.Stats
	verdictOnceApplied   model.Verdict
}

func (r *accuracyRow) consumer(change model.Change) testbed.Consumer {
	properties := propertiesFor(r.client, change).With(testbed.Properties{"bootstrap.servers": r.bootstrap})
	if r.traffic.Transaction > 0 {
		properties["isolation.level"] = "read_committed"
	}
	return testbed.Consumer{Group: r.name + "-" + string(r.client), Topics: []string{r.name}, Members: r.members, Properties: properties}
}

func (r *accuracyRow) advise(t *testing.T, flags ...string) *model.GroupReport {
	if r.traffic.Transaction > 0 {
		flags = append(flags, "--set", "isolation.level=read_committed")
	}
	return &clitest.Advise(t, append(flags, "--brokers", r.bootstrap, "--group", r.consumer(nil).Group,
		"--pid", strconv.Itoa(r.oracle.PID()), "--client", string(r.client), "--latency-budget", r.budget.String())...).Groups[0]
}

func relativeError(predicted, measured float64) float64 {
	return math.Abs(predicted-measured) / measured
}

func (r *accuracyRow) addedWait() time.Duration { return r.after.AgeP99 - r.before.AgeP99 }

func (r *accuracyRow) fadedWait() time.Duration { return r.faded.AgeP99 - r.before.AgeP99 }

func (r *accuracyRow) understated() bool {
	return r.addedWait()-model.Seconds(model.Some(r.predicted.AddedWaitP99Seconds)).Value > max(5*time.Millisecond, r.addedWait()/10)
}

// TestAccuracy compares predictions with what real clients then do on real brokers.
func TestAccuracy(t *testing.T) {
	cases := generateCases(*accuracySeed, *accuracyCases)
	var rows []*accuracyRow
	for _, brokers := range []int{3, 1} {
		t.Run(fmt.Sprint(brokers, " brokers"), func(t *testing.T) {
			wanted := slices.DeleteFunc(slices.Clone(cases), func(c accuracyCase) bool { return c.brokers != brokers })
			if len(wanted) == 0 {
				t.Skip("no case")
			}
			cluster := testbed.Start(t, testbed.Options{Brokers: brokers, Listeners: []testbed.Listener{testbed.SlowLink(t, slowLink, 5*time.Millisecond)}})
			createCaseTopic(t, cluster, "warm", int16(brokers))
			warmUp := testbed.Consumer{Group: "warm", Topics: []string{"warm"}}
			oracles := map[model.Client]*testbed.Oracle{model.Java: cluster.Java(warmUp, testbed.Launch{}), model.Librdkafka: cluster.Librdkafka(warmUp, testbed.Launch{})}
			javaThree := cluster.Java(testbed.Consumer{Group: "warm3", Topics: warmUp.Topics}, testbed.Launch{ClientVersion: "3.9.1"})
			load := cluster.Produce(traffic.Config{Topic: "warm", Rate: 2000 / float64(brokers)})
			time.Sleep(10 * time.Second * time.Duration(brokers))
			stopTraffic(t, load)
			for _, c := range wanted {
				oracles := maps.Clone(oracles)
				if c.javaThree {
					oracles[model.Java] = javaThree
				}
				t.Run(c.name, func(t *testing.T) { rows = append(rows, runCase(t, cluster, c, oracles)...) })
			}
		})
	}
	if len(rows) == 0 {
		t.Fatal("no case ran")
	}
	slices.SortStableFunc(rows, func(a, b *accuracyRow) int { return strings.Compare(a.name, b.name) })
	judgeAccuracy(t, rows)
}

func createCaseTopic(t *testing.T, cluster *testbed.Cluster, topic string, replicas int16) {
	if _, err := cluster.Admin.CreateTopic(t.Context(), casePartitions, replicas, nil, topic); err != nil {
		t.Fatal(err)
	}
	time.Sleep(time.Second)
}

func stopTraffic(t *testing.T, load *traffic.Generator) {
	if err := load.Stop(); err != nil {
		t.Fatal(err)
	}
}

// awaitProducer waits for a second in which the producer keeps up. A record's age counts from its
// send, and three busy brokers on two cores can leave the producer seconds behind.
func awaitProducer(t *testing.T, load *traffic.Generator) {
	load.TakeSlowest()
	testbed.Eventually(t, "the producer to keep up", func() bool {
		time.Sleep(time.Second)
		return load.TakeSlowest() < 150*time.Millisecond
	})
}

// runCase puts both clients through one case at once, each as a group of its own.
func runCase(t *testing.T, cluster *testbed.Cluster, c accuracyCase, oracles map[model.Client]*testbed.Oracle) []*accuracyRow {
	replicas, listener := int16(1), testbed.Plaintext
	if c.replicated {
		replicas = 3
	}
	if c.distant {
		listener = slowLink
	}
	createCaseTopic(t, cluster, c.name, replicas)
	load := cluster.Produce(c.traffic)
	defer stopTraffic(t, load)
	rows := []*accuracyRow{{accuracyCase: c, client: model.Java}, {accuracyCase: c, client: model.Librdkafka}}
	both := func(step func(*accuracyRow)) {
		var steps sync.WaitGroup
		for _, row := range rows {
			steps.Go(func() { step(row) })
		}
		steps.Wait()
	}
	// Where nothing is worth advising, a what-if is applied and checked instead.
	whatIf := model.Change{model.FetchMinBytes: 16384, model.FetchMaxWait: c.budget.Milliseconds() * 3 / 4}
	both(func(r *accuracyRow) {
		r.oracle, r.bootstrap = oracles[r.client], strings.Join(cluster.Listener(listener), ",")
		r.oracle.Consume(r.consumer(nil))
	})
	awaitProducer(t, load)
	both(func(r *accuracyRow) { r.before = r.oracle.Measure(2 * time.Second) })
	both(func(r *accuracyRow) {
		group := r.advise(t, "--try", strings.ReplaceAll(report.Change(whatIf), " ", ","))
		if len(group.Tried) == 0 {
			t.Errorf("%s %s has no prediction: %+v", r.name, r.client, group.NotAssessed)
			return
		}
		r.set, r.predicted = whatIf, group.Tried[0].Predicted
		if advice := group.Finding("fetch/small"); advice != nil && len(advice.Set) > 0 {
			r.set, r.predicted, r.advised = group.Set, *advice.Predicted, true
		} else if len(group.Advice) > 0 {
			t.Logf("%s %s: %s", r.name, r.client, group.Advice[0].Summary)
		}
	})
	both(func(r *accuracyRow) { r.oracle.Consume(r.consumer(r.set)) })
	awaitProducer(t, load)
	both(func(r *accuracyRow) {
		// One pause of the broker or the producer is enough to move the p99 of a short window.
		if r.after = r.oracle.Measure(6 * time.Second); r.understated() {
			t.Logf("%s %s: the added wait was %s, so it is measured once more", r.name, r.client, r.addedWait())
			r.after = r.oracle.Measure(6 * time.Second)
		}
	})
	both(func(r *accuracyRow) {
		if r.advised {
			r.verdictOnceApplied = r.advise(t, append(clitest.SetFlags(r.set), "--for", "2s")...).Verdict
		}
	})
	load.SetRate(c.traffic.Rate / 100)
	both(func(r *accuracyRow) {
		// The p99 of so few records is the slowest of them.
		if r.faded = r.oracle.Measure(3 * time.Second); r.advised && r.fadedWait() > r.budget {
			t.Logf("%s %s: with little traffic the added wait was %s, so it is measured once more", r.name, r.client, r.fadedWait())
			r.faded = r.oracle.Measure(3 * time.Second)
		}
		r.oracle.Close()
		t.Logf("%s %s: %.1f fetches a second, against %.1f predicted", r.name, r.client, r.after.FetchRate(), r.predicted.FetchesPerSecond)
	})
	return rows
}

func judgeAccuracy(t *testing.T, rows []*accuracyRow) {
	table := "\n| case | traffic | records/s | brokers | members | budget | client | minimum, wait | fetches/s before | predicted | measured | records/poll predicted | measured | added p99 predicted | measured | at 1/100 |\n|" + strings.Repeat("---|", 16) + "\n"
	var fetchErrors, pollErrors []float64
	var understated time.Duration
	for _, r := range rows {
		label := r.name + " " + string(r.client)
		fetchErrors = append(fetchErrors, relativeError(r.predicted.FetchesPerSecond, r.after.FetchRate()))
		perPoll := "- | -"
		if r.predicted.RecordsPerPoll > 0 {
			pollErrors = append(pollErrors, relativeError(r.predicted.RecordsPerPoll, r.after.RecordsPerPoll()))
			perPoll = fmt.Sprintf("%.1f | %.1f", r.predicted.RecordsPerPoll, r.after.RecordsPerPoll())
		}
		predictedWait := model.Seconds(model.Some(r.predicted.AddedWaitP99Seconds)).Value
		understated = max(understated, r.addedWait()-predictedWait)
		if r.understated() {
			t.Errorf("%s: the added wait was understated by %s", label, r.addedWait()-predictedWait)
		}
		if r.advised && max(r.addedWait(), r.fadedWait()) > r.budget {
			t.Errorf("%s: the budget of %s was broken: %s, then %s", label, r.budget, r.addedWait(), r.fadedWait())
		}
		if r.advised && r.verdictOnceApplied != model.VerdictNoChange {
			t.Errorf("%s: once applied, the verdict is %q", label, r.verdictOnceApplied)
		}
		if r.advised && r.after.FetchRate() > r.before.FetchRate() {
			t.Errorf("%s: the advice added requests", label)
		}
		setting := fmt.Sprintf("%d KiB, %d ms", r.set[model.FetchMinBytes]>>10, r.set[model.FetchMaxWait])
		if !r.advised {
			setting = "(" + setting + ")"
		}
		table += fmt.Sprintf("| %s | %s | %.0f | %d | %d | %d | %s | %s | %.0f | %.1f | %.1f | %s | %d | %d | %d |\n",
			r.name[len("case"):], r.shape, r.traffic.Rate, r.brokers, r.members, r.budget.Milliseconds(), r.client, setting,
			r.before.FetchRate(), r.predicted.FetchesPerSecond, r.after.FetchRate(), perPoll,
			predictedWait.Milliseconds(), r.addedWait().Milliseconds(), max(0, r.fadedWait().Milliseconds()))
	}
	slices.Sort(fetchErrors)
	median, worst, worstPoll := fetchErrors[len(fetchErrors)/2], slices.Max(fetchErrors), slices.Max(pollErrors)
	t.Logf("seed %d%s\nfetch rate: median error %.1f%%, worst %.1f%%; records per poll: worst %.1f%%; added p99 understated by at most %s",
		*accuracySeed, table, 100*median, 100*worst, 100*worstPoll, understated)
	if median > 0.03 || worst > 0.10 || worstPoll > 0.15 {
		t.Error("the targets are 3% in the median and 10% at worst for the fetch rate, and 15% for records per poll")
	}
}
