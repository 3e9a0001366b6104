// Package check tests the connection, the rights and the sources that polltune
// would use, and says how to mend each failure. It asks for nothing that the sidecar does not.
package check

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/polltune/polltune/internal/engine"
	"github.com/polltune/polltune/model"
)

// Options are what a check needs besides the engine's configuration.
type Options struct {
	// Topics are tested along with those that the groups show.
	Topics  []string
	Timeout time.Duration
	// Notes are remarks on settings other than the consumers'.
	Notes []string
}

// sampleFor is the least time in which the engine tries every source.
const sampleFor = time.Second

type checker struct {
	engine.Config
	Options
	report Report
}

// Run returns an error only for a configuration that the engine refuses.
func Run(ctx context.Context, config engine.Config, options Options) (*Report, error) {
	c := &checker{Config: config, Options: options, report: Report{Version: reportVersion}}
	c.checkSettings()
	connected := false
	if len(c.Kafka.Brokers) > 0 && slices.ContainsFunc(kafkaSources(), c.enabled) {
		var err error
		if connected, err = c.checkConnection(ctx); err != nil {
			return nil, err
		}
	}
	if !connected {
		config.Sources = slices.DeleteFunc(model.Sources(), func(s model.Source) bool { return !s.Direct() || !c.enabled(s) })
	}
	measurer, err := engine.New(config)
	if err != nil {
		return nil, err
	}
	snapshot, _ := measurer.Measure(ctx, sampleFor, func(string) {})
	measurer.Close()
	if snapshot.Cluster != nil {
		if err := c.checkRights(ctx, snapshot); err != nil {
			return nil, err
		}
	}
	c.checkSources(snapshot, connected)
	c.report.OK = c.report.Count(Failed) == 0
	return &c.report, nil
}

func kafkaSources() []model.Source {
	return []model.Source{model.SourceGroup, model.SourceTrace, model.SourceShadow}
}

func (c *checker) enabled(source model.Source) bool {
	return c.Sources == nil || slices.Contains(c.Sources, source)
}

// unavailable is a failure only if one of the sources was asked for by name.
func (c *checker) unavailable(sources ...model.Source) Status {
	if c.Sources != nil && slices.ContainsFunc(sources, c.enabled) {
		return Failed
	}
	return Warning
}

func (c *checker) add(result Result) { c.report.Checks = append(c.report.Checks, result) }

func (c *checker) checkSettings() {
	const name = "settings"
	if c.Unreadable != nil {
		c.add(Result{Name: name, Status: Failed, Detail: c.Unreadable.Error(), Mend: "correct that; polltune settings FILE shows what is understood"})
	}
	notes := slices.Concat(c.Options.Notes, c.Config.Notes)
	for _, consumer := range c.Consumers {
		if consumer.Described && c.Unreadable == nil {
			detail := fmt.Sprintf("a consumer (client %s)", consumer.Client)
			if consumer.Group != "" {
				detail += fmt.Sprintf(" in group %q", consumer.Group)
			}
			c.add(Result{Name: name, Status: OK, Detail: detail})
		}
		notes = append(notes, consumer.Notes...)
	}
	slices.Sort(notes)
	for _, note := range slices.Compact(notes) {
		c.add(Result{Name: name, Status: Warning, Detail: note})
	}
}
