package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"go.uber.org/zap"

	"github.com/polltune/polltune/dialect"
	"github.com/polltune/polltune/internal/engine"
	"github.com/polltune/polltune/internal/process"
	"github.com/polltune/polltune/model"
)

// pidFlag is a process id, process.Auto, or 0 for none.
type pidFlag int

func (p *pidFlag) UnmarshalText(text []byte) error {
	pid, err := strconv.ParseUint(string(text), 10, 31)
	switch {
	case string(text) == "auto":
		*p = process.Auto
	case err != nil:
		return fmt.Errorf("%q is neither a process id nor auto", text)
	default:
		*p = pidFlag(pid)
	}
	return nil
}

// found is empty without --pid.
func (f *settingsFlags) found() process.Found {
	if f.finder == nil {
		return process.Found{}
	}
	return f.finder.Found()
}

// locate is found, after one look for a command that does no searching of its own.
func (f *settingsFlags) locate(env *environment) (process.Found, error) {
	if f.finder != nil || f.PID == 0 {
		return f.found(), nil
	}
	finder := process.NewFinder(int(f.PID))
	if f.PID != process.Auto {
		_ = finder.Locate(env.ctx, 0) // a process's settings can be read whether or not it consumes
		return finder.Found(), nil
	}
	err := finder.Locate(env.ctx, process.Patience)
	return finder.Found(), err
}

func (f *watchFlags) known(env *environment) func() process.Known {
	return func() process.Known {
		consumers, _ := f.load(env) // the command reports the error
		named := slices.ContainsFunc(consumers, func(c model.Consumer) bool { return c.Group != "" })
		return process.Known{Kafka: f.kafkaConfig(env, consumers, zap.NewNop()), Groups: named || len(f.Group) > 0 || f.picksGroups()}
	}
}

// search finds from the process what flags and settings leave open.
func (f *watchFlags) search(env *environment) {
	if f.finder != nil {
		f.finder.Search(env.ctx, process.Patience, f.known(env))
	}
}

// followProcess goes on searching until ctx ends or it finds something new, and then calls restart.
func (f *watchFlags) followProcess(ctx context.Context, env *environment, log *zap.Logger, interval time.Duration, restart func()) {
	if f.finder == nil || !f.finder.AwaitChange(ctx, interval, f.known(env)) {
		return
	}
	defer restart()
	if found := f.found(); found.Problem != "" {
		log.Warn("still looking for the consumer", zap.String("why", found.Problem))
	} else {
		// Where the settings name the groups, none is searched for.
		groups := zap.Skip()
		if len(found.Groups) > 0 {
			groups = zap.Strings("groups", found.Groups)
		}
		log.Info("found the consumer", zap.Int("pid", found.PID), zap.String("client", string(found.Client.Client)), groups)
	}
}

// addFound has the engine watch the process's groups or, where it has none, only the process.
func (f *watchFlags) addFound(config *engine.Config) {
	if f.finder == nil {
		return
	}
	found := f.found()
	if found.Problem != "" {
		config.Notes = append(config.Notes, "Not everything could be found from the process: "+found.Problem+".")
	}
	if found.PID == 0 {
		config.Agent = nil
	}
	if len(config.Watch.Groups) == 0 && !f.picksGroups() {
		config.Watch.Groups = found.Groups
	}
	unconfirmed := len(config.Kafka.Brokers) == 0 && len(found.Candidates) > 0
	if unconfirmed {
		config.Kafka.Brokers = found.Candidates
	}
	// Brokers and a process id that the user gave still mean the whole cluster. A sidecar in every pod must not read it.
	wholeCluster := found.Searched && f.PID != process.Auto && !found.FoundBroker() || f.picksGroups()
	if !unconfirmed && (len(config.Watch.Groups) > 0 || wholeCluster) {
		return
	}
	if config.Sources == nil {
		// A source that is listed counts as asked for, and jvm would then be down beside any other process.
		config.Sources = slices.DeleteFunc(model.Sources(), func(s model.Source) bool {
			return s == model.SourceJVM && !f.Attach && !dialect.IsJava(found.Client.Client)
		})
	}
	config.Sources = slices.DeleteFunc(slices.Clone(config.Sources), func(s model.Source) bool { return !s.Direct() })
}

// nothingToRead fails when no source would know where to look.
func (f *watchFlags) nothingToRead(config engine.Config) error {
	switch found := f.found(); {
	case len(config.Kafka.Brokers) > 0 || f.AppMetricsURL != "" || f.Attach && found.PID != 0:
		return nil
	case found.Problem != "":
		return usageError(fmt.Errorf("no brokers are known: %s", found.Problem))
	default:
		return usageError(engine.ErrNoBrokers)
	}
}

// withProblem adds to a failure what the search could not find.
func (f *watchFlags) withProblem(err error) error {
	if problem := f.found().Problem; problem != "" {
		return errors.Join(err, errors.New(problem))
	}
	return err
}
