package product

import (
	"context"
	"encoding/json"
	"html"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/prometheus/common/expfmt"
	prommodel "github.com/prometheus/common/model"

	"github.com/polltune/polltune/cmd/polltune/cli"
	"github.com/polltune/polltune/test/clitest"
)

func TestOddGroupNamesStayTextInEveryOutput(t *testing.T) {
	// Each name in Kafka, then as data and as people see it.
	names := []struct{ raw, label, shown string }{
		{`<script>"\`, `<script>"\`, `<script>"\`},
		{"caf\xe9", "caf\uFFFDe9", "caf\uFFFDe9"},
		{"red\x1b[31m\nline", "red\x1b[31m\nline", `red\x1b[31m\nline`},
	}
	var groups []string
	for _, name := range names {
		groups = append(groups, name.raw)
	}
	broker := startFake(t)
	startRecordedGroups(t, broker, "busy", 300, groups...)
	flags := []string{"--brokers", broker.ListenAddrs()[0], "--sources", recordedSources}
	sidecar := clitest.Start(t, append(flags, "--interval", "200ms")...)
	readable := &clitest.Buffer{}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() {
		cli.Execute(ctx, cli.Process{Stderr: readable}, append([]string{"run", "--web.listen-address", "127.0.0.1:0", "--interval", "200ms", "--log.format", "text"}, flags...))
	})
	terminal := clitest.Run(t, append([]string{"advise", "--for", "1s"}, flags...)...)
	sidecar.Await("a log line for each group", func() bool { return len(loggedGroups(t, sidecar.Log.String())) == len(names) })
	sidecar.Await("readable lines", func() bool {
		return !slices.ContainsFunc([]string{"<script>", "caf", "[31m"}, func(part string) bool { return !strings.Contains(readable.String(), part) })
	})

	page, logged, labelled := sidecar.Get("/"), loggedGroups(t, sidecar.Log.String()), exportedGroups(t, sidecar.Get("/metrics"))
	for _, name := range names {
		for output, has := range map[string]bool{
			"page":     strings.Contains(page, "<bdi>"+html.EscapeString(name.shown)+"</bdi>"),
			"labels":   slices.Contains(labelled, name.label),
			"log":      logged[name.label],
			"terminal": strings.Contains(terminal.Stdout, name.shown),
		} {
			if !has {
				t.Errorf("the %s lacks %q", output, name.raw)
			}
		}
	}
	if scripts := strings.Count(page, "<script"); scripts != 1 {
		t.Errorf("the page has %d scripts", scripts)
	}
	acts := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	for _, text := range []string{page, sidecar.Log.String(), readable.String(), terminal.Stdout + terminal.Stderr} {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, acts) || strings.Contains(text, "\nline") {
			t.Errorf("a name is not text in %q", text)
		}
	}
}

// loggedGroups returns the groups that a JSON log names.
func loggedGroups(t *testing.T, log string) map[string]bool {
	groups := map[string]bool{}
	for line := range strings.Lines(log) {
		var entry struct{ Group string }
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			t.Fatalf("%v in the log line %q", err, line)
		}
		if entry.Group != "" {
			groups[entry.Group] = true
		}
	}
	return groups
}

func exportedGroups(t *testing.T, scrape string) (groups []string) {
	parser := expfmt.NewTextParser(prommodel.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(scrape))
	if err != nil {
		t.Fatal(err)
	}
	for _, metric := range families["polltune_group_up"].GetMetric() {
		for _, label := range metric.GetLabel() {
			if label.GetName() == "group" {
				groups = append(groups, label.GetValue())
			}
		}
	}
	return groups
}
