package jvm

import (
	"os"
	"runtime"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/polltune/polltune/test/must"
)

func TestACompilerThreadsCPUIsNotTheApplications(t *testing.T) {
	const used = 0.05
	spent, release := make(chan error), make(chan struct{})
	defer close(release)
	go func() {
		runtime.LockOSThread() // so that the thread ends with its name
		thread := procfs.Proc{}
		err := os.WriteFile("/proc/thread-self/comm", []byte("C2 CompilerThread0"), 0)
		if err == nil {
			var process procfs.Proc
			if process, err = procfs.Self(); err == nil {
				thread, err = process.Thread(syscall.Gettid())
			}
		}
		for stat := (procfs.ProcStat{}); err == nil && stat.CPUTime() < used; {
			stat, err = thread.Stat()
		}
		spent <- err
		<-release
	}()
	must.Succeed(t, <-spent)

	var c compilers
	first := c.without(os.Getpid(), 100)
	if later, earlier := c.without(os.Getpid(), 101), c.without(os.Getpid(), 100.99); first > 100-used || later < first+0.9 || earlier != later {
		t.Errorf("100, 101 and 100.99 seconds of the process left %v, %v and %v", first, later, earlier)
	}
	if rest := new(compilers).without(0, 100); rest != 100 {
		t.Errorf("without a process id, 100 seconds left %v", rest)
	}
}
