//go:build realkafka && linux

package socket_test

import (
	"context"
	"encoding/gob"
	"errors"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/polltune/polltune/collector/socket"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/must"
	"github.com/polltune/polltune/test/testbed"
)

const observerRole = "POLLTUNE_TEST_OBSERVER"

// collect is a Source's Collect, here or in another process.
type collect func(socket.Target) (model.Observation, error)

type answer struct {
	Reading model.Observation
	Failure string
}

func TestMain(m *testing.M) {
	if os.Getenv(observerRole) == "" {
		os.Exit(m.Run())
	}
	source, questions, answers := socket.New(0), gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	for {
		var target socket.Target
		if questions.Decode(&target) != nil {
			return
		}
		reading, err := socket.CollectOne(context.Background(), time.Now(), source, target)
		reply := answer{Reading: reading}
		if err != nil {
			reply.Failure = err.Error()
		}
		if answers.Encode(reply) != nil {
			return
		}
	}
}

// unprivileged runs a Source in a process with no capabilities and, if the test is root, as nobody.
func unprivileged(t *testing.T) (collect, *testbed.Process) {
	// Other users cannot enter the directory in which go test builds.
	dir, err := os.MkdirTemp("", "observer")
	must.Succeed(t, err)
	t.Cleanup(func() { must.Succeed(t, os.RemoveAll(dir)) })
	program := filepath.Join(dir, "observer")
	testbed.Run(t, "", "install", "-m", "755", os.Args[0], program)
	must.Succeed(t, os.Chmod(dir, 0o755))

	cmd := exec.Command(program)
	if os.Geteuid() == 0 {
		drop := []string{"--no-new-privs", "--bounding-set=-all", "--inh-caps=-all"}
		if exec.Command("setpriv", "--reuid=65534", "true").Run() == nil { // a user namespace may have only root
			drop = append(drop, "--reuid=65534", "--regid=65534", "--clear-groups")
		}
		cmd = exec.Command("setpriv", append(drop, program)...)
	}
	cmd.Env = append(os.Environ(), observerRole+"=1")
	input, err := cmd.StdinPipe()
	must.Succeed(t, err)
	output, err := cmd.StdoutPipe()
	must.Succeed(t, err)
	process := testbed.StartProcess(t, cmd)
	questions, answers := gob.NewEncoder(input), gob.NewDecoder(output)
	return func(target socket.Target) (model.Observation, error) {
		var reply answer
		must.Succeed(t, questions.Encode(target))
		must.Succeed(t, answers.Decode(&reply))
		if reply.Failure != "" {
			return reply.Reading, errors.New(reply.Failure)
		}
		return reply.Reading, nil
	}, process
}

// agrees takes two readings, and checks the second against the client's own count within 3%.
// The client is read before and after each, so that a stalled test widens the range and does not fail.
func agrees(t *testing.T, read collect, target socket.Target, client func() testbed.Stats, meanwhile func()) model.Observation {
	t.Helper()
	var early, start, end, late testbed.Stats
	var reading model.Observation
	// A starved source says that it has no figure yet, which is right. It must get one in the end.
	for try := 0; try < 4 && reading.Window == 0; try++ {
		early = client()
		_, err := read(target)
		must.Succeed(t, err)
		start = client()
		meanwhile()
		end = client()
		reading, err = read(target)
		must.Succeed(t, err)
		late = client()
	}
	if reading.Window == 0 {
		t.Fatalf("no figure: %s", reading.Caveat)
	}

	fetches, bytes := reading.Recent.Fetches.Value, reading.Recent.Bytes.Value
	least, most := float64(end.Fetches-start.Fetches), float64(late.Fetches-early.Fetches)
	own := (least + most) / 2
	ownSize := float64(end.FetchBytes-start.FetchBytes+late.FetchBytes-early.FetchBytes) / 2 / own
	seconds := reading.Window.Seconds()
	t.Logf("| %.1f | %.1f | %+.1f%% | %.0f | %.0f | %+.1f%% | %s",
		own/seconds, fetches/seconds, 100*(fetches/own-1), ownSize, bytes/fetches, 100*(bytes/fetches/ownSize-1), reading.Caveat)
	// The kernel counts a fetch as it leaves, and a client as it returns.
	slack := float64(reading.Connections.Count)
	if fetches < 0.97*least-slack || fetches > 1.03*most+slack {
		t.Errorf("%.0f fetches, and the client counted %.0f to %.0f", fetches, least, most)
	}
	if math.Abs(bytes/fetches/ownSize-1) > 0.03+(slack+most-least)/min(own, fetches) {
		t.Errorf("%.0f bytes a fetch, and the client counted %.0f", bytes/fetches, ownSize)
	}
	return reading
}

// wantOnlyFetchConnections fails if a member's coordinator connection was taken for a fetch connection.
func wantOnlyFetchConnections(t *testing.T, reading model.Observation, members int) {
	t.Helper()
	if reading.Connections.Count != members || strings.Contains(reading.Caveat, "coordinator") {
		t.Errorf("%d fetch connections, want %d (%s)", reading.Connections.Count, members, reading.Caveat)
	}
}

func wait(d time.Duration) func() { return func() { time.Sleep(d) } }

func listener(cluster *testbed.Cluster, name string) socket.Target {
	return socket.Target{Brokers: cluster.Listener(name), TLS: name == testbed.TLS}
}

func via(cluster *testbed.Cluster, name string, settings ...testbed.Properties) testbed.Properties {
	properties := testbed.Properties{"bootstrap.servers": cluster.Listener(name)[0]}
	if name == testbed.TLS {
		properties = properties.With(cluster.Certificates.JavaProperties())
	}
	return properties.With(settings...)
}

func tuned(waitName string) testbed.Properties {
	return testbed.Properties{"fetch.min.bytes": "32768", waitName: "100"}
}
