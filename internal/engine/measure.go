package engine

import (
	"context"
	"slices"
	"time"

	"github.com/polltune/polltune/advisor"
	"github.com/polltune/polltune/model"
)

const (
	// collectTimeout bounds one collection from Kafka.
	collectTimeout = 10 * time.Second
	// shortestWindow is the least time between two collections that gives usable rates.
	shortestWindow = time.Second
	// ampleQuiet is how long the application is measured after the sampling, and enoughFetches how many give its rate to 5%.
	ampleQuiet    = 2500 * time.Millisecond
	enoughFetches = 20
)

// Measure watches for about length and returns one report. It tells progress
// what it is doing, and returns at once when there is nothing to measure.
func (e *Engine) Measure(ctx context.Context, length time.Duration, progress func(step string)) (*model.Snapshot, *model.Report) {
	progress("connecting")
	e.collect(ctx, collectTimeout)
	began := e.now()
	if !e.anythingToMeasure() {
		return e.scope.Snapshot, e.advise()
	}

	// One after another, so that each knows the traffic and what the last has left of the budget.
	if plan := e.tracePlan(length); len(plan.Topics) > 0 {
		progress("tracing the log")
		e.accept(e.sampler.run(ctx, job{cluster: e.cluster, tracing: plan}))
	}
	if e.sampler.shadow != nil {
		sampling := min(length, 10*time.Second) * 3 / 10
		sleep(ctx, shortestWindow-e.now().Sub(began))
		e.collect(ctx, collectTimeout)
		progress("shadowing")
		e.accept(e.sampler.run(ctx, job{cluster: e.cluster, shadows: e.shadowTargets(e.needsShadow, sampling, firstShadowShare)}))
		// This early look is only to learn what to try, so the advisor does not remember it.
		_, _, e.trials = advisor.Step(advisor.State{}, e.Advisor, e.scope)
		progress("trying the advice")
		e.accept(e.sampler.run(ctx, job{cluster: e.cluster, trials: e.trialJobs(sampling)}))
	}

	progress("measuring the application")
	sleep(ctx, max(length/2, shortestWindow)-e.now().Sub(began))
	e.collect(ctx, collectTimeout)
	switch left := length - e.now().Sub(began); {
	case e.disturbedApplication():
		e.measureUndisturbed(ctx, max(left, min(length/2, ampleQuiet), shortestWindow))
	case left >= shortestWindow/2:
		sleep(ctx, left)
		e.collect(ctx, collectTimeout)
	}
	return e.scope.Snapshot, e.advise()
}

// disturbedApplication reports whether polltune's own work may have changed the figures of a busy consumer here.
// On two cores, tracing and the recompiling after an attach took up to 30% off its fetches, and tripled its CPU.
func (e *Engine) disturbedApplication() bool {
	worked := e.sampler.trace != nil || e.sampler.shadow != nil || e.Agent != nil
	return worked && (e.PID != 0 || !e.wholeCluster()) && slices.ContainsFunc(e.observations, func(o model.Observation) bool {
		return o.Rate(o.Recent.Fetches).Value*ampleQuiet.Seconds() >= enoughFetches
	})
}

// measureUndisturbed reads the direct sources again while polltune does nothing else.
// A consumer whose fetches are too few or too uneven for so short a look keeps its earlier figures.
func (e *Engine) measureUndisturbed(ctx context.Context, length time.Duration) {
	earlier := e.observations
	for _, source := range e.direct {
		source.RestartWindow()
	}
	sleep(ctx, length)
	e.collect(ctx, collectTimeout)
	for _, old := range earlier {
		at := slices.IndexFunc(e.observations, func(o model.Observation) bool { return o.Source == old.Source && o.Group == old.Group })
		if at >= 0 && !supersedes(&e.observations[at], &old) {
			e.observations[at] = old
		}
	}
	e.resolve()
}

func supersedes(quiet, earlier *model.Observation) bool {
	// Fewer fetches also mean fewer bytes of framing, so equal traffic can differ by this much.
	const alike = 1.3
	traffic := model.Ratio(quiet.Rate(quiet.Recent.Bytes), earlier.Rate(earlier.Recent.Bytes)).Or(1)
	return quiet.Window >= earlier.Window || quiet.Recent.Fetches.Value >= enoughFetches && traffic < alike && traffic > 1/alike
}

func (e *Engine) anythingToMeasure() bool {
	if e.cluster == nil {
		return len(e.observations) > 0
	}
	return slices.ContainsFunc(e.cluster.Groups, func(g *model.Group) bool { return g.Problem == "" })
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
