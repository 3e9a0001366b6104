package hook

import (
	"maps"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/polltune/polltune/model"
)

func numberSettings(client *kgo.Client, p *probe) map[model.Key]int64 {
	settings := map[model.Key]int64{
		model.FetchMinBytes:          int64(option[int32](client.OptValue(kgo.FetchMinBytes))),
		model.FetchMaxWait:           option[time.Duration](client.OptValue(kgo.FetchMaxWait)).Milliseconds(),
		model.FetchMaxBytes:          int64(p.maxBytes.Load()),
		model.MaxPartitionFetchBytes: int64(p.maxPartitionBytes.Load()),
		model.SessionTimeout:         option[time.Duration](client.OptValue(kgo.SessionTimeout)).Milliseconds(),
		model.AutoCommitInterval:     option[time.Duration](client.OptValue(kgo.AutoCommitInterval)).Milliseconds(),
	}
	if limit := p.pollLimit.Load(); limit > 0 {
		settings[model.MaxPollRecords] = limit
	}
	return settings
}

func textSettings(client *kgo.Client) map[model.Key]string {
	var balancers []string
	for _, balancer := range option[[]kgo.GroupBalancer](client.OptValue(kgo.Balancers)) {
		balancers = append(balancers, balancer.ProtocolName())
	}
	settings := map[model.Key]string{
		model.IsolationLevel:     "read_uncommitted",
		model.GroupProtocol:      "classic",
		model.EnableAutoCommit:   strconv.FormatBool(!option[bool](client.OptValue(kgo.DisableAutoCommit))),
		model.AssignmentStrategy: strings.Join(balancers, ","),
		model.ClientRack:         option[string](client.OptValue(kgo.Rack)),
		model.GroupInstanceID:    option[string](client.OptValue(kgo.InstanceID)),
	}
	if option[int8](client.OptValue(kgo.FetchIsolationLevel)) == 1 {
		settings[model.IsolationLevel] = "read_committed"
	}
	if option[bool](client.OptValue(kgo.ServerSideBalancer)) {
		settings[model.GroupProtocol] = "consumer"
	}
	maps.DeleteFunc(settings, func(_ model.Key, text string) bool { return text == "" })
	return settings
}

// option gives one of kgo's untyped option values its type; an option that is not set is zero.
func option[T string | bool | int8 | int32 | time.Duration | []kgo.GroupBalancer](value any) T {
	typed, _ := value.(T)
	return typed
}

// franzGoVersion is empty in a binary built without module information.
func franzGoVersion() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if module.Path == "github.com/twmb/franz-go" {
				return strings.TrimPrefix(module.Version, "v")
			}
		}
	}
	return ""
}
