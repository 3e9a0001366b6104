package hook_test

import (
	"context"
	"fmt"
	"log"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/polltune/polltune/hook"
)

func Example() {
	broker := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"))
	defer broker.Close()
	ctx := context.Background()

	// An application passes the registry that it already serves at /metrics.
	registry := prometheus.NewRegistry()
	client, err := hook.NewClient(registry,
		kgo.SeedBrokers(broker.ListenAddrs()...), kgo.ConsumerGroup("billing"), kgo.ConsumeTopics("orders"))
	if err != nil {
		log.Print(err)
		return
	}
	defer client.Close()

	if err := client.ProduceSync(ctx, &kgo.Record{Topic: "orders", Value: []byte("one")}).FirstErr(); err != nil {
		log.Print(err)
		return
	}
	client.PollRecords(ctx, 500).EachRecord(func(record *kgo.Record) { fmt.Println("got", string(record.Value)) })

	families, _ := registry.Gather()
	for _, family := range families {
		if family.GetName() == "polltune_hook_records_per_poll" {
			polls := family.GetMetric()[0].GetHistogram()
			fmt.Println(polls.GetSampleSum(), "record in", polls.GetSampleCount(), "poll")
		}
	}
	// Output:
	// got one
	// 1 record in 1 poll
}
