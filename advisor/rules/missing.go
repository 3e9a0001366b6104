package rules

import (
	"fmt"
	"strings"

	"github.com/polltune/polltune/dialect"
	"github.com/polltune/polltune/model"
)

// What rules often lack.
const (
	needsProcessingTime = "polltune does not know how long a record takes to process"
	needsDirectSource   = "the application's own fetches were not measured. Run polltune in its pod or on its host, with --pid if other consumers run there too"
)

// whyUnknown says which of these settings polltune does not know, and how to supply them.
func whyUnknown(v View, keys ...model.Key) string {
	if !v.Consumer.Described {
		return "the consumer's settings are unknown: give --consumer-config, --pid or --set"
	}
	var unknown []string
	for _, key := range keys {
		if !v.Knows(key) {
			unknown = append(unknown, string(key))
		}
	}
	return fmt.Sprintf("the given settings leave out %s, and the defaults depend on the client: name it with --client, or add what is missing with --set", strings.Join(unknown, " and "))
}

// whyNoProcessingTime says what is really missing for this application.
func whyNoProcessingTime(v View) string {
	switch app := v.Health(model.SourceApp); {
	case app != nil && !app.Up:
		return needsProcessingTime + ", because --app-metrics-url could not be read: " + app.Why
	case v.Observed.RecordsPerSecond.Direct() || v.Observed.PollIntervalSeconds.Direct():
		return needsProcessingTime + ". The application is measured, but has not yet finished enough polls to show it"
	case app != nil && v.Traits.Java:
		return needsProcessingTime + ". The metrics at --app-metrics-url do not show it for this group; --pid with --attach measures it"
	case v.Traits.Java:
		return needsProcessingTime + ". To measure it, run polltune beside the application with --pid and --attach, or give --app-metrics-url"
	case v.Traits.Hook:
		return needsProcessingTime + ". To measure it, import polltune's hook package in the application, and give --app-metrics-url"
	case v.Traits.MayBeAny:
		return needsProcessingTime + ". In a JVM, --pid with --attach measures it; in a franz-go application, polltune's hook with --app-metrics-url"
	default:
		return fmt.Sprintf("%s, and cannot measure that in %s. Check yourself that the handler finishes a full poll in half of max.poll.interval.ms", needsProcessingTime, v.Consumer.Client)
	}
}

// name is a setting as the group's client spells it.
func name(v View, key model.Key) string { return dialect.Name(v.Consumer.Client, key) }
