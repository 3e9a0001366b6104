package engine

import (
	"context"
	"errors"

	"go.uber.org/zap"

	"github.com/polltune/polltune/model"
)

// setHealth records how a source did, and logs when it goes down or comes back.
func (e *Engine) setHealth(source model.Source, err error, caveat string) {
	if errors.Is(err, context.Canceled) {
		return
	}
	old, seen := e.health[source]
	health := model.Health{Source: source, Up: true, Why: caveat, LastSuccess: e.now()}
	if err != nil {
		health = model.Health{Source: source, Why: err.Error(), LastSuccess: old.LastSuccess}
	}
	e.health[source] = health
	first := !seen || old.Why == model.NotSampledYet
	name := zap.String("source", string(source))
	switch {
	case health.Up && (first || !old.Up):
		e.Log.Info("source up", name)
	case !health.Up && (first || old.Up):
		e.Log.Warn("source down", name, zap.String("why", health.Why))
	}
}

var errNoHook = errors.New("the application's metrics no longer have polltune_hook_* series")
