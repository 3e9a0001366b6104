//go:build unix

package testbed

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/polltune/polltune/test/must"
)

// Properties are Kafka settings by name.
type Properties map[string]string

// With returns a copy in which the others' settings win.
func (p Properties) With(others ...Properties) Properties {
	merged := Properties{}
	maps.Copy(merged, p)
	for _, other := range others {
		maps.Copy(merged, other)
	}
	return merged
}

// String returns one name=value line for each setting, unescaped.
func (p Properties) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(p)) {
		fmt.Fprintf(&text, "%s=%s\n", name, p[name])
	}
	return text.String()
}

// The listeners that Options can turn on by itself.
const (
	Plaintext = "PLAINTEXT"
	TLS       = "SSL"
	Watched   = "WATCHED"
)

// Listener is a further listener on every broker.
type Listener struct {
	// Name is in capitals.
	Name string
	// Protocol is PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL.
	Protocol string
	// Host is 127.0.0.1 if empty.
	Host string
	// Advertise, if set, gets the listener's address and returns the one to tell clients, such as a proxy's.
	Advertise func(address string) string
}

// Options describe a cluster. The zero value is one plaintext broker.
type Options struct {
	// Brokers is their number. Their ids start at 1. Broker 1 is also the only controller unless there
	// are three or more, which form a quorum that survives the loss of any one.
	Brokers int
	// Properties apply to every broker, and PerBroker to the one with that id.
	Properties Properties
	PerBroker  map[int]Properties
	// TLS adds the listener TLS; see Cluster.Certificates.
	TLS bool
	// Watch adds the listener Watched; see Cluster.Watcher.
	Watch     bool
	Listeners []Listener
	// FormatArgs go to Kafka's storage tool, such as --add-scram.
	FormatArgs []string
	// FullSpeed keeps the JVM's usual compiler and collector, for measurements of the broker's CPU.
	FullSpeed bool
}

// Cluster is a set of running brokers. It ends with the test.
type Cluster struct {
	Brokers []*Broker
	// Admin talks to the plaintext listener, with the client id "testbed".
	Admin *kadm.Client
	// Certificates is set if any listener uses TLS.
	Certificates *Certificates
	// Watcher is set by Options.Watch. It sees the clients of Listener(Watched).
	Watcher *Watcher

	t       testing.TB
	options Options
}

// Start runs a cluster and returns once every broker serves.
func Start(t testing.TB, options Options) *Cluster {
	t.Helper()
	c := &Cluster{t: t, options: options}
	listeners := append([]Listener{{Name: Plaintext, Protocol: "PLAINTEXT"}, {Name: controller, Protocol: "PLAINTEXT"}}, options.Listeners...)
	if options.TLS {
		listeners = append(listeners, Listener{Name: TLS, Protocol: "SSL"})
	}
	if options.Watch {
		c.Watcher = NewWatcher(t)
		listeners = append(listeners, Listener{Name: Watched, Protocol: "PLAINTEXT", Advertise: c.Watcher.Proxy})
	}
	if slices.ContainsFunc(listeners, func(l Listener) bool { return strings.HasSuffix(l.Protocol, "SSL") }) {
		c.Certificates = NewCertificates(t)
	}
	for id := 1; id <= max(1, options.Brokers); id++ {
		c.Brokers = append(c.Brokers, newBroker(c, id, listeners))
	}
	c.Admin = kadm.NewClient(c.Client())
	for _, broker := range c.Brokers {
		broker.format()
		broker.launch()
	}
	for _, broker := range c.Brokers {
		broker.await(len(c.Brokers))
	}
	return c
}

// Addrs returns each broker's plaintext host:port.
func (c *Cluster) Addrs() []string { return c.Listener(Plaintext) }

// Bootstrap returns Addrs with commas between.
func (c *Cluster) Bootstrap() string { return strings.Join(c.Addrs(), ",") }

// Listener returns the host:port that each broker advertises for the named listener.
func (c *Cluster) Listener(name string) []string {
	var addresses []string
	for _, broker := range c.Brokers {
		addresses = append(addresses, broker.Addr(name))
	}
	return addresses
}

// Client returns a franz-go client that is closed with the test.
func (c *Cluster) Client(options ...kgo.Opt) *kgo.Client {
	c.t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(c.Addrs()...), kgo.ClientID("testbed")}, options...)...)
	must.Succeed(c.t, err)
	c.t.Cleanup(client.Close)
	return client
}

// CreateTopic creates a topic with a replica on each broker, up to three. Configs may be nil.
func (c *Cluster) CreateTopic(name string, partitions int, configs Properties) {
	c.t.Helper()
	c.CreateTopics([]string{name}, partitions, configs)
}

// CreateTopics is CreateTopic for many. It returns once every partition's leader answers.
func (c *Cluster) CreateTopics(names []string, partitions int, configs Properties) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), waitLimit)
	defer cancel()
	pointers := map[string]*string{}
	for name, value := range configs {
		pointers[name] = &value
	}
	// The controller refuses more than 10,000 records at once.
	for chunk := range slices.Chunk(names, max(1, 2000/partitions)) {
		created, err := c.Admin.CreateTopics(ctx, int32(partitions), -1, pointers, chunk...)
		must.Succeed(c.t, err)
		must.Succeed(c.t, created.Error())
	}
	Eventually(c.t, "leaders for the new topics", func() bool {
		// A new client, because one that has seen a topic missing remembers that for seconds.
		client := c.Client()
		defer client.Close()
		ends, err := kadm.NewClient(client).ListEndOffsets(ctx, names...)
		return err == nil && ends.Error() == nil && len(ends) == len(names)
	})
}

// Tool runs one of Kafka's own tools against the cluster and returns its standard output.
func (c *Cluster) Tool(class string, args ...string) string {
	c.t.Helper()
	return Run(c.t, "", append(java(ClassPath(c.t), class, "--bootstrap-server", c.Bootstrap()), args...)...)
}

// ConsumerGroups runs kafka-consumer-groups.
func (c *Cluster) ConsumerGroups(args ...string) string {
	c.t.Helper()
	return c.Tool("org.apache.kafka.tools.consumer.group.ConsumerGroupCommand", args...)
}
