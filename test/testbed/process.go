//go:build unix

package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/polltune/polltune/test/must"
)

// waitLimit bounds every wait. It is long because the machine may be loaded.
const waitLimit = 2 * time.Minute

// Process is a child that ends with the test.
type Process struct {
	t      testing.TB
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
	// dismissed says that the test ended the process itself, so its log explains no failure.
	dismissed bool
}

// StartProcess starts cmd. Output that the caller has not redirected goes to Log, whose end is
// shown if the test fails.
func StartProcess(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, log: filepath.Join(t.TempDir(), "log"), exited: make(chan struct{})}
	log, err := os.Create(p.log)
	must.Succeed(t, err)
	if cmd.Stdout == nil {
		cmd.Stdout = log
	}
	if cmd.Stderr == nil {
		cmd.Stderr = log
	}
	cmd.SysProcAttr = dieWithParent()
	must.Succeed(t, cmd.Start())
	must.Succeed(t, log.Close())
	go func() {
		_ = cmd.Wait() // most children end by a signal
		close(p.exited)
	}()
	t.Cleanup(func() {
		dismissed := p.dismissed
		p.Kill()
		if log := p.Log(); t.Failed() && !dismissed && log != "" {
			t.Logf("end of the log of %s:\n%s", filepath.Base(cmd.Path), strings.ToValidUTF8(log[max(0, len(log)-2000):], ""))
		}
	})
	return p
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log returns what the process has printed so far.
func (p *Process) Log() string {
	content, err := os.ReadFile(p.log)
	must.Succeed(p.t, err)
	return string(content)
}

// CPU returns the process's user and system time so far, in steps of 10 ms. It needs Linux.
func (p *Process) CPU() time.Duration {
	p.t.Helper()
	proc, err := procfs.NewProc(p.PID())
	must.Succeed(p.t, err)
	stat, err := proc.Stat()
	must.Succeed(p.t, err)
	return time.Duration(stat.CPUTime() * float64(time.Second))
}

// Kill ends the process at once, as a crash would.
func (p *Process) Kill() { p.end(syscall.SIGKILL) }

// Stop lets the process shut down in order, and waits for that.
func (p *Process) Stop() { p.end(syscall.SIGTERM) }

// Freeze suspends the process: its connections stay open and nothing answers.
func (p *Process) Freeze() { must.Succeed(p.t, p.cmd.Process.Signal(syscall.SIGSTOP)) }

// Thaw resumes a frozen process.
func (p *Process) Thaw() { must.Succeed(p.t, p.cmd.Process.Signal(syscall.SIGCONT)) }

// Running reports whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *Process) end(signal syscall.Signal) {
	p.dismissed = true
	_ = p.cmd.Process.Signal(signal) // fails only if it has ended
	Eventually(p.t, "the process to end", func() bool { return !p.Running() })
}

// Eventually waits until done returns true, and fails the test if that takes two minutes.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(waitLimit); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s", waitLimit, what)
		}
	}
}

// java returns a command line for a JVM that starts quickly, at the price of peak speed.
func java(classPath string, args ...string) []string {
	return append([]string{"java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", classPath}, args...)
}
