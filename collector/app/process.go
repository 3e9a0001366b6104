package app

import (
	"time"

	"github.com/polltune/polltune/model"
)

// process holds the ways in which exporters give the process's CPU.
type process struct {
	seconds, nanoseconds model.Maybe[float64]
	// usage is the share of all cores used since anyone last scraped; older Micrometer has nothing better.
	usage, cores model.Maybe[float64]
}

func (p *process) field(name []byte) *model.Maybe[float64] {
	switch string(name) {
	case "process_cpu_seconds_total":
		return &p.seconds
	case "process_cpu_time_ns_total":
		return &p.nanoseconds
	case "process_cpu_usage":
		return &p.usage
	case "system_cpu_count":
		return &p.cores
	}
	return nil
}

// cpuClock gives the process's CPU seconds, adding up its usage where there is no counter.
type cpuClock struct {
	last  time.Time
	total float64
}

func (c *cpuClock) read(now time.Time, p process) model.Maybe[float64] {
	switch {
	case p.seconds.Known:
		return p.seconds
	case p.nanoseconds.Known:
		return model.Some(p.nanoseconds.Value / 1e9)
	case !p.usage.Known || !p.cores.Known:
		return model.Maybe[float64]{}
	}
	if !c.last.IsZero() {
		c.total += p.usage.Value * p.cores.Value * now.Sub(c.last).Seconds()
	}
	c.last = now
	return model.Some(c.total)
}
