//go:build realkafka && long && linux

package jvm

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/must"
	"github.com/polltune/polltune/test/testbed"
)

// packaged builds a Maven project in testdata, and returns its target folder.
func packaged(t *testing.T, project string, files ...string) string {
	var key []byte
	for _, file := range append(files, "plain/Count.java", project+"/pom.xml") {
		content, err := os.ReadFile("testdata/" + file)
		must.Succeed(t, err)
		key = append(key, content...)
	}
	return filepath.Join(testbed.Cached(t, "jvm-"+project, string(key), func(dir string) {
		must.Succeed(t, os.CopyFS(dir, os.DirFS("testdata")))
		if sources := filepath.Join(dir, project, "src/main/java"); project == "quarkus" {
			must.Succeed(t, os.Link(filepath.Join(dir, "plain/Count.java"), filepath.Join(sources, "Count.java")))
		}
		testbed.Run(t, filepath.Join(dir, project), "mvn", "-B", "-q", "package")
	}), project, "target")
}

func openTelemetry(t *testing.T) []string {
	jars, err := filepath.Glob(testbed.Jars(t, "io.opentelemetry.javaagent:opentelemetry-javaagent:2.34.0"))
	must.Succeed(t, err)
	return []string{"-javaagent:" + jars[0], "-Dotel.traces.exporter=none", "-Dotel.metrics.exporter=none", "-Dotel.logs.exporter=none"}
}

func streamsClassPath(t *testing.T) string {
	return compiled(t, []string{"org.apache.kafka:kafka-streams:" + testbed.KafkaVersion}, "plain", "streams")
}

// TestMatrix attaches to each kind of application. JAVA25_HOME names the second JDK.
func TestMatrix(t *testing.T) {
	r := newRig(t, testbed.Options{})
	newest := testbed.KafkaVersion
	plain := func(name string, launcher []string, version, protocol string, classPath func(*testing.T) string, options ...string) {
		t.Run(name, func(t *testing.T) {
			app := r.plain(t, launcher, classPath(t), testbed.Properties{"group.id": name, "group.protocol": protocol}, options...)
			r.compare(t, attach(t, app), model.Java, version, name)
		})
	}
	of := func(version string) func(*testing.T) string {
		return func(t *testing.T) string { return client(t, version) }
	}
	if os.Getenv("JAVA25_HOME") == "" {
		t.Error("set JAVA25_HOME to a JDK 25; its rows fail without it")
	}
	for jdk, launcher := range map[string][]string{"default-jdk": java, "jdk25": {os.Getenv("JAVA25_HOME") + "/bin/java"}} {
		for _, version := range []string{"2.8.2", "3.6.2", "3.9.1", newest} {
			plain(jdk+"-"+version+"-classic", launcher, version, "classic", of(version))
			if version >= "3.9" {
				plain(jdk+"-"+version+"-kip848", launcher, version, "consumer", of(version))
			}
		}
	}
	plain("assign", java, newest, "classic", of(newest), "-Dassign=true")
	plain("shaded", java, "3.9.1", "classic", func(t *testing.T) string { return packaged(t, "shaded", "plain/Plain.java") + "/shaded-1.jar" })
	plain("opentelemetry", java, newest, "classic", of(newest), openTelemetry(t)...)

	t.Run("spring", func(t *testing.T) {
		classes, _, _ := strings.Cut(compiled(t, []string{"org.springframework.boot:spring-boot-starter-kafka:4.2.0"}, "plain", "spring"), ":")
		app := r.start(t, java, slices.Concat([]string{
			"-Dloader.path=" + classes, "-Dloader.main=listeners.Listeners", "-cp", r.SpringJar(), "org.springframework.boot.loader.launch.PropertiesLauncher",
			"--spring.kafka.bootstrap-servers=" + r.Bootstrap(), "--spring.main.web-application-type=none", "--spring.kafka.listener.auto-startup=true", "--spring.kafka.listener.concurrency=1",
		}, r.settings("--spring.kafka.consumer.properties.", nil))...)
		testbed.Eventually(t, "the listeners", func() bool { return r.stable(t, "billing") })
		r.compare(t, attach(t, app), model.Spring, "4", "billing", "shipping", "audit")
	})
	t.Run("streams", func(t *testing.T) {
		app := r.StartOracle(testbed.Consumer{Group: "streams", Topics: []string{"orders"}, Properties: properties(tuned).With(testbed.Properties{"main.consumer.interceptor.classes": "Count"})},
			"java", "-XX:TieredStopAtLevel=1", "-Dcounts="+r.dir, "-cp", streamsClassPath(t), "Stream")
		defer app.Kill()
		r.compare(t, attach(t, app.Process), model.Streams, newest, "streams")
	})
	t.Run("connect", func(t *testing.T) {
		converter := "converter=org.apache.kafka.connect.converters.ByteArrayConverter"
		worker := testbed.WriteFile(t, r.dir+"/worker.properties", strings.Join(append(r.settings("consumer.", testbed.Properties{"auto.offset.reset": "latest"}),
			"bootstrap.servers="+r.Bootstrap(), "key."+converter, "value."+converter, "plugin.discovery=service_load",
			"offset.storage.file.filename="+r.dir+"/offsets", "listeners=http://"+testbed.FreeAddr(t, "127.0.0.1")), "\n"))
		sink := testbed.WriteFile(t, r.dir+"/sink.properties", "name=sink\nconnector.class=Sink\ntopics=orders\n")
		must.Succeed(t, os.MkdirAll(r.dir+"/META-INF/services", 0o755))
		testbed.WriteFile(t, r.dir+"/META-INF/services/org.apache.kafka.connect.sink.SinkConnector", "Sink")
		classPath := compiled(t, []string{"org.apache.kafka:connect-runtime:" + newest, "org.apache.kafka:kafka-tools:" + newest}, "plain", "connect")
		app := r.start(t, java, "-cp", r.dir+":"+classPath, "org.apache.kafka.connect.cli.ConnectStandalone", worker, sink)
		testbed.Eventually(t, "the task", func() bool { return r.stable(t, "connect-sink") || !app.Running() })
		r.compare(t, attach(t, app), model.Java, newest, "connect-sink")
	})
	t.Run("quarkus", func(t *testing.T) {
		settings := r.settings("-Dmp.messaging.incoming.orders.", testbed.Properties{"group.id": "quarkus"})
		app := r.start(t, java, append(settings, "-jar", packaged(t, "quarkus", "quarkus/src/main/java/app/Orders.java")+"/quarkus-app/quarkus-run.jar")...)
		testbed.Eventually(t, "the channel", func() bool { return r.stable(t, "quarkus") || !app.Running() })
		r.compare(t, attach(t, app), model.Java, "4", "quarkus")
	})
}

func (r *rig) stable(t *testing.T, group string) bool {
	described, _ := r.Admin.DescribeGroups(t.Context(), group)
	return described[group].State == "Stable"
}
