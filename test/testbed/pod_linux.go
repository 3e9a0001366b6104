package testbed

import (
	"os"
	"os/exec"
	"testing"

	"github.com/polltune/polltune/test/must"
)

const insidePod = "POLLTUNE_TESTBED_POD"

// InPod is InNamespace with a process namespace too, so that body sees only what it starts. Call it from a top-level test.
func InPod(t *testing.T, body func()) {
	t.Helper()
	InNamespace(t, 1500, func() {
		if os.Getenv(insidePod) != "" {
			body()
			return
		}
		unshare := []string{"--pid", "--fork", "--kill-child", "--mount-proc"}
		if output, err := exec.Command("unshare", append(unshare, "true")...).CombinedOutput(); err != nil {
			t.Skipf("no process namespace: %v: %s", err, output)
		}
		cmd := exec.Command("unshare", append(unshare, os.Args...)...)
		cmd.Env = append(os.Environ(), insidePod+"=1")
		cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = t.Output(), t.Output(), dieWithParent()
		must.Succeed(t, cmd.Run())
	})
}
