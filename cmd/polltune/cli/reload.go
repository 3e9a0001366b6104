package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/polltune/polltune/internal/command/cmdline"
	"github.com/polltune/polltune/model"
)

// settleTime is how long changed files must stay as they are, so that a
// half-written one, or the first of several, is not taken up. It is chosen, not measured.
const settleTime = time.Second

// reloader says which settings a sidecar runs on, as their files change.
type reloader struct {
	flags *watchFlags
	env   *environment
	log   *zap.Logger

	current reading
	// pinned is the last credentials that were not empty: those that --brokers is known to go with.
	pinned credentials
	// files is from just before the last reading.
	files []os.FileInfo
	// warned is the last refusal that was logged.
	warned string
	// noted holds the notes on the settings that were last logged.
	noted []string
}

func newReloader(flags *watchFlags, env *environment, log *zap.Logger) *reloader {
	r := &reloader{flags: flags, env: env, log: log}
	r.files = r.stat()
	r.adopt(flags.read(env))
	return r
}

func (r *reloader) adopt(next reading) {
	r.current, r.warned = next, ""
	if found := r.flags.credentials(next); len(found.brokers)+len(found.security) > 0 {
		r.pinned = found
	}
}

// logNotes leaves out what it logged last time, since finding the process also starts the engine over.
func (r *reloader) logNotes() {
	logged := r.noted
	r.noted = nil
	for _, consumer := range r.current.consumers {
		for _, note := range consumer.Notes {
			if !slices.Contains(logged, note) && !slices.Contains(r.noted, note) {
				r.log.Warn("check the consumer's settings", zap.String("why", note))
			}
			r.noted = append(r.noted, note)
		}
	}
}

// stat follows links, so it also sees the swap by which Kubernetes updates a volume. A missing file or a pipe is nil.
func (r *reloader) stat() (files []os.FileInfo) {
	for _, path := range append([]string{r.flags.KafkaConfig}, r.flags.ConsumerConfig...) {
		var info os.FileInfo
		if !readOnce(path) {
			info, _ = os.Stat(path)
		}
		files = append(files, info)
	}
	return files
}

func sameFiles(a, b []os.FileInfo) bool {
	return slices.EqualFunc(a, b, func(a, b os.FileInfo) bool {
		if a == nil || b == nil {
			return a == b
		}
		return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
	})
}

// awaitChange returns when ctx ends, or once it has taken up settings that need a new engine.
func (r *reloader) awaitChange(ctx context.Context, interval time.Duration) {
	for pause(ctx, interval) {
		// Unreadable settings may be mended in ways that the files do not show, such as by a process that starts.
		if (r.current.err != nil || !sameFiles(r.files, r.stat())) && r.reload(ctx) {
			r.log.Info("the settings have changed, so starting over with them")
			return
		}
	}
}

// reload takes up the settings if they have settled and are fit for use, and reports whether they need a new engine.
func (r *reloader) reload(ctx context.Context) bool {
	files := r.stat()
	if !sameFiles(r.files, files) && !pause(ctx, settleTime) {
		return false
	}
	next := r.flags.read(r.env)
	if !sameFiles(files, r.stat()) {
		return false
	}
	r.files = files
	if err := r.unfit(next); err != nil {
		if err.Error() != r.warned {
			r.log.Warn("the changed settings are not taken up, so the last good ones stay in use", zap.String("why", err.Error()))
		}
		r.warned = err.Error()
		return false
	}
	changed := !reflect.DeepEqual(withoutSecrets(r.current), withoutSecrets(next))
	r.adopt(next)
	return changed
}

// unfit says why the sidecar must not move to these settings. A file that was cut short is often still valid, so one that has lost something vital counts too.
func (r *reloader) unfit(next reading) error {
	was, now := r.flags.credentials(r.current), r.flags.credentials(next)
	switch {
	case next.err != nil && r.current.err == nil && next.process == r.current.process:
		return next.err
	case len(was.brokers) > 0 && len(now.brokers) == 0:
		return errors.New("they no longer name any brokers; if that is meant, restart polltune")
	case len(r.flags.Brokers) == 0 && cmdline.CheckBrokers(now.brokers) != nil:
		return errors.New("they name a broker that is not HOST:PORT, such as kafka:9092")
	case len(r.flags.Group) == 0 && slices.ContainsFunc(r.current.consumers, namesGroup) && !slices.ContainsFunc(next.consumers, namesGroup):
		return errors.New("they no longer name any group; to watch the whole cluster, restart polltune")
	case len(r.flags.Brokers) > 0 && !r.flags.sameCluster(r.pinned, now):
		return fmt.Errorf("%w, while --brokers stays the same; change or remove --brokers, and restart polltune", otherCluster(now))
	}
	return nil
}

func namesGroup(c model.Consumer) bool { return c.Group != "" }

// withoutSecrets leaves what an engine is built from. Connections take up new secrets themselves, so a rotation loses no history.
func withoutSecrets(r reading) reading {
	plain := reading{consumers: append(slices.Clone(r.consumers), r.own)}
	for i := range plain.consumers {
		consumer := &plain.consumers[i]
		consumer.Security = model.Security{protocolKey: consumer.Security[protocolKey]}
	}
	if r.err != nil {
		plain.err = errors.New(r.err.Error())
	}
	return plain
}

// pause reports whether the time passed before ctx ended.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}
