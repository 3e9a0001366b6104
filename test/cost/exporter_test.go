//go:build realkafka && long && linux

package cost

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/polltune/polltune/test/must"
	"github.com/polltune/polltune/test/testbed"
)

// exporter is a program to measure.
type exporter struct {
	name, binary string
	// lagMetric, if known, is checked for a series of each group and partition.
	lagMetric string
	// configure completes the command for a broker, a listen address and a scratch directory.
	configure func(cmd *exec.Cmd, broker, listen, dir string)
}

func polltune(t *testing.T, args ...string) exporter {
	binary := os.Getenv("POLLTUNE")
	if binary == "" {
		t.Fatal("POLLTUNE does not name the binary: use make cost or make cost-sidecar")
	}
	return exporter{"polltune", binary, "polltune_lag_offsets", func(cmd *exec.Cmd, broker, listen, _ string) {
		cmd.Args = append(append(cmd.Args, "run", "--brokers", broker, "--web.listen-address", listen), args...)
	}}
}

// peers reads EXPORTERS. A binary that is not known by its name gets BROKER and LISTEN in its environment.
func peers(t *testing.T) (list []exporter) {
	for binary := range strings.FieldsSeq(os.Getenv("EXPORTERS")) {
		e := exporter{name: strings.ToLower(filepath.Base(binary)), binary: binary}
		switch {
		case strings.Contains(e.name, "kafka_exporter"):
			e.lagMetric, e.configure = "kafka_consumergroup_lag", func(cmd *exec.Cmd, broker, listen, _ string) {
				cmd.Args = append(cmd.Args, "--kafka.server", broker, "--web.listen-address", listen)
			}
		case strings.Contains(e.name, "kminion"):
			e.lagMetric, e.configure = "kminion_kafka_consumer_group_topic_partition_lag", func(cmd *exec.Cmd, broker, listen, _ string) {
				host, port, _ := net.SplitHostPort(listen)
				cmd.Env = append(cmd.Env, "KAFKA_BROKERS="+broker, "EXPORTER_HOST="+host, "EXPORTER_PORT="+port, "MINION_LOGDIRS_ENABLED=false", "MINION_TOPICS_ENABLED=false")
			}
		case strings.Contains(e.name, "burrow"):
			e.lagMetric, e.configure = "burrow_kafka_consumer_partition_lag", func(cmd *exec.Cmd, broker, listen, dir string) {
				testbed.WriteFile(t, filepath.Join(dir, "burrow.toml"), fmt.Sprintf(burrowConfig, broker, listen))
				cmd.Args = append(cmd.Args, "--config-dir", dir)
			}
		default:
			e.configure = func(cmd *exec.Cmd, broker, listen, _ string) {
				cmd.Env = append(cmd.Env, "BROKER="+broker, "LISTEN="+listen)
			}
		}
		list = append(list, e)
	}
	return list
}

const burrowConfig = `
client-profile.cost.kafka-version = "2.1.0"
cluster.cost = {class-name = "kafka", servers = [%[1]q], client-profile = "cost"}
consumer.cost = {class-name = "kafka", cluster = "cost", servers = [%[1]q], client-profile = "cost"}
httpserver.cost.address = %[2]q
`

// instance is a running exporter.
type instance struct {
	*testbed.Process
	t      *testing.T
	url    string
	client *http.Client
}

func (e exporter) start(t *testing.T, broker string) *instance {
	listen := testbed.FreeAddr(t, "127.0.0.1")
	cmd := exec.Command(e.binary)
	cmd.Dir, cmd.Env = t.TempDir(), []string{"PATH=" + os.Getenv("PATH")}
	e.configure(cmd, broker, listen, cmd.Dir)
	i := &instance{
		Process: testbed.StartProcess(t, cmd), t: t, url: "http://" + listen + "/metrics",
		client: &http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableCompression: true}},
	}
	testbed.Eventually(t, e.name+" to listen", func() bool {
		if !i.Running() {
			t.Fatalf("%s ended", e.name)
		}
		conn, err := net.Dial("tcp", listen)
		return err == nil && conn.Close() == nil
	})
	return i
}

// scrape asks for gzip, as Prometheus does. It times the response to its last byte, and apart from that the inflating.
func (i *instance) scrape() (text string, took, inflating time.Duration) {
	request, err := http.NewRequestWithContext(i.t.Context(), http.MethodGet, i.url, nil)
	must.Succeed(i.t, err)
	request.Header.Set("Accept-Encoding", "gzip")
	began := time.Now()
	response, err := i.client.Do(request)
	must.Succeed(i.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	took = time.Since(began)
	must.Succeed(i.t, err)
	if response.StatusCode != http.StatusOK || response.Header.Get("Content-Encoding") != "gzip" {
		i.t.Fatalf("%s answered %s with encoding %q", i.url, response.Status, response.Header.Get("Content-Encoding"))
	}
	inflate := func(to io.Writer) {
		reader, err := gzip.NewReader(bytes.NewReader(body))
		must.Succeed(i.t, err)
		_, err = io.Copy(to, reader)
		must.Succeed(i.t, err)
	}
	began = time.Now()
	inflate(io.Discard)
	inflating = time.Since(began)
	var page strings.Builder
	inflate(&page)
	return page.String(), took, inflating
}

func (i *instance) status() procfs.ProcStatus {
	process, err := procfs.NewProc(i.PID())
	must.Succeed(i.t, err)
	status, err := process.NewStatus()
	must.Succeed(i.t, err)
	return status
}

func (i *instance) peakMiB() float64 { return float64(i.status().VmHWM) / (1 << 20) }

// ownMiB leaves out the executable's pages, which processes share and the kernel can reclaim.
func (i *instance) ownMiB() float64 { return float64(i.status().RssAnon) / (1 << 20) }

// series returns the lines of a page that start with prefix.
func series(page, prefix string) (lines []string) {
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, prefix) && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}
