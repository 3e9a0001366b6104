package engine

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/polltune/polltune/advisor/scope"
	"github.com/polltune/polltune/collector/logread"
	"github.com/polltune/polltune/collector/trace"
	"github.com/polltune/polltune/model"
)

const (
	// traceEvery lets the budget save up the requests of a watch.
	traceEvery = 10 * time.Minute
	// retryTraceAfter applies while the trace lacks a topic, or traffic that has begun since.
	retryTraceAfter = time.Minute
	shadowEvery     = time.Minute
	watchFor        = 5 * time.Second
	// firstShadow is short, so that the first advice comes soon. Later the budget ends most samples.
	firstShadow, laterShadow = 2 * time.Second, 12 * time.Second
	// With fewer requests to each broker, a watch would poll less often than every 20 ms.
	leastTraceRequests, leastShadowRequests = 400, 30
)

// schedule is when Run last started each kind of sample.
type schedule struct {
	traced, shadowed time.Time
	// mendAt, if set, is when to trace the topics that a fault left out of the last trace.
	mendAt time.Time
	// tryAt is the earliest time for the next trial.
	tryAt time.Time
	// frugal is set if the last trace left large batches to other replicas, and lucky if the last draw lets the next read them.
	frugal, lucky bool
	drawn         time.Time
	// interrupted asks for a short shadow sample, to show soon that the source is back.
	interrupted bool
}

// retryInterrupted makes a sample that a broker's fault cut short due again at that time. The budget still applies.
func (s *schedule) retryInterrupted(result outcome, at time.Time) {
	if result.trace != nil {
		if s.mendAt = (time.Time{}); logread.Passing(result.traceErr) {
			s.mendAt = at
		}
	}
	if len(result.tried) < len(result.trials) {
		s.tryAt = at.Add(shadowEvery)
	}
	if len(result.shadows) > 0 {
		if s.interrupted = logread.Passing(result.shadowErr); s.interrupted {
			s.shadowed = at.Add(-shadowEvery)
		}
	}
}

// Run collects every interval, samples as the budget allows, and publishes after
// each, until ctx ends. It logs advice when it appears, changes or clears.
func (e *Engine) Run(ctx context.Context, interval time.Duration, publish func(*scope.Scope, *model.Report)) {
	timeout := max(min(interval, collectTimeout), 2*time.Second)
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	// Replicas that start together must not all read at once.
	jitter := time.After(rand.N(interval))
	var (
		last     schedule
		finished chan outcome
		journal  = newJournal(e.Log)
	)
	if e.wholeCluster() && e.group != nil {
		e.Log.Info("no group is named, so watching the whole cluster")
	}
	e.collect(ctx, timeout)
	collected := e.now()
	for {
		report := e.advise()
		if ctx.Err() == nil {
			publish(e.scope, report)
			journal.write(report)
		}
		if jitter == nil && finished == nil {
			if next := e.nextJob(&last); !next.empty() {
				finished = make(chan outcome, 1)
				go func(done chan<- outcome) { done <- e.sampler.run(ctx, next) }(finished)
			}
		}
		select {
		case <-ctx.Done():
			if finished != nil {
				<-finished
			}
			return
		case <-jitter:
			jitter = nil
		case result := <-finished:
			finished = nil
			last.retryInterrupted(result, e.now().Add(interval/2))
			first := e.samples.trace == nil && result.trace != nil
			// The first advice should rest on the direct sources too, which need a second reading.
			if e.accept(result); first {
				sleep(ctx, min(interval, shortestWindow)-e.now().Sub(collected))
				e.collect(ctx, timeout)
			}
		case <-ticker.C:
			e.collect(ctx, timeout)
			collected = e.now()
		}
	}
}

// nextJob starts one kind of sample at a time, since they spend the same bytes.
func (e *Engine) nextJob(last *schedule) job {
	now := e.now()
	next := job{cluster: e.cluster}
	if e.cluster == nil {
		return next
	}
	if next.tracing, next.kept = e.nextTrace(last); !next.empty() {
		return next
	}
	if e.sampler.shadow == nil || !affords(e.sampler.shadowReader, leastShadowRequests) {
		return next
	}
	// The shadow's first fetch would download the very batch that the trace has left unread.
	if last.frugal && e.lacksSizes() {
		e.setHealth(model.SourceShadow, nil, "it waits for its turn among the group's replicas, since one batch may be more than its read budget")
		return next
	}
	if last.tryAt.IsZero() && len(e.trials) > 0 {
		// Replicas that start together have just traced together, so they spread their trials out.
		last.tryAt = now.Add(time.Duration(rand.Float64() * (1 - e.share) * float64(shadowEvery)))
	}
	switch {
	case last.shadowed.IsZero() || (last.interrupted && now.Sub(last.shadowed) >= shadowEvery):
		next.shadows = e.shadowTargets(e.needsShadow, firstShadow, firstShadowShare)
	case now.Sub(last.shadowed) >= shadowEvery:
		next.shadows = e.shadowTargets(e.needsShadow, laterShadow, laterShadowShare)
	}
	if len(next.shadows) > 0 {
		last.shadowed = now
	} else if len(e.trials) > 0 && !now.Before(last.tryAt) {
		next.trials, last.tryAt = e.trialJobs(firstShadow), now.Add(traceEvery)
	}
	return next
}

// nextTrace returns a plan without topics unless a trace is due. A trace that only mends the last one keeps its other topics.
func (e *Engine) nextTrace(last *schedule) (plan trace.Plan, kept []string) {
	now := e.now()
	since, mending := now.Sub(last.traced), !last.mendAt.IsZero() && !now.Before(last.mendAt)
	if e.sampler.trace == nil || since < retryTraceAfter && !mending || !affords(e.sampler.traceReader, leastTraceRequests) {
		return plan, nil
	}
	// One batch can be more than a replica's budget. Each minute, about one of a group's replicas may read one all the same.
	if now.Sub(last.drawn) >= retryTraceAfter {
		last.drawn, last.lucky = now, rand.Float64() < e.share
	}
	plan = e.tracePlan(watchFor)
	plan.Frugal = !last.lucky
	switch {
	case len(plan.Topics) == 0:
		return plan, nil
	case !last.mendAt.IsZero() && since < traceEvery:
		kept = slices.DeleteFunc(slices.Clone(plan.Topics), func(name string) bool { return slices.Contains(e.samples.missed, name) })
		if plan.Topics = slices.DeleteFunc(plan.Topics, func(name string) bool { return !slices.Contains(e.samples.missed, name) }); !mending {
			plan.Topics = nil
		} else if len(plan.Topics) == 0 {
			last.mendAt = time.Time{}
		}
	case e.traceDue(plan.Topics, since), last.frugal && last.lucky && e.lacksSizes():
		last.traced, last.frugal = now, plan.Frugal
	default:
		plan.Topics = nil
	}
	return plan, kept
}

// affords keeps a sample from starting with too few requests to say anything.
func affords(reader *logread.Reader, requests int) bool {
	available, _ := reader.Available()
	return available >= requests
}

func (e *Engine) lacksSizes() bool {
	for _, topic := range e.samples.trace.Topics {
		if topic.SizesUnknown {
			return true
		}
	}
	return false
}

func (e *Engine) traceDue(topics []string, sinceLast time.Duration) bool {
	if sinceLast >= traceEvery {
		return true
	}
	for _, name := range topics {
		traced := e.samples.trace.Topics[name]
		if traced == nil {
			return true
		}
		var produced float64
		if topic := e.cluster.Topics[name]; topic != nil {
			for _, partition := range topic.Partitions {
				produced += partition.ProduceRate.Value
			}
		}
		// In a whole cluster some topic has always just woken, so there the schedule alone decides.
		if traced.Missed(produced) && !e.wholeCluster() {
			return true
		}
	}
	return false
}
