//go:build realkafka && linux

package deploy

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/polltune/polltune/test/must"
	"github.com/polltune/polltune/test/testbed"
)

// podSpec has the parts of a pod that decide how its processes run.
type podSpec struct {
	ShareProcessNamespace      bool
	InitContainers, Containers []containerSpec
}

type containerSpec struct {
	Name, RestartPolicy string
	Command, Args       []string
	Env                 []struct{ Name, Value string }
	VolumeMounts        []struct{ Name, MountPath string }
	Ports               []struct{ ContainerPort int }
	SecurityContext     struct{ RunAsUser, RunAsGroup *int }
}

// image is a root file system, by where each of the machine's paths appears in it.
type image struct {
	paths map[string]string
	user  int
}

// nodeAddress is where pods reach the test's own network namespace.
const nodeAddress = "10.99.0.1"

// sandbox does for one pod what a kubelet and its runtime would: it has a network and a
// PID namespace, held by a process 1 that only waits, and each container has its own root.
type sandbox struct {
	t       *testing.T
	address string
	pause   *testbed.Process
	volumes string
}

func newSandbox(t *testing.T, number int) *sandbox {
	s := &sandbox{t: t, address: fmt.Sprintf("10.99.%d.2", number), volumes: t.TempDir()}
	s.pause = testbed.StartProcess(t, exec.Command("unshare", "--net", "--pid", "--fork", "--kill-child", "sh", "-c", "echo ready; exec sleep infinity"))
	testbed.Eventually(t, "the pod's namespaces", func() bool { return s.pause.Log() == "ready\n" })
	testbed.Run(t, "", "sh", "-ec", `
		ip link add pod$1 type veth peer name eth0 netns $2
		ip address add 10.99.$1.1/24 dev pod$1
		ip link set pod$1 up
		nsenter --net=/proc/$2/ns/net sh -ec "
			ip link set lo up; ip link set eth0 up
			ip address add 10.99.$1.2/24 dev eth0; ip route add default via 10.99.$1.1"`,
		"sh", strconv.Itoa(number), strconv.Itoa(s.pause.PID()))
	return s
}

// volume returns the folder of an emptyDir, which any user may write.
func (s *sandbox) volume(name string) string {
	dir := filepath.Join(s.volumes, name)
	must.Succeed(s.t, os.MkdirAll(dir, 0o777))
	must.Succeed(s.t, os.Chmod(dir, 0o777))
	return dir
}

// enter returns a command that runs the rest of its arguments as the container, on a read-only root.
func (s *sandbox) enter(c containerSpec, from image) []string {
	// The mounts exist only in the container's own namespace, so the folder holds nothing but mount points.
	rootFS := s.t.TempDir()
	must.Succeed(s.t, os.Chmod(rootFS, 0o755))
	var mounts []string
	for inside, outside := range from.paths {
		mounts = append(mounts, outside, inside)
	}
	for _, mount := range c.VolumeMounts {
		mounts = append(mounts, s.volume(mount.Name), mount.MountPath)
	}
	const script = `root=$1; shift
		mount -t tmpfs -o mode=755 root "$root"
		while [ "$1" != -- ]; do mkdir -p "$root$2"; mount --rbind "$1" "$root$2"; shift 2; done; shift
		mkdir "$root/proc"; mount -t proc proc "$root/proc"; mount -o remount,ro "$root"
		exec "$@"`
	environment := []string{"env", "-i", "PATH=" + os.Getenv("PATH")}
	for _, variable := range c.Env {
		environment = append(environment, variable.Name+"="+variable.Value)
	}
	namespaces := fmt.Sprintf("/proc/%d/ns/", s.pause.PID())
	return slices.Concat(
		[]string{"nsenter", "--net=" + namespaces + "net", "--pid=" + namespaces + "pid_for_children", "unshare", "--mount", "sh", "-ec", script, "sh", rootFS},
		mounts, []string{"--"}, environment,
		[]string{"setpriv", "--no-new-privs", "unshare", "--root", rootFS,
			"--setuid", strconv.Itoa(*cmp.Or(c.SecurityContext.RunAsUser, &from.user)), "--setgid", strconv.Itoa(*cmp.Or(c.SecurityContext.RunAsGroup, &from.user))})
}

// initialise runs the init containers in order, and returns the last that stays running.
func (s *sandbox) initialise(containers []containerSpec, from image) (sidecar *testbed.Process) {
	for _, c := range containers {
		command := slices.Concat(s.enter(c, from), c.Command, c.Args)
		if c.RestartPolicy == "Always" {
			sidecar = testbed.StartProcess(s.t, exec.Command(command[0], command[1:]...))
		} else {
			testbed.Run(s.t, "", command...)
		}
	}
	return sidecar
}
