package manifests

import (
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	monitoring "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	apps "k8s.io/api/apps/v1"
)

const (
	chart = root + "deploy/helm/polltune"
	least = "--set=image=polltune:dev,brokers=kafka:9092"
)

func run(t *testing.T, name string, args ...string) []byte {
	t.Helper()
	var problems bytes.Buffer
	command := exec.Command(name, args...)
	command.Stderr = &problems
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, out, &problems)
	}
	return out
}

func TestChartPassesHelmLint(t *testing.T) {
	run(t, "helm", "lint", "--strict", chart)
	run(t, "helm", "lint", "--strict", chart, least)
}

func TestChartNeedsOnlyAnImageAndBrokers(t *testing.T) {
	deployments := all[*apps.Deployment](t, run(t, "helm", "template", "polltune", chart, least))
	c := checkDeployment(t, deployments[0], nil)
	if len(deployments) != 1 || !slices.Contains(c.Args, "--brokers=kafka:9092") || deployments[0].Spec.Template.Annotations["prometheus.io/port"] != "9309" {
		t.Errorf("%d deployments, the first with %q and %v", len(deployments), c.Args, deployments[0].Spec.Template.Annotations)
	}
}

func TestShardsAreSeparateDeploymentsUnderOneMonitor(t *testing.T) {
	rendered := run(t, "helm", "template", "lag", chart, "--set=image=polltune:dev,shards=3,brokers={a:9092,b:9092},clientSettings.secretName=kafka",
		"--set=podMonitor.enabled=true,podMonitor.labels.release=monitoring,podMonitor.kafkaCluster=main,podLabels.tier=1,podAnnotations.audited=true",
		"--set=extraArgs={--interval=30s},extraEnv[0].name=TZ,extraEnv[0].value=UTC,tolerations[0].operator=Exists,imagePullSecrets[0].name=registry")
	monitor, deployments := all[*monitoring.PodMonitor](t, rendered)[0], all[*apps.Deployment](t, rendered)
	if len(deployments) != 3 {
		t.Fatalf("%d deployments", len(deployments))
	}
	for i, deployment := range deployments {
		want := fmt.Sprintf("--brokers=a:9092,b:9092 --kafka-config=/etc/polltune/client.properties --shard=%d/3 --interval=30s", i+1)
		if args := strings.Join(checkDeployment(t, deployment, monitor).Args, " "); !strings.HasSuffix(args, want) {
			t.Errorf("%s runs %s", deployment.Name, args)
		}
		if next := deployments[(i+1)%3]; next.Name == deployment.Name || selects(t, deployment.Spec.Selector, &next.Spec.Template) {
			t.Errorf("%s claims the pods of %s", deployment.Name, next.Name)
		}
	}
}

func TestChartNamesAMissingOrWrongValue(t *testing.T) {
	for values, cause := range map[string]string{
		"--set=brokers=kafka:9092":  "set image",
		"--set=image=polltune:dev":  "set brokers",
		least + ",shards=0":         "shards",
		least + ",broker=a:9092":    "broker",
		least + ",goMemLimit=192Mi": "goMemLimit",
	} {
		if out, err := exec.Command("helm", "template", chart, values).CombinedOutput(); err == nil || !bytes.Contains(out, []byte(cause)) {
			t.Errorf("%s: %v\n%s", values, err, out)
		}
	}
}
