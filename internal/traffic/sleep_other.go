//go:build !linux

package traffic

import "time"

func sleep(d time.Duration) { time.Sleep(d) }
