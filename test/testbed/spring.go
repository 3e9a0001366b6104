//go:build unix

package testbed

import (
	"embed"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/polltune/polltune/test/must"
)

//go:embed spring/pom.xml spring/src
var springSources embed.FS

// ShopMembers is the concurrency of each of the shop's listeners.
const ShopMembers = 3

// ShopGroups returns the shop's listener groups. Each reads the topic of its own name.
func ShopGroups() []string { return []string{"orders", "payments"} }

// Spring is a Spring Boot application started from its jar. Its application.yml
// takes the brokers from the environment and sets max.poll.records to 400.
type Spring struct {
	*Oracle
	// MetricsURL is the actuator's Prometheus endpoint.
	MetricsURL string
}

// Spring starts the application as an Oracle: it runs one container with a record listener, and
// Consume replaces that container in the warm JVM. It always commits after each poll, and forwards nothing.
func (c *Cluster) Spring(consumer Consumer, launch Launch) *Spring {
	c.t.Helper()
	return c.spring(consumer, launch)
}

// Shop describes the application as it runs its own two annotated listeners.
type Shop struct {
	// Profiles are any of "tuned" (a minimum of 8 KiB, a wait of 80 ms) and "batch" (batch listeners).
	Profiles []string
	// Args are such as --spring.kafka.listener.ack-mode=record.
	Args         []string
	HandlerDelay time.Duration
}

// Shop starts the application's own listeners. Their topics must exist, with at least ShopMembers partitions.
func (c *Cluster) Shop(shop Shop) *Spring {
	c.t.Helper()
	groups := ShopGroups()
	s := c.spring(Consumer{
		Group: groups[0], Topics: groups[:1], Members: ShopMembers, HandlerDelay: shop.HandlerDelay,
		Properties: Properties{"oracle.annotated": "true"},
	}, Launch{
		Prefix:  []string{"env", "SPRING_PROFILES_ACTIVE=" + strings.Join(shop.Profiles, ",")},
		JVMArgs: []string{"-XX:TieredStopAtLevel=1"},
	}, shop.Args...)
	Eventually(c.t, "both groups to get partitions", func() bool {
		return s.ReadGroup(groups[0]).Assigned == ShopMembers && s.ReadGroup(groups[1]).Assigned == ShopMembers
	})
	s.Mark()
	return s
}

// ReadGroup is Read for one of the shop's groups.
func (s *Spring) ReadGroup(group string) Stats { return s.ask("read\t" + group) }

func (c *Cluster) spring(consumer Consumer, launch Launch, args ...string) *Spring {
	c.t.Helper()
	jar := c.SpringJar()
	addr := FreeAddr(c.t, "127.0.0.1")
	_, port, err := net.SplitHostPort(addr)
	must.Succeed(c.t, err)
	oracle := c.StartOracle(consumer, slices.Concat(
		launch.Prefix, []string{"env", "KAFKA_BROKERS=" + c.Bootstrap(), "java", "-Xmx512m", "-XX:+UseSerialGC"},
		launch.JVMArgs, []string{"-jar", jar, "--server.port=" + port}, args)...)
	return &Spring{Oracle: oracle, MetricsURL: "http://" + addr + "/actuator/prometheus"}
}

// SpringJar builds the application, and returns its jar.
func (c *Cluster) SpringJar() string {
	c.t.Helper()
	var sources strings.Builder
	must.Succeed(c.t, fs.WalkDir(springSources, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := springSources.ReadFile(path)
		sources.Write(content)
		return err
	}))
	dir := Cached(c.t, "spring", sources.String(), func(dir string) {
		must.Succeed(c.t, os.CopyFS(dir, springSources))
		Run(c.t, filepath.Join(dir, "spring"), "mvn", "-B", "-q", "package")
	})
	return filepath.Join(dir, "spring", "target", "shop.jar")
}
