//go:build realkafka && linux

package deploy

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/must"
	"github.com/polltune/polltune/test/testbed"
)

const (
	builtImage       = "POLLTUNE_TEST_IMAGE"
	recordsPerSecond = 800
)

// inject gives the pod that the chart's policy would, as a test on a real API server shows.
func inject(t *testing.T, annotations, securityContext string) podSpec {
	filter := exec.Command("jq", "--arg", "image", "polltune", "-f", root+"deploy/kubernetes/inject.jq")
	filter.Stdin = strings.NewReader(fmt.Sprintf(`{
		"metadata": {"labels": {"polltune/inject": "true"}, "annotations": {%s}},
		"spec": {"containers": [{
			"name": "app", "securityContext": {%s},
			"env": [{"name": "GROUP", "value": "from-a-variable"}, {"name": "POLLTUNE_INTERVAL", "value": "2s"}],
			"volumeMounts": [{"name": "tmp", "mountPath": "/tmp"}, {"name": "config", "mountPath": "/config"}]
		}]}}`, annotations, securityContext))
	out, err := filter.Output()
	must.Succeed(t, err)
	var pod struct{ Spec podSpec }
	must.Succeed(t, json.Unmarshal(out, &pod))
	if !pod.Spec.ShareProcessNamespace {
		t.Fatalf("the sandbox shares its processes, and this pod does not: %s", out)
	}
	return pod.Spec
}

// applicationImage holds the machine's programs, and the clients that the test bed has built.
func applicationImage(t *testing.T) image {
	cache, err := os.UserCacheDir()
	must.Succeed(t, err)
	const imageUser = 1001
	application := image{paths: map[string]string{}, user: imageUser}
	for _, path := range []string{"/bin", "/dev", "/etc", "/lib", "/lib64", "/opt", "/usr", filepath.Join(cache, "polltune")} {
		if _, err := os.Stat(path); err == nil {
			application.paths[path] = path
		}
	}
	return application
}

// Each sidecar starts before its consumer, and is told nothing but what its pod's spec holds.
func TestRealInjectedPodsReachAdvice(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can run the containers as other users")
	}
	// The build may download, which the test's own network namespace cannot.
	if os.Getenv(builtImage) == "" {
		dir := t.TempDir()
		testbed.Run(t, root, "make", "agent")
		testbed.Run(t, root, "env", "CGO_ENABLED=0", "go", "build", "-trimpath", "-o", dir, "./cmd/polltune")
		must.Succeed(t, os.Chmod(dir, 0o755))
		t.Setenv(builtImage, dir)
	}
	testbed.InNamespace(t, 65536, func() {
		runInjectedPods(t, image{paths: map[string]string{"/usr/local/bin": os.Getenv(builtImage)}, user: 65532})
	})
}

func runInjectedPods(t *testing.T, polltune image) {
	testbed.Run(t, "", "ip", "address", "add", nodeAddress+"/32", "dev", "lo")
	cluster := testbed.Start(t, testbed.Options{Listeners: []testbed.Listener{{Name: "PODS", Protocol: "PLAINTEXT", Host: nodeAddress}}})
	cluster.CreateTopic(topic, 3, nil)
	brokers := cluster.Listener("PODS")[0]
	cluster.Produce(traffic.Config{Topic: topic, Rate: recordsPerSecond, Seed: 1})

	const user = `"runAsUser": 1000, "runAsGroup": 1000`
	var checks []func()
	for i, c := range []struct {
		group, annotations, securityContext string
		start                               func(testbed.Consumer, testbed.Launch) *testbed.Oracle
		source                              model.Source
	}{
		{"label-alone", "", user, cluster.Librdkafka, model.SourceSocket},
		{"attached", `"polltune/jvm-agent": "true"`, user, cluster.Java, model.SourceJVM},
		{"at-startup", `"polltune/jvm-agent": "startup"`, user, cluster.Java, model.SourceJVM},
		// Without runAsUser the two run as their images' users, so the sidecar has only the mounts and variables to go by.
		{"from-a-variable", `"polltune/args": "--consumer-config=/config/consumer.properties --client=librdkafka"`, "", cluster.Librdkafka, model.SourceSocket},
	} {
		spec, pod := inject(t, c.annotations, c.securityContext), newSandbox(t, i+1)
		must.Succeed(t, os.WriteFile(filepath.Join(pod.volume("config"), "consumer.properties"), []byte("bootstrap.servers="+brokers+"\ngroup.id=${GROUP}\n"), 0o644))
		sidecar := pod.initialise(spec.InitContainers, polltune)
		consumer := c.start(testbed.Consumer{Group: c.group, Topics: []string{topic}, Properties: testbed.Properties{"bootstrap.servers": brokers}},
			testbed.Launch{Prefix: pod.enter(spec.Containers[0], applicationImage(t)), JVMArgs: []string{"-XX:TieredStopAtLevel=1"}})
		url := fmt.Sprintf("http://%s:%d/advice", pod.address, spec.InitContainers[len(spec.InitContainers)-1].Ports[0].ContainerPort)
		checks = append(checks, func() {
			group := awaitAdvice(t, url, sidecar, c.source)
			t.Logf("%s: %s, %.0f fetches a second by %s; %s %v", group.Group, group.Client, group.Observed.FetchesPerSecond.Value, c.source, group.Verdict, group.Set)
			if group.Group != c.group || consumer.Read().Records == 0 {
				t.Errorf("the advice is for %s, and the consumer of %s has read %d records", group.Group, c.group, consumer.Read().Records)
			}
			pod.pause.Kill()
		})
	}
	for _, check := range checks {
		check()
	}
}

// awaitAdvice waits for a report on one group alone, which rests on that source and raises fetch.min.bytes.
func awaitAdvice(t *testing.T, url string, sidecar *testbed.Process, source model.Source) (group model.GroupReport) {
	t.Helper()
	testbed.Eventually(t, "advice at "+url, func() bool {
		time.Sleep(400 * time.Millisecond)
		if !sidecar.Running() {
			t.Fatalf("the sidecar has ended:\n%s", sidecar.Log())
		}
		response, err := http.Get(url)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		var report model.Report
		if json.NewDecoder(response.Body).Decode(&report) != nil || len(report.Groups) != 1 {
			return false
		}
		group = report.Groups[0]
		fetches := group.Observed.FetchesPerSecond
		if fetches == nil || fetches.Source != source {
			return false
		}
		// A busy machine holds the consumer to so few fetches that the right answer is to leave it.
		leftAlone := fetches.Value < recordsPerSecond/4 && (group.Verdict == model.VerdictNotWorth || group.Verdict == model.VerdictNoChange)
		return group.Set[model.FetchMinBytes] > 1 || leftAlone
	})
	return group
}
