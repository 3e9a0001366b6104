package product

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/polltune/polltune/internal/command/check"
	"github.com/polltune/polltune/test/clitest"
)

// settingsFile saves lines as a properties file.
func settingsFile(t testing.TB, lines ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "client.properties")
	replaceFile(t, path, lines...)
	return path
}

// replaceFile swaps a file at once, as Kubernetes does a mounted secret.
func replaceFile(t testing.TB, path string, lines ...string) {
	t.Helper()
	if err := os.WriteFile(path+".new", []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(path+".new", path); err != nil {
		t.Fatal(err)
	}
}

// checkOutcome is a run of check with its report.
type checkOutcome struct {
	clitest.Outcome
	check.Report
	t testing.TB
}

func runCheck(t testing.TB, args ...string) checkOutcome {
	t.Helper()
	result := checkOutcome{Outcome: clitest.Run(t, append([]string{"check", "--output", "json"}, args...)...), t: t}
	if err := json.Unmarshal([]byte(result.Stdout), &result.Report); err != nil || result.OK != (result.Code == 0) {
		t.Fatalf("check exited with %d (%v):\n%s%s", result.Code, err, result.Stdout, result.Stderr)
	}
	return result
}

// require returns the test of that name and status, whose text must hold the words.
func (c checkOutcome) require(status check.Status, name, words string) check.Result {
	c.t.Helper()
	for _, result := range c.Checks {
		if result.Status == status && result.Name == name && strings.Contains(result.Detail+"; "+result.Mend+"; "+result.Command, words) {
			if status == check.Failed && c.OK {
				c.t.Errorf("check passed in spite of %+v", result)
			}
			return result
		}
	}
	c.t.Fatalf("no %s test %q says %q:\n%s", status, name, words, c.Text())
	return check.Result{}
}

func requireNoSecret(t testing.TB, output string, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if at := strings.Index(output, secret); at >= 0 {
			t.Errorf("the output holds %q: ...%s", secret, output[max(0, at-200):at+len(secret)])
		}
	}
}

// everything is all that a sidecar lets out.
func everything(s *clitest.Sidecar) string {
	return s.Get("/metrics") + s.Get("/advice") + s.Get("/") + s.Log.String()
}
