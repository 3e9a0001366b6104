package testbed

import (
	"flag"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/polltune/polltune/test/must"
)

const insideNamespace = "POLLTUNE_TESTBED_NAMESPACE"

// InNamespace runs body in a copy of the test process that has a network namespace of its own,
// with only a loopback device of that MTU. Call it from a top-level test. Nothing can be
// downloaded in there, so fetch beforehand whatever is needed beyond the broker and Java client.
func InNamespace(t *testing.T, mtu int, body func()) {
	t.Helper()
	if os.Getenv(insideNamespace) != "" {
		Run(t, "", "ip", "link", "set", "lo", "up", "mtu", strconv.Itoa(mtu))
		body()
		return
	}
	unshare := []string{"--net"}
	if os.Geteuid() != 0 {
		unshare = append(unshare, "--map-root-user")
	}
	if output, err := exec.Command("unshare", append(slices.Clone(unshare), "true")...).CombinedOutput(); err != nil {
		t.Skipf("no network namespace: %v: %s", err, output)
	}
	ClassPath(t)
	clientJars(t, KafkaVersion)
	pattern := "^" + regexp.QuoteMeta(t.Name()) + "$"
	if _, subtests, some := strings.Cut(flag.Lookup("test.run").Value.String(), "/"); some {
		pattern += "/" + subtests
	}
	cmd := exec.Command("unshare", append(unshare, os.Args[0], "-test.v", "-test.run", pattern)...)
	cmd.Env = append(os.Environ(), insideNamespace+"=1")
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = t.Output(), t.Output(), dieWithParent()
	must.Succeed(t, cmd.Run())
}
