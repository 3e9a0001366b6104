// Package logread reads partitions as a guest: without a group, without a
// fetch session, and within one shared budget. The trace, the shadow and time
// lag all read through it. It never decompresses a batch.
package logread

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/polltune/polltune/model"
)

// MaxResponseBytes is the largest response that a Reader's client takes in.
// A larger batch closes the connection unread, which bounds memory.
const MaxResponseBytes = 16 << 20

// ClientOptions are the options that a client used only by a Reader needs.
func ClientOptions() []kgo.Opt {
	return []kgo.Opt{kgo.BrokerMaxReadBytes(MaxResponseBytes), kgo.FetchMaxBytes(MaxResponseBytes)}
}

// Reader sends one source's reads. A broker serves a connection's fetches in
// turn, so Readers that wait in fetches must not share a client.
type Reader struct {
	*Allowance
	client *kgo.Client
	rack   string

	mu        sync.Mutex
	followers map[model.TopicPartition]int32
	quickest  map[int32]time.Duration
}

// NewReader returns a Reader that names rack, if any, so that brokers can send it to a near replica.
func NewReader(client *kgo.Client, allowance *Allowance, rack string) *Reader {
	return &Reader{Allowance: allowance, client: client, rack: rack, followers: map[model.TopicPartition]int32{}, quickest: map[int32]time.Duration{}}
}

// ServingBroker returns the replica that the leader last named, else the
// leader, else model.NoLeader.
func (r *Reader) ServingBroker(cluster *model.Cluster, tp model.TopicPartition) int32 {
	r.mu.Lock()
	defer r.mu.Unlock()
	if follower, named := r.followers[tp]; named {
		return follower
	}
	return leader(cluster, tp)
}

// FindFollowers asks the leaders which replica serves the Reader's rack, with
// fetches from the given offsets that wait for nothing. Without a rack it sends none.
func (r *Reader) FindFollowers(ctx context.Context, cluster *model.Cluster, from map[model.TopicPartition]Found) (map[model.TopicPartition]int32, error) {
	if r.rack == "" {
		return nil, nil
	}
	byLeader := map[int32][]Position{}
	for _, tp := range slices.SortedFunc(maps.Keys(from), model.TopicPartition.Compare) {
		byLeader[leader(cluster, tp)] = append(byLeader[leader(cluster, tp)], Position{TopicPartition: tp, Offset: from[tp].Offset})
	}
	for broker, positions := range byLeader {
		r.forgetFollowers(positions)
		if _, err := r.Fetch(ctx, Request{Broker: broker, From: positions, MaxBytes: 1}); err != nil {
			return nil, err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.followers), nil
}

func leader(cluster *model.Cluster, tp model.TopicPartition) int32 {
	if partition := cluster.Partition(tp); partition != nil {
		return partition.Leader
	}
	return model.NoLeader
}

// overhead bounds what a response spends on one partition besides its records.
func overhead(tp model.TopicPartition, opensTopic bool) int64 {
	const perPartition, perTopic = 44, 24
	if opensTopic {
		return perPartition + perTopic + int64(len(tp.Topic))
	}
	return perPartition
}

// send reserves the bytes that the response may take; the caller settles them on success.
func (r *Reader) send(ctx context.Context, broker int32, request kmsg.Request, reserved int64) (kmsg.Response, error) {
	if err := r.reserve(reserved); err != nil {
		return nil, err
	}
	sent := r.budget.now()
	response, err := r.client.Broker(int(broker)).Request(ctx, request)
	// A connection can be left over from before the broker restarted.
	if hungUp(err) {
		response, err = r.client.Broker(int(broker)).Request(ctx, request)
	}
	if err != nil {
		return nil, fmt.Errorf("%s to broker %d: %w", kmsg.NameForKey(request.Key()), broker, err)
	}
	r.noteRoundTrip(broker, r.budget.now().Sub(sent))
	if throttled, ok := response.(kmsg.ThrottleResponse); ok {
		if millis, _ := throttled.Throttle(); millis > 0 {
			r.budget.pause()
			return nil, ErrThrottled
		}
	}
	return response, nil
}

func (r *Reader) noteRoundTrip(broker int32, took time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if quickest, seen := r.quickest[broker]; !seen || took < quickest {
		r.quickest[broker] = took
	}
}

// TakeRoundTrip returns the quickest request to the slowest broker since the last call.
func (r *Reader) TakeRoundTrip() (slowest model.Maybe[time.Duration]) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, took := range r.quickest {
		slowest = model.Some(max(slowest.Value, took))
	}
	clear(r.quickest)
	return slowest
}

func hungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// Passing reports whether a read failed for a cause that ends by itself, such as a broker that is down or a leader that moved.
func Passing(err error) bool {
	_, network := errors.AsType[net.Error](err)
	return network || hungUp(err) || kerr.IsRetriable(err)
}
