// Package kafka opens polltune's own connections to a cluster.
package kafka

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"github.com/polltune/polltune/model"
)

// Config says how to reach a cluster.
type Config struct {
	Brokers  []string
	Security model.Security
	Log      *zap.Logger
	// Registry receives kprom's metrics for each client; nil turns them off.
	Registry prometheus.Registerer
}

// Connect returns a client whose client id is "polltune-" and the role. It does no I/O.
func Connect(config Config, role string, extra ...kgo.Opt) (*kgo.Client, error) {
	options := append(instrument(config), kgo.SeedBrokers(config.Brokers...), kgo.ClientID("polltune-"+role), kgo.DisableClientMetrics())
	client, err := kgo.NewClient(append(options, extra...)...)
	if err != nil {
		return nil, fmt.Errorf("brokers %q: %w", config.Brokers, err)
	}
	return client, nil
}
