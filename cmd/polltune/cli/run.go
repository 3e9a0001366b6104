package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	versioninfo "github.com/prometheus/client_golang/prometheus/collectors/version"
	toolkit "github.com/prometheus/exporter-toolkit/web"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/polltune/polltune/advisor/scope"
	"github.com/polltune/polltune/internal/command/cmdline"
	"github.com/polltune/polltune/internal/engine"
	"github.com/polltune/polltune/internal/output/export"
	"github.com/polltune/polltune/internal/output/web"
	"github.com/polltune/polltune/model"
)

type runCommand struct {
	watchFlags
	Interval      time.Duration `help:"How often lag and the direct sources are read." default:"15s"`
	ListenAddress string        `name:"web.listen-address" help:"Where to serve /metrics, /advice and the status page." default:":9309"`
	WebConfigFile string        `name:"web.config.file" help:"exporter-toolkit's file for TLS and basic auth." placeholder:"FILE"`
	exportFlags
	logFlags

	// observe, if set, sees each report as it is published.
	observe func(*model.Report)
}

func (*runCommand) Help() string {
	return `Examples:

  polltune run --consumer-config /config/application.yml
  polltune run --brokers kafka:9092 --group orders --app-metrics-url http://localhost:8080/actuator/prometheus
  polltune run --brokers kafka:9092     (the whole cluster)`
}

const shortestInterval = 100 * time.Millisecond

func (c *runCommand) Run(env *environment) error {
	if err := c.check(); err != nil {
		return usageError(err)
	}
	if c.Interval < shortestInterval {
		return usageError(fmt.Errorf("--interval must be at least %s", shortestInterval))
	}
	if err := toolkit.Validate(c.WebConfigFile); err != nil {
		return usageError(fmt.Errorf("--web.config.file: %w", err))
	}
	listener, err := net.Listen("tcp", c.ListenAddress)
	if err != nil {
		return fmt.Errorf("--web.listen-address: %w", err)
	}
	return c.serve(env, listener, c.logger(env.Stderr))
}

// serve runs the sidecar until the environment's context ends.
func (c *runCommand) serve(env *environment, listener net.Listener, log *zap.Logger) error {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), versioninfo.NewCollector("polltune"))
	options, err := c.exportOptions(c.Interval, c.Shard)
	if err != nil {
		return usageError(err)
	}
	exporter := export.New(registry, options)
	server := web.New(exporter)
	server.MaxAge = options.MaxAge
	publish := func(snapshot *scope.Scope, report *model.Report) {
		exporter.Publish(snapshot, report)
		server.Publish(report)
		if c.observe != nil {
			c.observe(report)
		}
	}
	settings := newReloader(&c.watchFlags, env, log)
	if err := c.prepare(settings.current); err != nil {
		listener.Close()
		return err
	}
	log.Info("listening", zap.String("address", listener.Addr().String()), zap.String("version", cmdline.Version(programName)))
	tasks, ctx := errgroup.WithContext(env.ctx)
	tasks.Go(func() error { return server.Serve(ctx, listener, c.WebConfigFile, log) })
	tasks.Go(func() error {
		for ctx.Err() == nil {
			if err := c.watch(ctx, settings, registry, publish); err != nil {
				return err
			}
		}
		return nil
	})
	return tasks.Wait()
}

// prepare refuses a command line that no change to the settings could mend, and tunes the runtime.
func (c *runCommand) prepare(first reading) error {
	if _, usage := errors.AsType[cmdline.ExitError](first.err); usage {
		return first.err
	}
	if first.err == nil && len(c.Brokers)+len(c.credentials(first).brokers)+len(c.ConsumerConfig) == 0 && c.AppMetricsURL == "" && c.PID == 0 {
		return usageError(engine.ErrNoBrokers)
	}
	if os.Getenv("GOGC") == "" {
		// A sidecar's heap is small and its memory counts in every pod. A whole cluster's costs more CPU to collect,
		// so it gets only what keeps 50,000 series within 80 MiB.
		percent := 75
		if len(c.Group) > 0 || c.PID != 0 || first.err != nil || slices.ContainsFunc(first.consumers, namesGroup) {
			percent = 50
		}
		debug.SetGCPercent(percent)
	}
	return nil
}

// watch runs one engine, until ctx ends or the settings change. A sidecar must
// not take its pod down, so settings that cannot be read are only reported.
func (c *runCommand) watch(parent context.Context, settings *reloader, registry prometheus.Registerer, publish func(*scope.Scope, *model.Report)) error {
	env, log, current := settings.env, settings.log, settings.current
	config := c.engineConfig(env, current.consumers, log)
	// Brokers and credentials must come from one reading, and --kafka-config may have changed since.
	config.Kafka = c.connectAs(env, current, log)
	config.Kafka.Registry, config.Unreadable = registry, current.err
	c.addFound(&config)
	c.widen(&config.Watch)
	settings.logNotes()
	if current.err != nil {
		log.Error("cannot read the consumer's settings", zap.String("why", current.err.Error()))
	}
	sidecar, err := engine.New(config)
	if err != nil {
		return usageError(err)
	}
	ctx, restart := context.WithCancel(parent)
	var watchers sync.WaitGroup
	watchers.Go(func() {
		defer restart()
		settings.awaitChange(ctx, c.Interval)
	})
	watchers.Go(func() { c.followProcess(ctx, env, log, c.Interval, restart) })
	sidecar.Run(ctx, c.Interval, publish)
	sidecar.Close()
	watchers.Wait()
	if parent.Err() == nil {
		settings.reload(parent)
	}
	return nil
}
