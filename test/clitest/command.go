// Package clitest runs polltune's commands as a user would, within the test's process.
package clitest

import (
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/polltune/polltune/cmd/polltune/cli"
	"github.com/polltune/polltune/model"
)

// The documented exit codes.
const (
	ExitFailure = 1
	ExitUsage   = 2
	ExitAdvice  = 3
)

// Outcome is what a finished command left behind.
type Outcome struct {
	Stdout, Stderr string
	Code           int
}

// Run runs a command to its end.
func Run(t testing.TB, args ...string) Outcome {
	t.Helper()
	var stdout, stderr Buffer
	code := cli.Execute(t.Context(), cli.Process{Stdin: strings.NewReader(""), Stdout: &stdout, Stderr: &stderr, Environ: os.Environ()}, args)
	return Outcome{stdout.String(), stderr.String(), code}
}

// Advise runs advise, which must succeed, and returns its JSON report.
func Advise(t testing.TB, args ...string) *model.Report {
	t.Helper()
	result := Run(t, append([]string{"advise", "--output", "json"}, args...)...)
	var report model.Report
	if err := json.Unmarshal([]byte(result.Stdout), &report); result.Code != 0 || err != nil {
		t.Fatalf("advise %q exited with %d (%v):\n%s%s", args, result.Code, err, result.Stdout, result.Stderr)
	}
	return &report
}

// SetFlags turns advice into the flags that tell polltune that it has been applied.
func SetFlags(change model.Change) (flags []string) {
	for key, value := range change {
		flags = append(flags, "--set", string(key)+"="+strconv.FormatInt(value, 10))
	}
	return flags
}
