// Package jvm reads polltune's Java agent, and loads it into a running JVM when asked to.
//
// The source holds one connection to the agent. An agent that was attached takes
// its probes out when its last connection closes, so they cannot outlive polltune.
package jvm

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/polltune/polltune/collector"
	"github.com/polltune/polltune/collector/app"
	"github.com/polltune/polltune/model"
)

// ErrNoAgent says that no agent runs, and none was to be loaded.
var ErrNoAgent = errors.New("no JVM here runs polltune's agent: give --pid and --attach, or start the JVM with the -javaagent that `polltune agent` writes")

// Source reads the agent of one JVM. It is not safe for concurrent use.
type Source struct {
	pid    int
	jar    []byte
	agent  *connection
	reader app.HookReader
	// refusal is kept once the JVM has been asked in vain, since each further signal would make it print its threads.
	refusal    error
	attachable bool
}

// New does no I/O. A pid of 0 stands for whichever JVM here runs the agent and uses the
// cluster. With a jar, the source loads it into that process if it has no agent yet.
func New(pid int, jar []byte) *Source { return &Source{pid: pid, jar: jar} }

// Attachable reports whether the last collection found a HotSpot JVM with no agent, and was not to load one.
func (s *Source) Attachable() bool { return s.attachable }

// RestartWindow makes the next observations count from the last reading.
func (s *Source) RestartWindow() { s.reader.RestartWindow() }

// Close lets go of the agent.
func (s *Source) Close() {
	if s.agent != nil {
		s.agent.Close()
		s.agent = nil
	}
}

// Collect returns an observation for each group that the JVM consumes in, sorted by name.
func (s *Source) Collect(ctx context.Context, now time.Time, request collector.Request) ([]model.Observation, error) {
	began, fresh := time.Now(), s.agent == nil
	if fresh {
		var err error
		if s.agent, err = s.connect(ctx, request); err != nil {
			return nil, err
		}
	}
	found, err := s.read(ctx, now.Add(time.Since(began)))
	// An agent that was just loaded learns of each consumer at its next poll. Waiting
	// for the list to settle gives a short look a first reading to count from.
	for known := -1; fresh && s.agent.loaded && err == nil && (known <= 0 || consumers(found) != known) && pause(ctx, began); {
		known, s.reader = consumers(found), app.HookReader{}
		found, err = s.read(ctx, now.Add(time.Since(began)))
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("read the agent: %w", err)
	}
	if !s.agent.identified {
		// It may serve another cluster, whose groups can have the same names.
		found = slices.DeleteFunc(found, func(o model.Observation) bool {
			return request.GroupOf == nil || !slices.ContainsFunc(o.ClientIDs, func(id string) bool { return o.Group != "" && request.GroupOf(id) == o.Group })
		})
	}
	if len(found) == 0 {
		return nil, errors.New("the agent runs, but has seen no consumer of this cluster poll: none has started, or each is still working on a poll from before the agent was loaded")
	}
	return found, nil
}

func consumers(found []model.Observation) (count int) {
	for i := range found {
		count += found[i].Members.Value
	}
	return count
}

// pause waits a little, and reports whether there is time for another reading.
func pause(ctx context.Context, began time.Time) bool {
	const step, longest = 150 * time.Millisecond, 1500 * time.Millisecond
	if deadline, ok := ctx.Deadline(); time.Since(began) > longest || ok && time.Until(deadline) < 3*step {
		return false
	}
	time.Sleep(step)
	return ctx.Err() == nil
}

// connection leads to an agent. For each byte that it is sent, the agent
// answers with a length of four bytes and a page in Prometheus's text format.
type connection struct {
	net.Conn
	// identified is set when the agent is known to be in the process that is meant, and loaded when this source put it there.
	identified, loaded bool
	compilers          compilers
}

func (s *Source) read(ctx context.Context, now time.Time) ([]model.Observation, error) {
	// A missed answer costs the connection and with it an attached agent, so a long pause of the JVM is waited out.
	const patience = 10 * time.Second
	agent, began := s.agent, time.Now()
	if err := agent.SetDeadline(began.Add(patience)); err != nil {
		return nil, err
	}
	defer onCancel(ctx, agent)()
	if _, err := agent.Write([]byte{'\n'}); err != nil {
		return nil, err
	}
	var length uint32
	if err := binary.Read(agent, binary.BigEndian, &length); errors.Is(err, io.EOF) {
		return nil, errors.New("the JVM closed the connection, and has probably ended")
	} else if err != nil {
		return nil, err
	}
	page := &io.LimitedReader{R: agent, N: int64(length)}
	found, err := s.reader.Read(now.Add(time.Since(began)), page, func(process float64) float64 { return agent.compilers.without(s.pid, process) })
	if err == nil && page.N > 0 {
		return nil, io.ErrUnexpectedEOF
	}
	return found, err
}

// onCancel closes the connection if polltune is told to end, but not when the collection's time runs out.
func onCancel(ctx context.Context, conn net.Conn) (stop func() bool) {
	return context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.Canceled) {
			conn.Close()
		}
	})
}
