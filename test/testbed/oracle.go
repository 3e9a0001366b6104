//go:build unix

package testbed

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/polltune/polltune/test/must"
)

// Consumer describes the consumers that an Oracle runs.
type Consumer struct {
	Group  string
	Topics []string
	// Members is the number of consumers, each on its own thread; 1 if zero.
	Members int
	// Properties go to the client under its own names. Unless they say otherwise, it uses the
	// plaintext listener and its own defaults, so it starts at the end of the log.
	Properties Properties
	// HandlerDelay is the time that each record takes to process, asleep.
	HandlerDelay time.Duration
	// CommitEachPoll commits after every poll that returned records, as Spring does.
	CommitEachPoll bool
	// ForwardTo, if set, is a topic to which a producer in the same process copies every record.
	ForwardTo string
	// EndOffsetsEachPoll asks for the log's end after every poll that returned records, as an application
	// that measures its own lag does. Java calls endOffsets, and librdkafka queries the watermarks.
	EndOffsetsEachPoll bool
}

// Stats are what the consumers counted themselves, summed over members, since the last Mark.
type Stats struct {
	Window time.Duration `json:"window_ns"`
	// Polls includes those that returned nothing. librdkafka hands over one record a poll.
	Polls         int64 `json:"polls"`
	NonEmptyPolls int64 `json:"non_empty_polls"`
	Records       int64 `json:"records"`
	Fetches       int64 `json:"fetches"`
	// FetchBytes are the bytes of fetch responses, before TLS. Java counts by connection,
	// so there it includes the rare metadata response.
	FetchBytes int64 `json:"fetch_bytes"`
	Commits    int64 `json:"commits"`
	// CPU is the whole process's.
	CPU time.Duration `json:"cpu_ns"`
	// A record's age runs from the send time in its payload to its handler. Quantiles are within 1%.
	AgeP50 time.Duration `json:"age_p50_ns"`
	AgeP99 time.Duration `json:"age_p99_ns"`
	AgeMax time.Duration `json:"age_max_ns"`
	// Rebalances counts the assignments that members received.
	Rebalances int64 `json:"rebalances"`
	// Assigned is the number of members that hold partitions now.
	Assigned int `json:"assigned"`
}

// FetchRate returns fetches a second.
func (s Stats) FetchRate() float64 { return float64(s.Fetches) / s.Window.Seconds() }

// RecordRate returns records a second.
func (s Stats) RecordRate() float64 { return float64(s.Records) / s.Window.Seconds() }

// BytesPerFetch returns the mean size of a fetch response.
func (s Stats) BytesPerFetch() float64 { return float64(s.FetchBytes) / float64(s.Fetches) }

// RecordsPerPoll returns the mean over polls that returned records.
func (s Stats) RecordsPerPoll() float64 { return float64(s.Records) / float64(s.NonEmptyPolls) }

// Cores returns the CPU used as a share of one core.
func (s Stats) Cores() float64 { return s.CPU.Seconds() / s.Window.Seconds() }

// Oracle is a process that runs real consumers and reports their own counts.
//
// It reads one command a line and answers each with one line of JSON, the Stats: "start" with
// tab-separated name=value settings, "stop", "mark" and "read". It exits when its input ends.
type Oracle struct {
	*Process
	cluster *Cluster
	input   io.Writer
	output  *os.File
	answers *bufio.Reader
}

// StartOracle runs a program that speaks the Oracle's protocol, and has it consume.
func (c *Cluster) StartOracle(consumer Consumer, command ...string) *Oracle {
	c.t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	input, err := cmd.StdinPipe()
	must.Succeed(c.t, err)
	output, childOutput, err := os.Pipe()
	must.Succeed(c.t, err)
	c.t.Cleanup(func() { _ = output.Close() })
	cmd.Stdout = childOutput
	o := &Oracle{Process: StartProcess(c.t, cmd), cluster: c, input: input, output: output, answers: bufio.NewReader(output)}
	must.Succeed(c.t, childOutput.Close())
	o.Consume(consumer)
	return o
}

// Consume closes the running consumers and starts these in the same, already warm, process.
// It returns once every member that can has partitions and fetching has begun, and sets the mark.
func (o *Oracle) Consume(consumer Consumer) {
	o.t.Helper()
	members := max(1, consumer.Members)
	settings := Properties{
		"bootstrap.servers": o.cluster.Bootstrap(),
		"group.id":          consumer.Group,
		"oracle.topics":     strings.Join(consumer.Topics, ","),
		"oracle.members":    strconv.Itoa(members),
		"oracle.delay.ns":   strconv.FormatInt(consumer.HandlerDelay.Nanoseconds(), 10),
		"oracle.commit":     strconv.FormatBool(consumer.CommitEachPoll),
		"oracle.forward":    consumer.ForwardTo,
	}.With(consumer.Properties)
	if consumer.EndOffsetsEachPoll {
		settings["oracle.end.offsets"] = "true"
	}
	topics, err := o.cluster.Admin.ListTopics(o.t.Context(), consumer.Topics...)
	must.Succeed(o.t, err)
	must.Succeed(o.t, topics.Error())
	widest := 0
	for _, topic := range topics {
		widest = max(widest, len(topic.Partitions))
	}
	o.Close()
	o.ask("start\t" + strings.ReplaceAll(strings.TrimSpace(settings.String()), "\n", "\t"))
	Eventually(o.t, "the members of "+consumer.Group+" to get partitions", func() bool { return o.Read().Assigned >= min(members, widest) })
	o.Mark()
	Eventually(o.t, "a fetch", func() bool { return o.Read().Fetches > 0 })
	o.Mark()
}

// Close closes the consumers, which commit and leave their group. The process stays.
func (o *Oracle) Close() { o.ask("stop") }

// Mark starts a new window.
func (o *Oracle) Mark() { o.ask("mark") }

// Read returns the counts since the last Mark.
func (o *Oracle) Read() Stats { return o.ask("read") }

// Measure returns the counts of the next while.
func (o *Oracle) Measure(window time.Duration) Stats {
	o.Mark()
	time.Sleep(window)
	return o.Read()
}

func (o *Oracle) ask(command string) Stats {
	_, err := fmt.Fprintln(o.input, command)
	must.Succeed(o.t, err)
	must.Succeed(o.t, o.output.SetReadDeadline(time.Now().Add(waitLimit)))
	for {
		line, err := o.answers.ReadBytes('\n')
		if err != nil {
			o.t.Fatalf("the oracle did not answer %.5s: %v", command, err)
		}
		var stats Stats
		if json.Unmarshal(line, &stats) == nil { // a Java agent may print lines of its own
			return stats
		}
	}
}
