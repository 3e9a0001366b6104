//go:build linux

package process

import (
	"bytes"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/polltune/polltune/collector/socket"
	"github.com/polltune/polltune/internal/settings"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/must"
)

// installed is this process, as if it had been started in a folder with those files.
func installed(t *testing.T, files map[string]string, args ...string) proc {
	p := readProc(os.Getpid())
	p.directory, p.args, p.environ = t.TempDir(), args, nil
	for name, content := range files {
		must.Succeed(t, os.MkdirAll(filepath.Dir(p.absolute(name)), 0o755))
		must.Succeed(t, os.WriteFile(p.absolute(name), []byte(content), 0o644))
	}
	return p
}

func TestTheClientIsFoundWhereItsRuntimeLooks(t *testing.T) {
	for name, c := range map[string]struct {
		executable, args, file string
		client                 model.Client
		version                string
	}{
		"a virtual environment": {"python3.12", ".venv/bin/python -m worker", ".venv/lib/python3.12/site-packages/kafka_python-2.0.2.dist-info/RECORD", model.KafkaPython, "2.0.2"},
		"beside the script":     {"python3.12", "python app/main.py", "app/aiokafka-0.12.0.dist-info/RECORD", model.AIOKafka, "0.12.0"},
		"above the script":      {"node", "node app/dist/main.js", "app/node_modules/kafkajs/package.json", model.KafkaJS, "2.2.4"},
		"a process title":       {"node", "orders-worker", "node_modules/kafkajs/package.json", model.KafkaJS, "2.2.4"},
	} {
		t.Run(name, func(t *testing.T) {
			p := installed(t, map[string]string{c.file: `{"version": "2.2.4"}`}, strings.Fields(c.args)...)
			p.executable = "/opt/bin/" + c.executable
			if got := p.clients(); len(got) != 1 || got[0].Client != c.client || got[0].Version != c.version {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestTheJVMsTrustStoreYieldsToTheClients(t *testing.T) {
	p := installed(t, map[string]string{"options": "-Djavax.net.ssl.trustStorePassword=secret\n"}, "java", "@options", "-Djavax.net.ssl.trustStore=trust.p12")
	found := Found{broker: "10.0.0.1:9093", tls: true, trustStore: p.trustStore()}
	got := found.Complete([]model.Consumer{{}})[0]
	if got.Security[trustStoreKey] != p.onDisk("trust.p12") || got.Security["ssl.truststore.password"] != "secret" || got.Security[protocolKey] != "SSL" || got.Brokers[0] != found.broker {
		t.Errorf("got %v and %v", got.Brokers, map[string]string(got.Security))
	}
	own := model.Security{protocolKey: "SASL_SSL", trustStoreKey: "own.p12"}
	both := found.Complete([]model.Consumer{{}, {Security: own}})
	if len(both[0].Brokers) != 0 || len(both[1].Brokers) != 1 || len(both[1].Security) != 2 || both[1].Security[trustStoreKey] != "own.p12" {
		t.Errorf("got %v", map[string]string(both[1].Security))
	}
}

func fetching(addresses ...string) (app application) {
	for _, address := range addresses {
		app.links = append(app.links, socket.Link{Fetch: true, Local: netip.MustParseAddrPort("10.0.9.9:40000"), Remote: netip.MustParseAddrPort(address)})
	}
	return app
}

func TestAServerThatIsNoBrokerIsAskedOnceAndListed(t *testing.T) {
	echo, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	defer echo.Close()
	var asked atomic.Int32
	go func() {
		for conn, err := echo.Accept(); err == nil; conn, err = echo.Accept() {
			asked.Add(1)
			_, _ = io.Copy(conn, conn)
			conn.Close()
		}
	}()
	f, address := NewFinder(os.Getpid()), echo.Addr().String()
	f.app = fetching(address, address)
	for range 2 {
		if err := f.findBroker(t.Context(), false); err == nil || !strings.Contains(err.Error(), address) {
			t.Errorf("got %v", err)
		}
	}
	if found := f.Found(); asked.Load() != 1 || found.FoundBroker() || !slices.Equal(found.Candidates, []string{address}) {
		t.Errorf("asked %d times, and found %+v", asked.Load(), found)
	}
}

func TestABrokerAnswersBeforeAnyLogin(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.EnableSASL(), kfake.Superuser("PLAIN", "user", "password"))
	must.Succeed(t, err)
	defer cluster.Close()
	address := cluster.ListenAddrs()[0]
	if got, err := greet(t.Context(), netip.MustParseAddrPort(address), false); err != nil || got != (listener{address: address}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func FuzzAskVersions(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x10poll\x00\x00\x00\x00\x00\x01\x00\x01\x00\x00\x00\x0c"))
	f.Add([]byte("HTTP/1.1 400 Bad Request\r\n"))
	f.Fuzz(func(t *testing.T, answer []byte) {
		err := askVersions(struct {
			io.Reader
			io.Writer
		}{bytes.NewReader(answer), io.Discard})
		if err == nil && string(answer[4:8]) != "poll" {
			t.Error("the answer to another request was accepted")
		}
	})
}

// clusterOf has a member for each "group client-id host".
func clusterOf(members ...string) *model.Cluster {
	cluster := &model.Cluster{Brokers: []model.Broker{{Port: 9092}}}
	for _, member := range members {
		words := strings.Fields(member)
		cluster.Groups = append(cluster.Groups, &model.Group{
			Name: words[0], Members: []model.Member{{ID: words[0] + "-id", ClientID: words[1], Host: words[2], Assigned: make([]model.TopicPartition, 1)}},
			Partitions: []model.GroupPartition{{Owner: model.Some(0)}},
		})
	}
	return cluster
}

func TestOnlyTheProcesssGroupsAreKept(t *testing.T) {
	const a, b = "a app 10.0.9.9", "b app 10.0.9.9"
	for name, c := range map[string]struct {
		members         []string
		held            int
		text, want      string
		settled, silent bool
	}{
		"by address":               {members: []string{a, "b app 10.0.9.8"}, held: 1, want: "a", settled: true},
		"by client":                {members: []string{a, "b rdkafka 10.0.9.9", "c consumer-c-1 10.0.9.9"}, held: 1, want: "a", settled: true},
		"by a variable":            {members: []string{a, b}, held: 1, text: "TOPIC=a KAFKA_GROUP_ID=b", want: "b", settled: true},
		"by its script":            {members: []string{a, b}, held: 1, text: `kafka.consumer({ groupId: 'b' })`, want: "b", settled: true},
		"both are its own":         {members: []string{a, b}, held: 2, text: "--group a", want: "a b", settled: true},
		"nothing tells them apart": {members: []string{a, b}, held: 1, want: "a b"},
		"behind NAT":               {members: []string{"a app 10.1.0.1", "b sarama 10.1.0.1"}, held: 1, want: "a", settled: true},
		"it joined no group":       {members: []string{a}, held: 1, settled: true, silent: true},
	} {
		t.Run(name, func(t *testing.T) {
			app := fetching(slices.Repeat([]string{"10.0.0.1:9092"}, c.held)...)
			app.links, app.clients = append(app.links, socket.Link{Active: !c.silent}), []settings.Seen{{Client: model.KafkaPython}}
			l := newLineup(clusterOf(c.members...), app)
			if l.preferNamed(c.text); strings.Join(l.groups(), " ") != c.want || l.settled() != c.settled {
				t.Errorf("got %q, settled %v", l.groups(), l.settled())
			}
		})
	}
}

func TestAMemberThatCommitsWhileTheProcessIsSilentIsAnothers(t *testing.T) {
	cluster := clusterOf("ours app 10.0.9.9", "neighbours app 10.0.9.9")
	l, p := newLineup(cluster, fetching("10.0.0.1:9092")), newPulse(false)
	for step := range 12 {
		var links []socket.Link
		switch step {
		case 2:
			links = []socket.Link{{Segments: 1, Written: 23 + uint64(len("app"+"ours"+"ours-id")), Received: 16}}
		case 3: // the commit shows a step after it was sent
			cluster.Groups[0].Partitions[0].Commit.Value++
		case 8:
			cluster.Groups[1].Partitions[0].Commit.Value++
		}
		p.add(cluster, links)
	}
	for _, c := range l.candidates {
		if ours := c.group == "ours"; p.committedInSilence(c) == ours || p.heartbeatsLike(c) != ours {
			t.Errorf("%s: in silence %v, heartbeats alike %v", c.group, p.committedInSilence(c), p.heartbeatsLike(c))
		}
	}
}
