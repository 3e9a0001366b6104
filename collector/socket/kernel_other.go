//go:build !linux

package socket

import (
	"fmt"
	"time"
)

func openKernel() (kernel, error) { return nil, fmt.Errorf("%w: they need Linux", ErrUnavailable) }

func pause(d time.Duration) { time.Sleep(d) }
