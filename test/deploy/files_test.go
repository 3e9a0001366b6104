// Package deploy has only tests: that the metrics, dashboards, alerts and docs agree, on paper and under a real Prometheus.
package deploy

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/polltune/polltune/test/must"
)

// root is the top of the repository.
const root = "../../"

// read returns a file by its path in the repository.
func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(root + name)
	must.Succeed(t, err)
	return string(text)
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(root + pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	for i := range paths {
		paths[i] = paths[i][len(root):]
	}
	return paths
}

type rule struct {
	Record, Alert, Expr string
	Labels, Annotations map[string]string
}

func rules(t *testing.T) (all []rule) {
	t.Helper()
	var file struct{ Groups []struct{ Rules []rule } }
	must.Succeed(t, yaml.Unmarshal([]byte(read(t, "alerts/rules.yaml")), &file))
	for _, group := range file.Groups {
		all = append(all, group.Rules...)
	}
	return all
}

// query is one of a dashboard's: a panel's, an annotation's or a variable's.
type query struct{ where, expr, legend string }

func dashboardQueries(t *testing.T) (queries []query) {
	t.Helper()
	for _, path := range glob(t, "dashboards/*.json") {
		var dashboard struct {
			Panels []struct {
				Title   string
				Targets []struct{ Expr, LegendFormat string }
			}
			Annotations struct {
				List []struct{ Name, Expr, TitleFormat string }
			}
			Templating struct {
				List []struct{ Name, Definition string }
			}
		}
		must.Succeed(t, json.Unmarshal([]byte(read(t, path)), &dashboard))
		for _, panel := range dashboard.Panels {
			for _, target := range panel.Targets {
				queries = append(queries, query{path + ": " + panel.Title, target.Expr, target.LegendFormat})
			}
		}
		for _, annotation := range dashboard.Annotations.List {
			queries = append(queries, query{path + ": " + annotation.Name, annotation.Expr, annotation.TitleFormat})
		}
		for _, variable := range dashboard.Templating.List {
			if parts := labelValues.FindStringSubmatch(variable.Definition); parts != nil {
				queries = append(queries, query{where: path + ": $" + variable.Name, expr: parts[1]})
			}
		}
	}
	return queries
}

var labelValues = regexp.MustCompile(`^label_values\((.*), \w+\)$`)
