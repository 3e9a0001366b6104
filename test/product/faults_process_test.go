//go:build realkafka && linux

package product

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/polltune/polltune/test/clitest"
)

// sidecarProcess is `polltune run` as it is shipped: a static binary in a process of its own.
type sidecarProcess struct {
	*clitest.Sidecar
	cmd    *exec.Cmd
	exited chan error
}

func buildSidecar(t testing.TB) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "polltune")
	build := exec.Command("go", "build", "-o", binary, "../../cmd/polltune")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return binary
}

func startSidecarProcess(t testing.TB, binary string, args ...string) *sidecarProcess {
	t.Helper()
	p := &sidecarProcess{Sidecar: &clitest.Sidecar{T: t, Log: &clitest.Buffer{}}, exited: make(chan error, 1)}
	p.cmd = exec.Command(binary, append([]string{"run", "--web.listen-address", "127.0.0.1:0"}, args...)...)
	p.cmd.Stderr, p.cmd.SysProcAttr = p.Log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() { p.exited <- p.cmd.Wait() }()
	t.Cleanup(func() { _ = p.cmd.Process.Kill() }) // fails only if it has ended
	p.AwaitListening()
	return p
}

// memory returns the resident size now without the binary's pages, which the kernel drops at will, and the whole at its peak, in MiB.
func (p *sidecarProcess) memory() (anonymous, peak float64) {
	p.T.Helper()
	process, err := procfs.NewProc(p.cmd.Process.Pid)
	if err != nil {
		p.T.Fatalf("%v; the sidecar logged:\n%s", err, p.Log)
	}
	status, err := process.NewStatus()
	if err != nil {
		p.T.Fatal(err)
	}
	return float64(status.RssAnon) / (1 << 20), float64(status.VmHWM) / (1 << 20)
}

// terminate requires a clean exit within two seconds of SIGTERM.
func (p *sidecarProcess) terminate() {
	p.T.Helper()
	began := time.Now()
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		p.T.Fatalf("the sidecar had exited: %v\n%s", err, p.Log)
	}
	select {
	case err := <-p.exited:
		if err != nil {
			p.T.Errorf("SIGTERM gave %v", err)
		}
		p.T.Logf("SIGTERM ended it in %s", time.Since(began).Round(time.Millisecond))
	case <-time.After(2 * time.Second):
		p.T.Error("it still runs 2 s after SIGTERM")
	}
}
