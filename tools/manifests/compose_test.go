package manifests

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

func TestComposeStackIsValidPrivateAndMountsWhatExists(t *testing.T) {
	var stack struct {
		Services map[string]struct {
			Volumes []struct{ Source string }
			Ports   []struct {
				HostIP string `json:"host_ip"`
			}
		}
	}
	must(t, json.Unmarshal(run(t, "docker-compose", "--file", root+"deploy/compose/compose.yaml", "config", "--format", "json"), &stack))
	for _, name := range []string{"kafka", "producer", "consumer", "polltune", "prometheus", "grafana"} {
		service, present := stack.Services[name]
		if !present {
			t.Errorf("no service %s", name)
		}
		for _, volume := range service.Volumes {
			if _, err := os.Stat(volume.Source); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
		for _, port := range service.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s has no password, and listens on %q", name, port.HostIP)
			}
		}
	}
}

func TestComposePrometheusLoadsItsRules(t *testing.T) {
	mounted := t.TempDir()
	for _, name := range []string{"deploy/compose/prometheus.yml", "alerts/rules.yaml"} {
		must(t, os.WriteFile(filepath.Join(mounted, filepath.Base(name)), read(t, name), 0o644))
	}
	run(t, "promtool", "check", "config", filepath.Join(mounted, "prometheus.yml"))
}
