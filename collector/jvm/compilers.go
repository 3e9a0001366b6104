package jvm

import (
	"strings"

	"github.com/prometheus/procfs"
)

// compilers takes the JIT compiler out of a JVM's CPU. An attach makes it compile the
// application's hot code again, which can take most of a core for ten seconds and more.
type compilers struct {
	// threads holds the seconds that each compiler thread had used; they come and go. Other threads are not read twice.
	threads map[int]float64
	others  map[int]bool
	seconds float64
	// rest never falls, though the two clocks are not read at one instant.
	rest float64
}

// without takes the CPU seconds of the whole process. Where its threads cannot be read, it takes nothing off.
func (c *compilers) without(pid int, process float64) float64 {
	all, _ := procfs.AllThreads(pid)
	threads, others := map[int]float64{}, map[int]bool{}
	for _, thread := range all {
		if !c.others[thread.PID] {
			// The kernel keeps 15 bytes of "C2 CompilerThread0".
			if stat, err := thread.Stat(); err == nil && strings.HasSuffix(stat.Comm, " CompilerThre") {
				threads[thread.PID] = stat.CPUTime()
				c.seconds += stat.CPUTime() - c.threads[thread.PID]
				continue
			}
		}
		others[thread.PID] = true
	}
	c.threads, c.others, c.rest = threads, others, max(c.rest, process-c.seconds)
	return c.rest
}
