package product

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/polltune/polltune/test/clitest"
)

// guardedFake is a cluster with a password of its own, which fails the test if it is sent any other.
type guardedFake struct {
	address, password string
	logins            atomic.Int32
	// hangUp drops the next request, so that the sidecar must log in again.
	hangUp atomic.Bool
}

func startGuardedFake(t *testing.T, password string) *guardedFake {
	cluster := startFake(t, kfake.EnableSASL(), kfake.Superuser("PLAIN", "admin", password))
	f := &guardedFake{address: cluster.ListenAddrs()[0], password: password}
	cluster.Control(func(request kmsg.Request) (kmsg.Response, error, bool) { //nolint:revive // kfake's signature
		cluster.KeepControl()
		if login, ok := request.(*kmsg.SASLAuthenticateRequest); ok {
			if f.logins.Add(1); !strings.HasSuffix(string(login.SASLAuthBytes), password) {
				t.Errorf("the cluster whose password is %s was sent %q", password, login.SASLAuthBytes)
			}
		} else if f.hangUp.Swap(false) {
			return nil, os.ErrClosed, true
		}
		return nil, nil, false
	})
	return f
}

func (f *guardedFake) settings(more ...string) []string {
	return slices.Concat(fakeLogin("admin", f.password), []string{"bootstrap.servers=" + f.address}, more)
}

// awaitLogins makes the sidecar log in for longer than it shares one reading of its files.
func (f *guardedFake) awaitLogins(sidecar *clitest.Sidecar) {
	sidecar.T.Helper()
	for began := time.Now(); time.Since(began) < 1500*time.Millisecond; {
		before := f.logins.Load()
		f.hangUp.Store(true)
		sidecar.Await("another login", func() bool { return f.logins.Load() > before })
	}
}

func compactAdvice(s *clitest.Sidecar) string {
	return strings.Join(strings.Fields(s.Get("/advice")), "")
}

func TestBrokersCredentialsGroupsAndFetchSettingsChangeTogether(t *testing.T) {
	t.Parallel()
	old, next := startGuardedFake(t, "old-secret"), startGuardedFake(t, "next-secret")
	file := settingsFile(t, old.settings("group.id=first")...)
	sidecar := clitest.Start(t, "--consumer-config", file, "--interval", "100ms")
	sidecar.AwaitMetric("polltune_up 1")

	// A slow writer has got as far as the password, and then as far as the brokers.
	for lines, why := range []string{"no longer name any brokers", "no longer name any group"} {
		if err := os.WriteFile(file, []byte(strings.Join(next.settings()[:4+lines], "\n")), 0o600); err != nil {
			t.Fatal(err)
		}
		old.awaitLogins(sidecar)
		sidecar.AwaitText(sidecar.Log.String, why)
	}
	replaceFile(t, file, next.settings("group.id=second")...)
	sidecar.AwaitText(func() string { return compactAdvice(sidecar) }, `"group":"second"`)
	next.awaitLogins(sidecar)
	requireNoSecret(t, everything(sidecar), old.password, next.password)
}

func TestChangedFetchSettingsTakeEffect(t *testing.T) {
	t.Parallel()
	brokers := startFake(t).ListenAddrs()
	startGroup(t, brokers, 20)
	file := settingsFile(t, "group.id=orders", "fetch.min.bytes=7")
	sidecar := clitest.Start(t, "--brokers", brokers[0], "--consumer-config", file, "--interval", "100ms")
	sidecar.AwaitText(func() string { return compactAdvice(sidecar) }, `"fetch.min.bytes":7`)
	replaceFile(t, file, "group.id=orders", "fetch.min.bytes=4321")
	sidecar.AwaitText(func() string { return compactAdvice(sidecar) }, `"fetch.min.bytes":4321`)
}

func TestAVolumeWithSettingsAndSecretIsSwappedAsOne(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--consumer-config", "--kafka-config"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			data := filepath.Join(t.TempDir(), "..data")
			mount := func(password string) *guardedFake {
				cluster, version := startGuardedFake(t, password), t.TempDir()
				replaceFile(t, filepath.Join(version, "password"), password)
				replaceFile(t, filepath.Join(version, "client.properties"), append(fakeLogin("admin", fmt.Sprintf("${dir:%s:password}", data)), "bootstrap.servers="+cluster.address)...)
				if os.Symlink(version, data+"_tmp") != nil || os.Rename(data+"_tmp", data) != nil {
					t.Skip("links cannot be swapped here")
				}
				return cluster
			}
			old := mount("old-secret")
			sidecar := clitest.Start(t, flag, filepath.Join(data, "client.properties"), "--group", "orders", "--interval", "100ms")
			sidecar.AwaitMetric("polltune_up 1")
			next := mount("next-secret")
			sidecar.Await("a login to the next cluster", func() bool {
				old.hangUp.Store(true)
				return next.logins.Load() > 0
			})
		})
	}
}

func TestBrokersGivenByFlagNeverGetAnotherClustersPassword(t *testing.T) {
	t.Parallel()
	old, next := startGuardedFake(t, "old-secret"), startGuardedFake(t, "next-secret")
	file := settingsFile(t, fakeLogin("admin", old.password)...)
	sidecar := clitest.Start(t, "--brokers", old.address, "--group", "orders", "--consumer-config", file, "--interval", "100ms")
	sidecar.AwaitMetric("polltune_up 1")
	replaceFile(t, file, "fetch.min.bytes=1")
	sidecar.AwaitText(sidecar.Log.String, "starting over")
	replaceFile(t, file, next.settings()...)
	sidecar.AwaitText(sidecar.Log.String, "change or remove --brokers")
	replaceFile(t, file, old.settings()...)
	old.awaitLogins(sidecar)
	replaceFile(t, file, next.settings()...)
	old.awaitLogins(sidecar)
	if next.logins.Load() > 0 {
		t.Error("the file won over --brokers")
	}
}

func TestAMisplacedURLIsNotQuoted(t *testing.T) {
	result := clitest.Run(t, "advise", "--group", "orders", "http://me:hidden@localhost/metrics?token=hidden")
	if requireNoSecret(t, result.Stderr, "hidden"); !strings.Contains(result.Stderr, "localhost/metrics") {
		t.Error(result.Stderr)
	}
}
