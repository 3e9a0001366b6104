package deploy

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	advisorrules "github.com/polltune/polltune/advisor/rules"
	"github.com/polltune/polltune/test/must"
)

func TestEveryMetricInADashboardOrRuleIsExported(t *testing.T) {
	// The exporter's own test keeps this file equal to a scrape with everything in it.
	scrape := read(t, "internal/output/export/testdata/metrics.txt")
	queries := dashboardQueries(t)
	for _, r := range rules(t) {
		queries = append(queries, query{where: r.Record + r.Alert, expr: r.Expr})
		scrape += "\n" + r.Record + " 1"
	}
	metric := regexp.MustCompile(`[\w:]*polltune_[\w:]+`)
	for _, q := range queries {
		names := metric.FindAllString(q.expr, -1)
		if len(names) == 0 {
			t.Errorf("%s uses no metric", q.where)
		}
		for _, name := range names {
			if !strings.Contains(scrape, "\n"+name+"{") && !strings.Contains(scrape, "\n"+name+" ") {
				t.Errorf("%s uses %s, which is not exported", q.where, name)
			}
		}
	}
}

func TestEveryRuleIsDocumentedAndEveryAlertHasARunbook(t *testing.T) {
	metrics, runbooks := read(t, "docs/metrics.md"), read(t, "docs/runbooks.md")
	for _, r := range rules(t) {
		if !strings.Contains(metrics+runbooks, "`"+r.Record+r.Alert+"`") {
			t.Errorf("neither docs/metrics.md nor docs/runbooks.md lists %s", r.Record+r.Alert)
		}
		if r.Alert == "" {
			continue
		}
		heading := regexp.MustCompile(`(?m)^## ` + r.Alert + `\s`)
		if r.Annotations["runbook"] != "docs/runbooks.md#"+strings.ToLower(r.Alert) || !heading.MatchString(runbooks) {
			t.Errorf("%s has no runbook, or does not link to it", r.Alert)
		}
		// Starved callers are an outage that only the advisor can see.
		if strings.Contains(r.Expr, "polltune_advice") && r.Labels["severity"] == "critical" && r.Alert != "PolltuneCallersStarved" {
			t.Errorf("%s would page someone for advice", r.Alert)
		}
	}
}

func TestEveryAlertIsTestedForSilenceFiringAndRecovery(t *testing.T) {
	type check struct {
		Alertname string
		Expected  []struct{} `yaml:"exp_alerts"`
	}
	// stories has, for each alert, the checks of all test cases in order: "-" for silent, "!" for firing.
	stories := map[string]string{}
	for _, path := range glob(t, "alerts/tests/*.yaml") {
		var file struct {
			Tests []struct {
				Checks []check `yaml:"alert_rule_test"`
			}
		}
		must.Succeed(t, yaml.Unmarshal([]byte(read(t, path)), &file))
		for _, test := range file.Tests {
			for alert := range stories {
				stories[alert] += " "
			}
			for _, c := range test.Checks {
				stories[c.Alertname] += []string{"-", "!"}[min(1, len(c.Expected))]
			}
		}
	}
	for _, r := range rules(t) {
		if r.Alert != "" && !strings.Contains(stories[r.Alert], "-!-") {
			t.Errorf("no test has %s silent, then firing, then silent", r.Alert)
		}
	}
}

func TestAlertsNameOnlyRealRules(t *testing.T) {
	for _, named := range regexp.MustCompile(`rule!?="(.*?)"`).FindAllStringSubmatch(read(t, "alerts/rules.yaml"), -1) {
		if !slices.ContainsFunc(advisorrules.All(), func(rule advisorrules.Rule) bool { return rule.ID == named[1] }) {
			t.Errorf("the alerts name %s, which is no rule", named[1])
		}
	}
}
