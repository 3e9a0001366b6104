//go:build realkafka && long

package product

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/polltune/polltune/internal/output/report"
	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/clitest"
	"github.com/polltune/polltune/test/must"
	"github.com/polltune/polltune/test/testbed"
)

// usage is what one setting costs.
type usage struct {
	testbed.Stats
	cores, brokerCores float64
}

func (u usage) cpuPerRecord() float64 { return u.cores / u.RecordRate() }

// bench measures settings one after another in one process.
type bench struct {
	t       *testing.T
	cluster *testbed.Cluster
	client  model.Client
	oracle  *testbed.Oracle
	members int
	// relaunch, if set, starts a new process for each setting.
	relaunch func(testbed.Consumer) *testbed.Oracle
	// settle lets a JVM recompile for a new setting.
	settle time.Duration
}

func (b *bench) consumer(change model.Change) testbed.Consumer {
	names := model.Java
	if b.client == model.Librdkafka {
		names = b.client
	}
	return testbed.Consumer{Group: string(b.client), Topics: []string{"orders"}, Members: b.members, Properties: propertiesFor(names, change)}
}

func (b *bench) measure(change model.Change) usage {
	const window = 8 * time.Second
	if b.relaunch != nil {
		b.oracle.Close()
		b.oracle.Kill()
		b.oracle = b.relaunch(b.consumer(change))
	} else {
		b.oracle.Consume(b.consumer(change))
	}
	time.Sleep(b.settle)
	broker := b.cluster.Brokers[0]
	cpu, brokerCPU := b.oracle.CPU(), broker.CPU()
	stats := b.oracle.Measure(window)
	used := usage{stats, (b.oracle.CPU() - cpu).Seconds() / stats.Window.Seconds(), (broker.CPU() - brokerCPU).Seconds() / stats.Window.Seconds()}
	if stats.CPU > 0 {
		used.cores = stats.Cores()
	}
	b.t.Logf("| %s | %s | %.0f | %.1f%% | %.1f%% | %s |", b.client, report.Change(change), used.FetchRate(), 100*used.cores, 100*used.brokerCores, used.AgeP99.Round(time.Millisecond))
	return used
}

func (b *bench) advise(flags ...string) *model.GroupReport {
	return &clitest.Advise(b.t, append(flags, "--brokers", b.cluster.Bootstrap(), "--group", string(b.client), "--client", string(b.client), "--pid", strconv.Itoa(b.oracle.PID()))...).Groups[0]
}

func (u usage) saves(defaults usage) float64 {
	return 100 * (1 - u.cpuPerRecord()/defaults.cpuPerRecord())
}

// compare measures the defaults before and after the advice, and checks the saving against the predicted range.
func (b *bench) compare() (defaults, advised usage) {
	first := b.measure(nil)
	group := b.advise()
	saves := group.Saves()
	if saves == nil {
		b.t.Fatalf("%s got no advice: %+v", b.client, group)
	}
	advised, defaults = b.measure(group.Set), b.measure(nil)
	// With both cores full, the defaults' CPU drifts by a quarter within seconds. It is measured before, during and after the advice.
	during := group.Observed.Cores.Value
	least, most := min(first.cores, during, defaults.cores)-advised.cores, max(first.cores, during, defaults.cores)-advised.cores
	b.t.Logf("%s: %.3f, %.3f and %.3f cores at the defaults", b.client, first.cores, during, defaults.cores)
	defaults.cores, defaults.brokerCores = (first.cores+defaults.cores)/2, (first.brokerCores+defaults.brokerCores)/2
	fewer := (first.FetchRate()+defaults.FetchRate())/2 - advised.FetchRate()
	saved, brokerSaved := defaults.cores-advised.cores, defaults.brokerCores-advised.brokerCores
	b.t.Logf("%s: CPU per record falls %.0f%%; %.3f cores saved (predicted %.3f to %.3f), %.0f µs a fetch; broker %.3f (%.3f to %.3f), %.0f µs a fetch",
		b.client, advised.saves(defaults), saved, saves.Cores.Low, saves.Cores.High, 1e6*saved/fewer,
		brokerSaved, saves.BrokerCores.Low, saves.BrokerCores.High, 1e6*brokerSaved/fewer)
	if most < saves.Cores.Low || least > saves.Cores.High {
		b.t.Errorf("%s: the saving of %.3f to %.3f cores is outside the predicted range", b.client, least, most)
	}
	return defaults, advised
}

// TestSavings measures what advice saves at 8,000 unbatched 400-byte records a second.
func TestSavings(t *testing.T) {
	cluster := testbed.Start(t, testbed.Options{FullSpeed: true})
	cluster.CreateTopic("orders", 6, nil)
	busy := cluster.Produce(traffic.Config{Topic: "orders", Rate: 8000, Seed: 1})
	start := func(t *testing.T, client model.Client, launch func(testbed.Consumer) *testbed.Oracle, warmUp time.Duration) *bench {
		b := &bench{t: t, cluster: cluster, client: client, settle: time.Second + warmUp/15}
		if client == model.Spring {
			b.members = 6
		}
		b.oracle = launch(b.consumer(nil))
		t.Cleanup(func() { b.oracle.Kill() })
		time.Sleep(warmUp)
		return b
	}
	const compileTime = 90 * time.Second
	t.Run("java", func(t *testing.T) {
		b := start(t, model.Java, func(c testbed.Consumer) *testbed.Oracle { return cluster.Java(c, testbed.Launch{}) }, compileTime)
		brief := b.advise("--latency-budget", "25ms").Set
		guess, within25 := b.measure(model.Change{model.FetchMinBytes: 1024}), b.measure(brief)
		defaults, advised := b.compare()
		t.Logf("a minimum of 1024 saves %.0f%%, and the advice for a budget of 25 ms %.0f%%", guess.saves(defaults), within25.saves(defaults))
		if advised.saves(defaults) < 90 || advised.AgeP99-defaults.AgeP99 > 100*time.Millisecond || within25.AgeP99-defaults.AgeP99 > 25*time.Millisecond {
			t.Error("the targets are 90% of the CPU saved, within the budget")
		}
	})
	t.Run("spring", func(t *testing.T) {
		b := start(t, model.Spring, func(c testbed.Consumer) *testbed.Oracle { return cluster.Spring(c, testbed.Launch{}).Oracle }, compileTime)
		defaults, advised := b.compare()
		// No pair within the budget makes fewer fetches than a minimum that never fills, with all of the wait.
		best := b.measure(model.Change{model.FetchMinBytes: 1 << 20, model.FetchMaxWait: 95})
		t.Logf("with six members the advice saves %.1f%%, and the best pair %.1f%%", advised.saves(defaults), best.saves(defaults))
		if advised.saves(defaults) < best.saves(defaults)-3 {
			t.Error("the target is 3 points")
		}
	})
	t.Run("librdkafka", func(t *testing.T) {
		start(t, model.Librdkafka, func(c testbed.Consumer) *testbed.Oracle { return cluster.Librdkafka(c, testbed.Launch{}) }, 0).compare()
	})
	for _, client := range []model.Client{model.FranzGo, model.Sarama, model.KafkaPython} {
		t.Run(string(client), func(t *testing.T) {
			var command []string
			if client == model.KafkaPython {
				// It cannot keep up with 8,000 a second, so its fetches are full and there is nothing to advise.
				must.Succeed(t, busy.Stop())
				cluster.Produce(traffic.Config{Topic: "orders", Rate: 1000, Seed: 2})
				command = testbed.KafkaPython(t)
			} else {
				command = testbed.GoClient(t, string(client))
			}
			launch := func(c testbed.Consumer) *testbed.Oracle { return cluster.StartOracle(c, command...) }
			b := start(t, client, launch, 0)
			b.relaunch = launch
			b.compare()
		})
	}
}

// TestDrain times a backlog with the defaults and with the least and the most that is ever advised.
func TestDrain(t *testing.T) {
	const backlog = 1_500_000
	settings := []model.Change{nil, {model.FetchMinBytes: 8 << 10, model.FetchMaxWait: 40}, {model.FetchMinBytes: 1 << 20, model.FetchMaxWait: 150}}
	for _, brokers := range []int{1, 3} {
		t.Run(fmt.Sprint(brokers, " brokers"), func(t *testing.T) {
			cluster := testbed.Start(t, testbed.Options{Brokers: brokers})
			createCaseTopic(t, cluster, "backlog", 1)
			cluster.Fill(traffic.Config{Topic: "backlog"}, backlog)
			idle := testbed.Consumer{Group: "idle", Topics: []string{"backlog"}}
			for client, oracle := range map[model.Client]*testbed.Oracle{model.Java: cluster.Java(idle, testbed.Launch{}), model.Librdkafka: cluster.Librdkafka(idle, testbed.Launch{})} {
				rates := make([][]float64, len(settings))
				for round := range 5 {
					for i, change := range settings {
						oracle.Consume(testbed.Consumer{
							Group: fmt.Sprint(client, round, i), Topics: idle.Topics,
							Properties: propertiesFor(client, change).With(testbed.Properties{"auto.offset.reset": "earliest"}),
						})
						// Half of the backlog, since reading starts a little before the mark.
						var drained testbed.Stats
						for ; drained.Records < backlog/2; time.Sleep(5 * time.Millisecond) {
							drained = oracle.Read()
						}
						rates[i] = append(rates[i], drained.RecordRate())
					}
				}
				oracle.Close()
				for i, change := range settings {
					slices.Sort(rates[i])
					t.Logf("| %d | %s | %s | %.0f | %.0f to %.0f |", brokers, client, report.Change(change), rates[i][2], rates[i][0], rates[i][4])
					if rates[i][4] < 0.9*rates[0][2] {
						t.Errorf("%s drains more slowly with %v", client, change)
					}
				}
			}
		})
	}
}
