package web

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"weak"

	"go.uber.org/zap"

	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/must"
)

// listen serves until the test ends, and returns the address.
func listen(t *testing.T, server *Server) string { return listenWith(t, server, "") }

func listenWith(t *testing.T, server *Server, configFile string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	ended := make(chan error)
	go func() { ended <- server.Serve(t.Context(), listener, configFile, zap.NewNop()) }()
	t.Cleanup(func() { must.Succeed(t, <-ended) })
	return listener.Addr().String()
}

// stall sends a request, or a part of one, and reads nothing.
func stall(t *testing.T, address, request string) net.Conn {
	conn, err := net.Dial("tcp", address)
	must.Succeed(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, _ = io.WriteString(conn, request) // the server may have made room already
	return conn
}

func requestFor(path string) string { return "GET " + path + " HTTP/1.1\r\nHost: polltune\r\n\r\n" }

// fetch reads a whole answer on a new connection.
func fetch(t *testing.T, address, path string) []byte {
	t.Helper()
	client := http.Client{Timeout: 50 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + address + path)
	must.Succeed(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("GET %s: %s, %v", path, response.Status, err)
	}
	return body
}

func largeReport() *model.Report {
	return reportOf(slices.Repeat([]model.GroupReport{chatty(strings.Repeat("<", 2000))}, 2000)...)
}

func liveMiB() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc+stats.StackInuse) / (1 << 20)
}

func TestAdviceIsTheReportAsJSON(t *testing.T) {
	for _, report := range []*model.Report{fleet(), manyGroups(3), reportOf([]model.GroupReport{}...)} {
		report.Notes = []string{`"groups":[`}
		want, err := json.Marshal(report)
		must.Succeed(t, err)
		if got := get(serving(report), "/advice").Body.String(); got != string(want)+"\n" {
			t.Errorf("got %.300s\nwant %.300s", got, want)
		}
	}
}

func TestStalledClientsCostBoundedMemoryAndShutNobodyOut(t *testing.T) {
	metrics := make([]byte, 8<<20)
	server := New(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(metrics) }))
	server.Publish(largeReport())
	address, before := listen(t, server), liveMiB()
	requests := []string{requestFor("/advice"), requestFor("/"), requestFor("/metrics"), "", "GET / HTTP/1.1\r\nCookie: " + strings.Repeat("x", 30_000)}
	for i := range 3 * mostConnections {
		stall(t, address, requests[i%len(requests)])
	}
	fetch(t, address, "/-/healthy")
	if scraped := len(fetch(t, address, "/metrics")); scraped != len(metrics) {
		t.Errorf("scraped %d bytes", scraped)
	}
	if grown, goroutines := liveMiB()-before, runtime.NumGoroutine(); grown > 32 || goroutines > 2*mostConnections+20 {
		t.Errorf("memory grew by %.0f MiB, with %d goroutines", grown, goroutines)
	}
}

func TestStalledClientsKeepFewOldReportsAlive(t *testing.T) {
	server := New(http.NotFoundHandler())
	address := listen(t, server)
	var published []weak.Pointer[model.GroupReport]
	for range 12 {
		report := largeReport()
		published = append(published, weak.Make(&report.Groups[0]))
		server.Publish(report)
		_, err := stall(t, address, requestFor("/advice")).Read(make([]byte, 1))
		must.Succeed(t, err)
	}
	for deadline := time.Now().Add(30 * time.Second); len(published) > mostOldReports+1; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d reports are alive", len(published))
		}
		runtime.GC()
		published = slices.DeleteFunc(published, func(p weak.Pointer[model.GroupReport]) bool { return p.Value() == nil })
	}
}

func TestTLSServesBothProtocols(t *testing.T) {
	certificates := httptest.NewUnstartedServer(nil)
	certificates.StartTLS()
	certificates.Close()
	key, err := x509.MarshalPKCS8PrivateKey(certificates.TLS.Certificates[0].PrivateKey)
	must.Succeed(t, err)
	config := filepath.Join(t.TempDir(), "web.yml")
	must.Succeed(t, os.WriteFile(config, fmt.Appendf(nil, "tls_server_config: {cert: %q, key: %q}",
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificates.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})), 0o600))
	address := listenWith(t, serving(manyGroups(5000)), config)
	for _, major := range []int{1, 2} {
		transport := certificates.Client().Transport.(*http.Transport).Clone()
		transport.ForceAttemptHTTP2 = major == 2
		response, err := (&http.Client{Transport: transport}).Get("https://" + address + "/advice")
		must.Succeed(t, err)
		var report model.Report
		if err := json.NewDecoder(response.Body).Decode(&report); err != nil || response.ProtoMajor != major || len(report.Groups) != 5000 {
			t.Errorf("HTTP/%d: %s gave %d groups, %v", major, response.Proto, len(report.Groups), err)
		}
		must.Succeed(t, response.Body.Close())
	}
}

func TestALoneSlowReaderGetsItsWholeReport(t *testing.T) {
	server := serving(manyGroups(20_000))
	response, err := http.Get(fmt.Sprintf("http://%s/advice", listen(t, server)))
	must.Succeed(t, err)
	defer response.Body.Close()
	for range 10 {
		server.Publish(reportOf())
	}
	var report model.Report
	if err := json.NewDecoder(response.Body).Decode(&report); err != nil || len(report.Groups) != 20_000 {
		t.Errorf("%d groups, %v", len(report.Groups), err)
	}
}
