package traffic

import (
	"time"

	"golang.org/x/sys/unix"
)

// sleep avoids Go's timers, which round up to a millisecond here and would clump fast arrivals.
func sleep(d time.Duration) {
	wait := unix.NsecToTimespec(d.Nanoseconds())
	_ = unix.Nanosleep(&wait, nil) // the caller checks the time again
}
