package process

import (
	"debug/buildinfo"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/polltune/polltune/internal/settings"
	"github.com/polltune/polltune/model"
)

var goModules = map[string]model.Client{
	"github.com/twmb/franz-go":      model.FranzGo,
	"github.com/IBM/sarama":         model.Sarama,
	"github.com/Shopify/sarama":     model.Sarama,
	"github.com/segmentio/kafka-go": model.KafkaGo,
}

// pythonPackage matches the folder in which pip or a system's packages record an installation.
var pythonPackage = regexp.MustCompile(`^(kafka_python|kafka_python_ng|aiokafka)-(\d[\w.]*?)(-py[\d.]+)?\.(dist|egg)-info$`)

// clients lists the Kafka clients that the process may be using. What it has loaded counts before what is installed.
func (p proc) clients() []settings.Seen {
	if p.PID == 0 {
		return nil
	}
	mapped, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", p.PID))
	maps := func(part string) bool { return strings.Contains(string(mapped), part) }
	program := path.Base(p.executable)
	switch {
	case maps("/libjvm.so"):
		return []settings.Seen{p.seen(model.Java, "", "the JVM")}
	case p.runsLibrdkafka():
		return []settings.Seen{p.seen(model.Librdkafka, "", "the threads")}
	case strings.HasPrefix(program, "python") || maps("/libpython"):
		installed := p.pythonClients()
		if !maps("/aiokafka/") {
			return installed
		}
		loaded := p.seen(model.AIOKafka, "", "the libraries")
		if at := slices.IndexFunc(installed, func(s settings.Seen) bool { return s.Client == loaded.Client }); at >= 0 {
			loaded.Version = installed[at].Version
		}
		return []settings.Seen{loaded}
	case maps("/librdkafka"):
		return []settings.Seen{p.seen(model.Librdkafka, "", "the libraries")}
	case slices.Contains([]string{"node", "nodejs", "bun", "deno"}, program):
		return p.nodeClients()
	default:
		return p.goClients()
	}
}

func (p proc) seen(client model.Client, version, evidence string) settings.Seen {
	return settings.Seen{Client: client, Version: version, Basis: fmt.Sprintf("%s of process %d", evidence, p.PID)}
}

// runsLibrdkafka goes by the library's main thread, which also shows where it is linked statically, as for Go and Rust.
func (p proc) runsLibrdkafka() bool {
	threads, _ := procfs.AllThreads(p.PID)
	return slices.ContainsFunc(threads, func(thread procfs.Proc) bool {
		name, _ := thread.Comm()
		return name == "rdk:main"
	})
}

func (p proc) goClients() (found []settings.Seen) {
	info, err := buildinfo.ReadFile(p.path("exe"))
	if err != nil {
		return nil
	}
	for _, module := range info.Deps {
		if client, known := goModules[module.Path]; known {
			found = append(found, p.seen(client, strings.TrimPrefix(module.Version, "v"), "the Go modules"))
		}
	}
	return found
}

// pythonClients returns those of the first folder on the import path that has any.
func (p proc) pythonClients() (found []settings.Seen) {
	for _, folder := range p.pythonPath() {
		entries, _ := os.ReadDir(p.onDisk(folder))
		for _, entry := range entries {
			if match := pythonPackage.FindStringSubmatch(entry.Name()); match != nil {
				client := model.KafkaPython
				if match[1] == "aiokafka" {
					client = model.AIOKafka
				}
				found = append(found, p.seen(client, match[2], "the installed packages"))
			}
		}
		if len(found) > 0 {
			break
		}
	}
	return found
}

func (p proc) pythonPath() []string {
	folders := append([]string{path.Dir(p.script())}, strings.Split(p.variable("PYTHONPATH"), ":")...)
	// A virtual environment's interpreter is a link, so only the command line or the search path shows it.
	var prefixes []string
	if len(p.args) > 0 && strings.Contains(p.args[0], "/") {
		prefixes = append(prefixes, path.Dir(path.Dir(p.absolute(p.args[0]))))
	}
	first, _, _ := strings.Cut(p.variable("PATH"), ":")
	prefixes = append(prefixes, p.variable("VIRTUAL_ENV"), path.Dir(first), path.Join(p.variable("HOME"), ".local"), "/usr/local", path.Dir(path.Dir(p.executable)))
	for _, prefix := range prefixes {
		versions, _ := os.ReadDir(p.onDisk(path.Join(prefix, "lib")))
		for _, version := range versions {
			if lib := path.Join(prefix, "lib", version.Name()); strings.HasPrefix(version.Name(), "python3") {
				folders = append(folders, lib+"/site-packages", lib+"/dist-packages")
			}
		}
	}
	return folders
}

// nodeClients looks where Node does, and from the working directory too, since a process's title can hide its script.
func (p proc) nodeClients() []settings.Seen {
	for _, start := range []string{path.Dir(p.script()), "."} {
		for folder, last := p.absolute(start), ""; folder != last; folder, last = path.Dir(folder), folder {
			var manifest struct{ Version string }
			if json.Unmarshal(p.read(path.Join(folder, "node_modules/kafkajs/package.json")), &manifest) == nil {
				return []settings.Seen{p.seen(model.KafkaJS, model.Label(manifest.Version), "the installed packages")}
			}
		}
	}
	return nil
}
