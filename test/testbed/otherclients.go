//go:build unix

package testbed

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/polltune/polltune/test/must"
)

// The oracles in this file run one member, take Java's names for the two fetch settings,
// and report Records, Fetches and FetchBytes. Each returns a command for StartOracle.

// GoClient builds the oracle for "sarama" or "franz-go". Both also report record ages. Sarama
// honours CommitEachPoll by committing each record, and ForwardTo with a sync producer on the same client.
func GoClient(t testing.TB, name string) []string {
	t.Helper()
	module := filepath.Join(filepath.Dir(strings.TrimSpace(Run(t, "", "go", "env", "GOMOD"))), "test", "testbed", "testdata", "goclients")
	var key []byte
	for _, file := range []string{"go.mod", "main.go"} {
		content, err := os.ReadFile(filepath.Join(module, file))
		must.Succeed(t, err)
		key = append(key, content...)
	}
	dir := Cached(t, "goclients", string(key), func(dir string) { Run(t, module, "go", "build", "-buildvcs=false", "-o", dir) })
	return []string{filepath.Join(dir, "goclients"), name}
}

// KafkaPython installs kafka-python with pip.
func KafkaPython(t testing.TB) []string {
	t.Helper()
	const requirement = "kafka-python==3.0.13"
	source := asset(t, "oracle.py")
	dir := Cached(t, "kafka-python", requirement+source, func(dir string) {
		Run(t, dir, "python3", "-m", "pip", "install", "--target", dir, requirement)
		WriteFile(t, filepath.Join(dir, "oracle.py"), source)
	})
	return []string{"python3", filepath.Join(dir, "oracle.py")}
}

// KafkaJS installs that release with npm. Its oracle does not report FetchBytes.
func KafkaJS(t testing.TB, version string) []string {
	t.Helper()
	source := asset(t, "oracle.js")
	dir := Cached(t, "kafkajs", version+source, func(dir string) {
		Run(t, dir, "npm", "install", "--prefix", dir, "--ignore-scripts", "kafkajs@"+version)
		WriteFile(t, filepath.Join(dir, "oracle.js"), source)
	})
	return []string{"node", filepath.Join(dir, "oracle.js")}
}
