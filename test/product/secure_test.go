//go:build unix

package product

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/crypto/bcrypt"

	"github.com/polltune/polltune/internal/command/check"
	"github.com/polltune/polltune/test/clitest"
	"github.com/polltune/polltune/test/testbed"
)

const fakePassword = "fake-secret-3c1d"

func fakeLogin(user, password string) []string {
	return []string{"security.protocol=SASL_PLAINTEXT", "sasl.mechanism=PLAIN", "sasl.username=" + user, "sasl.password=" + password}
}

// startFakeWithACLs gives "admin" every right and "nobody" none.
func startFakeWithACLs(t *testing.T) (broker string) {
	return startFake(t, kfake.EnableSASL(), kfake.EnableACLs(), kfake.Superuser("PLAIN", "admin", fakePassword), kfake.User("PLAIN", "nobody", fakePassword)).ListenAddrs()[0]
}

func TestCheckPrintsACommandThatAShellReadsBackExactly(t *testing.T) {
	t.Parallel()
	const group = `it's "$HOME" *; b`
	flags := []string{"--brokers", startFakeWithACLs(t), "--group", group, "--topic", "orders", "--kafka-config", settingsFile(t, fakeLogin("nobody", fakePassword)...)}
	result := runCheck(t, flags...)
	result.require(check.OK, "SASL", "User:nobody")
	result.require(check.Failed, "Describe topic", "--topic orders")
	command := result.require(check.Failed, "Describe group", "--operation Describe").Command
	words, err := exec.Command("sh", "-c", `printf '%s\n' `+command).Output()
	if err != nil || !strings.HasSuffix(string(words), "--group\n"+group+"\n") {
		t.Errorf("%s reads as %s (%v)", command, words, err)
	}
	if text := clitest.Run(t, append([]string{"check"}, flags...)...); text.Code != clitest.ExitFailure || !strings.Contains(text.Stdout, command+"\n") {
		t.Errorf("exit %d with:\n%s", text.Code, text.Stdout)
	}
}

func TestCheckForgivesADeadSeedAndFetchesOnlyWhenReadingIsOn(t *testing.T) {
	t.Parallel()
	cluster := startFake(t, kfake.SeedTopics(2, "still"))
	park(t, cluster.ListenAddrs(), "still", 2, 100)
	flags := []string{"--brokers", testbed.FreeAddr(t, "127.0.0.1"), "--brokers", cluster.ListenAddrs()[0], "--group", parkedGroup}
	result := runCheck(t, flags...)
	result.require(check.Warning, "TCP", "connection refused")
	result.require(check.OK, "Read topic", "still")
	if !result.OK {
		t.Error(result.Text())
	}

	var fetches atomic.Int32
	cluster.ControlKey(kmsg.Fetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) { //nolint:revive // kfake's signature
		fetches.Add(1)
		return nil, nil, false
	})
	runCheck(t, append(flags, "--sources", "group")...).require(check.Skipped, "Read topic", "turns reading off")
	if fetches.Load() > 0 {
		t.Error("it fetched with reading turned off")
	}
	runCheck(t, append(flags, "--group", "parkd")...).require(check.Failed, "Describe group", "does not exist")
	runCheck(t, append(flags, "--app-metrics-url", testbed.FreeAddr(t, "127.0.0.1"))...).require(check.Failed, "source app", "--app-metrics-url")
}

func TestAnUnreachableAdvertisedAddressIsNamed(t *testing.T) {
	t.Parallel()
	cluster := startFake(t)
	cluster.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) { //nolint:revive // kfake's signature
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.MetadataResponse)
		// The resolver refuses this name without asking a server.
		response.Brokers = []kmsg.MetadataResponseBroker{{Host: "no..name", Port: 9092}}
		return response, nil, true
	})
	flags := []string{"--brokers", cluster.ListenAddrs()[0], "--group", "orders", "--sources", "group"}
	runCheck(t, flags...).require(check.Failed, "DNS", "advertised.listeners")
	if advised := clitest.Run(t, append([]string{"advise"}, flags...)...); !strings.Contains(advised.Stderr, "DNS failed for no..name:9092") {
		t.Error(advised.Stderr)
	}
}

func TestAnUnreadableKafkaConfigNeverFallsBackOnTheApplicationsLogin(t *testing.T) {
	t.Parallel()
	own := filepath.Join(t.TempDir(), "polltune.properties")
	flags := []string{"--brokers", startFakeWithACLs(t), "--consumer-config", settingsFile(t, fakeLogin("admin", fakePassword)...), "--kafka-config", own}
	runCheck(t, flags...).require(check.Failed, "settings", "--kafka-config")
	sidecar := clitest.Start(t, append(flags, "--interval", "100ms")...)
	sidecar.Await("Kafka to refuse it", func() bool { return strings.Contains(sidecar.Log.String(), "SASL failed") })
	replaceFile(t, own, fakeLogin("nobody", fakePassword)...)
	sidecar.AwaitMetric("polltune_up 1")
}

func TestRunTakesUpMendedSettingsAndSecrets(t *testing.T) {
	t.Parallel()
	file, secrets := settingsFile(t, "group.id=orders"), t.TempDir()
	sidecar := clitest.Start(t, "--brokers", startFakeWithACLs(t), "--consumer-config", file, "--interval", "100ms", "--log.level", "debug")
	logged := func(words string) {
		sidecar.Await(words, func() bool { return strings.Contains(sidecar.Log.String(), `"why":"`+words) })
	}
	logged("SASL failed")
	replaceFile(t, file, append(fakeLogin("admin", "${dir:"+secrets+":password}"), "group.id=orders")...)
	logged("settings failed")
	replaceFile(t, filepath.Join(secrets, "password"), fakePassword)
	sidecar.AwaitMetric("polltune_up 1")
	requireNoSecret(t, everything(sidecar), fakePassword)
}

func TestTheListenerTakesTLSAndBasicAuthAndANewCertificate(t *testing.T) {
	t.Parallel()
	served, renewed := testbed.NewCertificates(t), testbed.NewCertificates(t)
	hash, err := bcrypt.GenerateFromPassword([]byte(fakePassword), bcrypt.MinCost)
	if err != nil {
		t.Fatal(err)
	}
	file := settingsFile(t, fmt.Sprintf("tls_server_config: {cert_file: %q, key_file: %q}", served.ClientCert, served.ClientKey), fmt.Sprintf("basic_auth_users: {prometheus: %q}", hash))
	sidecar := clitest.Start(t, "--brokers", testbed.FreeAddr(t, "127.0.0.1"), "--web.config.file", file)
	require := func(trust *tls.Config, login, path string, want int) {
		t.Helper()
		client := http.Client{Transport: &http.Transport{TLSClientConfig: trust, DisableKeepAlives: true}}
		response, err := client.Get(strings.Replace(sidecar.URL, "http://", "https://"+login, 1) + path)
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("%s with %q gave %s", path, login, response.Status)
		}
	}
	for _, path := range []string{"/", "/metrics", "/advice"} {
		require(served.Config, "", path, http.StatusUnauthorized)
		require(served.Config, "prometheus:wrong@", path, http.StatusUnauthorized)
		require(served.Config, "prometheus:"+fakePassword+"@", path, http.StatusOK)
	}
	if os.Rename(renewed.ClientCert, served.ClientCert) != nil || os.Rename(renewed.ClientKey, served.ClientKey) != nil {
		t.Fatal("cannot replace the certificate")
	}
	require(renewed.Config, "prometheus:"+fakePassword+"@", "/metrics", http.StatusOK)
	requireNoSecret(t, sidecar.Log.String(), fakePassword, string(hash))
}

func TestSecretsCanComeThroughAPipe(t *testing.T) {
	t.Parallel()
	broker := startFakeWithACLs(t)
	for _, flag := range []string{"--kafka-config", "--consumer-config"} {
		pipe := filepath.Join(t.TempDir(), "pipe")
		if err := syscall.Mkfifo(pipe, 0o600); err != nil {
			t.Fatal(err)
		}
		go func() {
			if err := os.WriteFile(pipe, []byte(strings.Join(fakeLogin("admin", fakePassword), "\n")), 0o600); err != nil {
				t.Error(err)
			}
		}()
		runCheck(t, "--brokers", broker, flag, pipe, "--sources", "group").require(check.OK, "SASL", "User:admin")
	}
}
