//go:build unix

package testbed

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/polltune/polltune/test/must"
)

// KafkaVersion is the version of the brokers and, unless a test asks otherwise, of the Java client.
const KafkaVersion = "4.4.0"

const logger = "org.slf4j:slf4j-simple:1.7.36"

//go:embed assets
var assets embed.FS

func asset(t testing.TB, name string) string {
	t.Helper()
	content, err := assets.ReadFile("assets/" + name)
	must.Succeed(t, err)
	return string(content)
}

// Cached returns a directory in the user's cache that build has filled. It is built once for each
// name and key, even when several test processes ask at once.
func Cached(t testing.TB, name, key string, build func(dir string)) string {
	t.Helper()
	root, err := os.UserCacheDir()
	must.Succeed(t, err)
	sum := sha256.Sum256([]byte(key))
	dir := filepath.Join(root, "polltune", fmt.Sprintf("%s-%x", name, sum[:6]))
	must.Succeed(t, os.MkdirAll(filepath.Dir(dir), 0o755))
	unlock, err := lockedfile.MutexAt(dir + ".lock").Lock()
	must.Succeed(t, err)
	defer unlock()
	done := filepath.Join(dir, ".complete")
	if _, err := os.Stat(done); err != nil {
		must.Succeed(t, os.RemoveAll(dir))
		must.Succeed(t, os.Mkdir(dir, 0o755))
		build(dir)
		WriteFile(t, done, "")
	}
	return dir
}

// Jars returns a class path of Maven artifacts, each "group:artifact:version", and their dependencies.
func Jars(t testing.TB, artifacts ...string) string {
	t.Helper()
	var dependencies strings.Builder
	for _, artifact := range artifacts {
		part := strings.Split(artifact, ":")
		if len(part) != 3 {
			t.Fatalf("artifact %q: want group:artifact:version", artifact)
		}
		fmt.Fprintf(&dependencies, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>\n",
			part[0], part[1], part[2])
	}
	pom := fmt.Sprintf(asset(t, "pom.xml"), dependencies.String())
	dir := Cached(t, "jars", pom, func(dir string) {
		WriteFile(t, filepath.Join(dir, "pom.xml"), pom)
		Run(t, dir, "mvn", "-B", "-q", "dependency:copy-dependencies", "-DoutputDirectory=libs")
	})
	return filepath.Join(dir, "libs", "*")
}

// ClassPath returns the class path of the broker, Kafka's tools and the Java client.
func ClassPath(t testing.TB) string {
	t.Helper()
	return Jars(t, "org.apache.kafka:kafka_2.13:"+KafkaVersion, "org.apache.kafka:kafka-tools:"+KafkaVersion, logger)
}

// Run runs a command to its end in dir and returns its standard output. A failure ends the test.
func Run(t testing.TB, dir string, command ...string) string {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = dir, &stderr, dieWithParent()
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", strings.Join(command, " "), err, stdout, &stderr)
	}
	return string(stdout)
}

// WriteFile writes a file that any user can read, and returns its path.
func WriteFile(t testing.TB, path, content string) string {
	t.Helper()
	must.Succeed(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}
