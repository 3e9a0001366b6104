package clitest

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/polltune/polltune/cmd/polltune/cli"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/must"
)

// WaitLimit ends a wait for something that will never come. No test should get near it, however slow the machine.
const WaitLimit = 2 * time.Minute

// Buffer is output that a test may read while it is being written.
type Buffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *Buffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

// Sidecar is a polltune that serves.
type Sidecar struct {
	T   testing.TB
	URL string
	Log *Buffer
}

// Start runs `polltune run`. It ends with the test, and must not end before.
func Start(t testing.TB, args ...string) *Sidecar {
	t.Helper()
	ctx, stop := context.WithCancel(context.Background())
	s := &Sidecar{T: t, Log: &Buffer{}}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		process := cli.Process{Stdin: strings.NewReader(""), Stdout: io.Discard, Stderr: s.Log, Environ: os.Environ()}
		if code := cli.Execute(ctx, process, append([]string{"run", "--web.listen-address", "127.0.0.1:0"}, args...)); code != 0 || ctx.Err() == nil {
			t.Errorf("the sidecar exited with %d:\n%s", code, s.Log)
		}
	}()
	t.Cleanup(func() {
		stop()
		<-ended
	})
	s.AwaitListening()
	return s
}

// AwaitListening takes the URL from the log.
func (s *Sidecar) AwaitListening() {
	s.T.Helper()
	address := regexp.MustCompile(`"address":"([^"]+)"`)
	s.Await("it to listen", func() bool { return address.MatchString(s.Log.String()) })
	s.URL = "http://" + address.FindStringSubmatch(s.Log.String())[1]
}

// Await shows the log if the wait fails.
func (s *Sidecar) Await(what string, done func() bool) {
	s.T.Helper()
	for deadline := time.Now().Add(WaitLimit); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) || s.T.Failed() {
			s.T.Fatalf("gave up waiting for %s; the sidecar logged:\n%s", what, s.Log)
		}
	}
}

// AwaitText waits until the text has the words.
func (s *Sidecar) AwaitText(text func() string, words string) {
	s.T.Helper()
	s.Await(words, func() bool { return strings.Contains(text(), words) })
}

// AwaitMetric waits for a line of /metrics that starts with the text.
func (s *Sidecar) AwaitMetric(start string) {
	s.T.Helper()
	s.AwaitText(func() string { return s.Get("/metrics") }, "\n"+start)
}

// AwaitGroup waits until the first group of /advice is as wanted, and returns it.
func (s *Sidecar) AwaitGroup(what string, wanted func(*model.GroupReport) bool) (group *model.GroupReport) {
	s.T.Helper()
	s.Await(what, func() bool {
		var report model.Report
		if err := json.Unmarshal([]byte(s.Get("/advice")), &report); err != nil || len(report.Groups) == 0 {
			return false
		}
		group = &report.Groups[0]
		return wanted(group)
	})
	return group
}

// AwaitFinding waits for a rule to find something in the first group, and returns the whole group.
func (s *Sidecar) AwaitFinding(rule string) *model.GroupReport {
	s.T.Helper()
	return s.AwaitGroup(rule, func(group *model.GroupReport) bool { return group.Finding(rule) != nil })
}

// Get requires the status 200, and returns the body.
func (s *Sidecar) Get(path string) string {
	s.T.Helper()
	response, err := http.Get(s.URL + path)
	must.Succeed(s.T, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		s.T.Fatalf("GET %s: %s, %v", path, response.Status, err)
	}
	return string(body)
}
