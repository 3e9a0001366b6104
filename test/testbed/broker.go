//go:build unix

package testbed

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/polltune/polltune/test/must"
)

const (
	controller = "CONTROLLER"
	clusterID  = "cG9sbHR1bmUtdGVzdGJlZA"
	quorum     = 3
)

// Broker is one of Apache Kafka's brokers. Kill, Stop, Freeze, Thaw, PID and CPU come from its Process.
type Broker struct {
	*Process
	ID int

	cluster    *Cluster
	dir        string
	listeners  []Listener
	bound      map[string]string
	advertised map[string]string
}

func newBroker(c *Cluster, id int, listeners []Listener) *Broker {
	b := &Broker{ID: id, cluster: c, dir: c.t.TempDir(), listeners: listeners, bound: map[string]string{}, advertised: map[string]string{}}
	for _, listener := range listeners {
		address := FreeAddr(c.t, cmp.Or(listener.Host, "127.0.0.1"))
		b.bound[listener.Name] = address
		if listener.Advertise != nil {
			address = listener.Advertise(address)
		}
		b.advertised[listener.Name] = address
	}
	return b
}

// FreeAddr returns a host:port on which nothing listens. The port is below the range that the
// kernel hands out, so no outgoing connection takes it before a slow JVM does.
func FreeAddr(t testing.TB, host string) string {
	t.Helper()
	var failure error
	for range 100 {
		address := net.JoinHostPort(host, strconv.Itoa(10000+rand.IntN(22000)))
		listener, err := net.Listen("tcp", address)
		if err == nil {
			must.Succeed(t, listener.Close())
			return address
		}
		failure = err
	}
	t.Fatal(failure)
	return ""
}

// Addr returns the host:port that the broker advertises for the named listener.
func (b *Broker) Addr(listener string) string { return b.advertised[listener] }

// Restart starts the broker again on the same ports and data, killing it first if it runs.
func (b *Broker) Restart() {
	b.Kill()
	b.launch()
	b.await(1)
}

func (b *Broker) properties() Properties {
	c := b.cluster
	controllers := c.Brokers[:1]
	if len(c.Brokers) >= quorum {
		controllers = c.Brokers[:quorum]
	}
	var voters, bound, advertised, protocols []string
	for _, voter := range controllers {
		voters = append(voters, fmt.Sprintf("%d@%s", voter.ID, voter.bound[controller]))
	}
	roles := "broker"
	if slices.Contains(controllers, b) {
		roles += ",controller"
	}
	for _, listener := range b.listeners {
		protocols = append(protocols, listener.Name+":"+listener.Protocol)
		if listener.Name != controller || roles != "broker" {
			bound = append(bound, listener.Name+"://"+b.bound[listener.Name])
			advertised = append(advertised, listener.Name+"://"+b.advertised[listener.Name])
		}
	}
	replicas := strconv.Itoa(min(quorum, len(c.Brokers)))
	properties := Properties{
		"node.id":                        strconv.Itoa(b.ID),
		"process.roles":                  roles,
		"controller.quorum.voters":       strings.Join(voters, ","),
		"controller.listener.names":      controller,
		"inter.broker.listener.name":     Plaintext,
		"listeners":                      strings.Join(bound, ","),
		"advertised.listeners":           strings.Join(advertised, ","),
		"listener.security.protocol.map": strings.Join(protocols, ","),
		"log.dirs":                       filepath.Join(b.dir, "data"),

		"default.replication.factor":                       replicas,
		"offsets.topic.replication.factor":                 replicas,
		"transaction.state.log.replication.factor":         replicas,
		"share.coordinator.state.topic.replication.factor": replicas,
		"transaction.state.log.min.isr":                    "1",
		"share.coordinator.state.topic.min.isr":            "1",

		// The rest make start-up, joining and failover quick, and thousands of partitions cheap.
		"offsets.topic.num.partitions":             "4",
		"transaction.state.log.num.partitions":     "2",
		"group.initial.rebalance.delay.ms":         "0",
		"group.consumer.heartbeat.interval.ms":     "1000",
		"group.consumer.min.heartbeat.interval.ms": "1000",
		"broker.heartbeat.interval.ms":             "500",
		"broker.session.timeout.ms":                "5000",
		"log.index.size.max.bytes":                 "262144",
		"log.cleaner.dedupe.buffer.size":           "4194304",
	}
	if c.Certificates != nil {
		properties = properties.With(c.Certificates.brokerProperties())
	}
	return properties.With(c.options.Properties, c.options.PerBroker[b.ID])
}

func (b *Broker) configFile() string { return filepath.Join(b.dir, "server.properties") }

func (b *Broker) format() {
	t := b.cluster.t
	WriteFile(t, b.configFile(), b.properties().String())
	command := java(ClassPath(t), "kafka.tools.StorageTool", "format", "-t", clusterID, "-c", b.configFile())
	Run(t, "", append(command, b.cluster.options.FormatArgs...)...)
}

func (b *Broker) launch() {
	t := b.cluster.t
	var flags []string
	if b.cluster.options.FullSpeed {
		flags = []string{"-XX:TieredStopAtLevel=4", "-XX:-UseSerialGC", "-XX:+UseG1GC"}
	}
	command := java(ClassPath(t), append(flags, "-Xms256m", "-Xmx2g", "kafka.Kafka", b.configFile())...)
	b.Process = StartProcess(t, exec.Command(command[0], command[1:]...))
}

// await returns once the broker lists itself, and at least that many brokers in all.
func (b *Broker) await(brokers int) {
	client := b.cluster.Client(kgo.SeedBrokers(b.Addr(Plaintext)))
	defer client.Close()
	Eventually(b.t, fmt.Sprintf("broker %d to serve", b.ID), func() bool {
		if !b.Running() {
			b.t.Fatalf("broker %d ended while starting", b.ID)
		}
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		request := kmsg.NewPtrMetadataRequest()
		request.Topics = []kmsg.MetadataRequestTopic{}
		response, err := request.RequestWith(ctx, client.SeedBrokers()[0])
		return err == nil && len(response.Brokers) >= brokers &&
			slices.ContainsFunc(response.Brokers, func(listed kmsg.MetadataResponseBroker) bool { return int(listed.NodeID) == b.ID })
	})
}
