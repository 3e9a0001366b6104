// Package collector holds what the sources have in common. Each source is a package below it.
package collector

import (
	"context"
	"time"

	"github.com/polltune/polltune/model"
)

// Direct is a source that sees the application itself. It is used from one goroutine at a time.
type Direct interface {
	// Collect takes a reading. Each observation names the consumers that it covers, and
	// has a Window from the second reading on. The error names the cause and the mend.
	Collect(ctx context.Context, now time.Time, request Request) ([]model.Observation, error)
	// RestartWindow makes the next observations cover only the time since the last reading.
	RestartWindow()
	Close()
}

// Request is what the engine knows that can help a direct source. Any of it may be missing.
type Request struct {
	// Seeds are the host:port addresses that the user gave, and Brokers those in the cluster's metadata.
	Seeds, Brokers []string
	TLS            bool
	// Client is that of the only group that runs here.
	Client model.Client
	// NobodyHere is set where nothing suggests a consumer on this host, as beside a whole cluster's exporter.
	NobodyHere bool
	// GroupOf returns the group of the consumer here that has a client id, or "".
	GroupOf func(clientID string) string
}
