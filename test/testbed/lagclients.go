//go:build unix

package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/polltune/polltune/test/must"
)

// The consumers in this file misbehave as real applications have. Each prints "running" once it has started.

// KafkaGo starts a kafka-go Reader in a group. The topic need not exist.
func (c *Cluster) KafkaGo(group, topic string) *Process {
	c.t.Helper()
	module := filepath.Join(filepath.Dir(strings.TrimSpace(Run(c.t, "", "go", "env", "GOMOD"))), "test", "testbed", "testdata", "kafkago")
	source, err := os.ReadFile(filepath.Join(module, "main.go"))
	must.Succeed(c.t, err)
	dir := Cached(c.t, "kafkago", string(source), func(dir string) { Run(c.t, module, "go", "build", "-buildvcs=false", "-o", dir) })
	return c.running(filepath.Join(dir, "kafkago"), c.Addrs()[0], group, topic)
}

// KafkaJS starts one KafkaJS member of a group, subscribed to one topic.
func (c *Cluster) KafkaJS(group, topic string) *Process {
	c.t.Helper()
	const requirement = "kafkajs@2.2.4"
	source := asset(c.t, "member.js")
	dir := Cached(c.t, "kafkajs-member", requirement+source, func(dir string) {
		Run(c.t, dir, "npm", "install", "--prefix", dir, "--ignore-scripts", requirement)
		WriteFile(c.t, filepath.Join(dir, "member.js"), source)
	})
	return c.running("node", filepath.Join(dir, "member.js"), c.Addrs()[0], group, topic)
}

// JavaWithHabit starts a Java consumer with one of the habits that Habits.java lists. Its group has the topic's name.
func (c *Cluster) JavaWithHabit(habit, topic string, properties Properties) *Process {
	c.t.Helper()
	jars, source := clientJars(c.t, KafkaVersion), asset(c.t, "Habits.java")
	classes := Cached(c.t, "java-habits", jars+source, func(dir string) {
		Run(c.t, dir, "javac", "-cp", jars, WriteFile(c.t, filepath.Join(dir, "Habits.java"), source))
	})
	settings := Properties{"bootstrap.servers": c.Bootstrap(), "group.id": topic, "auto.offset.reset": "earliest", "enable.auto.commit": "false"}.With(properties)
	return c.running(java(classes+":"+jars, "Habits", habit, topic, WriteFile(c.t, filepath.Join(c.t.TempDir(), "consumer.properties"), settings.String()))...)
}

func (c *Cluster) running(command ...string) *Process {
	c.t.Helper()
	process := StartProcess(c.t, exec.Command(command[0], command[1:]...))
	Eventually(c.t, command[0]+" to start", func() bool { return strings.Contains(process.Log(), "running") })
	return process
}

// For returns the same cluster for a subtest, so that what the subtest starts ends with it, and fails it.
func (c *Cluster) For(t testing.TB) *Cluster {
	view := *c
	view.t = t
	return &view
}

// Commit sets a group's offsets in partitions 0, 1 and so on. The group must have no members.
func (c *Cluster) Commit(group, topic string, offsets ...int64) {
	c.t.Helper()
	var commits kadm.Offsets
	for partition, offset := range offsets {
		commits.AddOffset(topic, int32(partition), offset, -1)
	}
	must.Succeed(c.t, c.Admin.CommitAllOffsets(c.t.Context(), group, commits))
}
