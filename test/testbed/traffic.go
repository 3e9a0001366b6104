//go:build unix

package testbed

import (
	"github.com/polltune/polltune/internal/traffic"

	"github.com/polltune/polltune/test/must"
)

// Produce starts traffic that ends with the test. Unless config names brokers, it uses Addrs.
func (c *Cluster) Produce(config traffic.Config) *traffic.Generator {
	c.t.Helper()
	generator, err := traffic.Start(c.t.Context(), c.withBrokers(config))
	must.Succeed(c.t, err)
	// A test that cares whether every record arrived calls Stop itself; others may have killed the broker.
	c.t.Cleanup(func() { _ = generator.Stop() })
	return generator
}

// Fill writes a backlog of that many records as fast as it can.
func (c *Cluster) Fill(config traffic.Config, records int) {
	c.t.Helper()
	must.Succeed(c.t, traffic.Fill(c.t.Context(), c.withBrokers(config), records))
}

func (c *Cluster) withBrokers(config traffic.Config) traffic.Config {
	if config.Brokers == nil {
		config.Brokers = c.Addrs()
	}
	return config
}
