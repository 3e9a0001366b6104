package model

import "time"

// Snapshot is everything known at one moment.
type Snapshot struct {
	At time.Time
	// Cluster is nil when Kafka has not answered, or not lately.
	Cluster *Cluster
	// Consumers holds the settings of each watched group, by its name.
	Consumers    map[string]Consumer
	Observations []Observation
	// Trace is nil until the first sample.
	Trace *Trace
	// Shadowed holds the id of the member that the shadow follows, by group name.
	Shadowed map[string]string
	// Trials holds the last trial of each group, by its name.
	Trials map[string]Trial
	Health []Health
}
