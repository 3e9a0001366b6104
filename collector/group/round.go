package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/polltune/polltune/model"
)

const (
	requestTimeout = 10 * time.Second
	// hedgeDelay is how long the first request waits before another broker is asked as well.
	hedgeDelay = 500 * time.Millisecond
	maxHedges  = 4
	// retryPause lets a change of leader or coordinator reach the other brokers.
	retryPause  = 100 * time.Millisecond
	maxAttempts = 3
	maxWarnings = 10
	noBroker    = -1
)

// round is one collection's dealings with the brokers.
type round struct {
	client  *kgo.Client
	began   time.Time
	offset  moment
	brokers []model.Broker
	// contact has answered in this round, and takes the requests that any broker can answer.
	contact int32

	mu       sync.Mutex
	silent   map[int32]error
	quickest map[int32]time.Duration
	warnings map[string]bool
}

// beginRound learns the brokers from whichever answers first.
func beginRound(ctx context.Context, client *kgo.Client, at moment) (*round, error) {
	r := &round{
		client: client, began: time.Now(), offset: at,
		silent: map[int32]error{}, quickest: map[int32]time.Duration{}, warnings: map[string]bool{},
	}
	answers := make(chan kgo.ResponseShard, maxHedges)
	var failure error
	for asked, failed := 0, 0; asked == 0 || failed < asked; {
		if asked < maxHedges && failure == nil {
			asked++
			go func() {
				// A loser is left to finish: cancelling it would close a connection that this round may be using.
				ctx, cancel := context.WithTimeout(ctx, requestTimeout)
				defer cancel()
				answers <- client.RequestSharded(ctx, metadataRequest([]string{}))[0]
			}()
		}
		select {
		case <-time.After(hedgeDelay):
		case answer := <-answers:
			if answer.Err == nil {
				r.contact = answer.Meta.NodeID
				r.setBrokers(answer.Resp.(*kmsg.MetadataResponse).Brokers)
				return r, nil
			}
			failure = cmp.Or(failure, answer.Err)
			failed++
		}
	}
	return nil, fmt.Errorf("list the brokers: %w", failure)
}

func (r *round) setBrokers(brokers []kmsg.MetadataResponseBroker) {
	contact := r.contact
	for _, b := range brokers {
		r.brokers = append(r.brokers, model.Broker{ID: b.NodeID, Host: b.Host, Port: b.Port, Rack: text(b.Rack)})
		if len(brokers) == 1 {
			contact = b.NodeID // spares a connection to the seed
		}
	}
	r.contact = contact
	slices.SortFunc(r.brokers, func(a, b model.Broker) int { return cmp.Compare(a.ID, b.ID) })
}

func (r *round) now() moment { return r.offset + time.Since(r.began) }

// ask sends one request to one broker. A broker that stays silent is not asked again in this round.
func ask[Response kmsg.Response](ctx context.Context, r *round, broker int32, request kmsg.Request) (Response, error) {
	var none Response
	r.mu.Lock()
	err := r.silent[broker]
	r.mu.Unlock()
	if err != nil {
		return none, err
	}
	ctx, cancel := requestContext(ctx)
	defer cancel()
	sent := time.Now()
	response, err := r.client.Broker(int(broker)).Request(ctx, request)
	if unreachable(err) && ctx.Err() == nil {
		// The broker may only have closed an idle connection.
		response, err = r.client.Broker(int(broker)).Request(ctx, request)
	}
	took := time.Since(sent)

	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		err = fmt.Errorf("%s: %w", r.brokerName(broker), err)
		if unreachable(err) {
			r.silent[broker] = err
		}
		return none, err
	}
	if quickest, ok := r.quickest[broker]; broker >= 0 && (!ok || took < quickest) {
		r.quickest[broker] = took
	}
	return response.(Response), nil
}

// requestContext leaves half of the collection's time for the requests that follow.
func requestContext(ctx context.Context) (context.Context, context.CancelFunc) {
	timeout := requestTimeout
	if deadline, ok := ctx.Deadline(); ok {
		timeout = min(timeout, time.Until(deadline)/2)
	}
	return context.WithTimeout(ctx, timeout)
}

// unreachable tells a failed connection from a request that the broker does not support.
func unreachable(err error) bool {
	_, network := errors.AsType[net.Error](err)
	return network || kgo.IsRetryableBrokerErr(err) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.Canceled)
}

func (r *round) brokerName(id int32) string {
	for _, b := range r.brokers {
		if b.ID == id {
			return fmt.Sprintf("broker %d at %s", id, net.JoinHostPort(b.Host, fmt.Sprint(b.Port)))
		}
	}
	if id < 0 {
		return "the bootstrap broker"
	}
	return fmt.Sprintf("broker %d", id)
}

// eachBroker does every broker's work at once.
func eachBroker[Work []*reading | []logRef](work map[int32]Work, do func(broker int32, work Work)) {
	var brokers sync.WaitGroup
	for broker, share := range work {
		if len(work) == 1 {
			do(broker, share)
		} else {
			brokers.Go(func() { do(broker, share) })
		}
	}
	brokers.Wait()
}

// pause waits before a retry; the first retry needs no wait, as the move has usually been announced.
func pause(ctx context.Context, attempt int) {
	if attempt > 1 {
		select {
		case <-ctx.Done():
		case <-time.After(retryPause):
		}
	}
}

func (r *round) warn(message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.warnings[message] = true
}

func (r *round) sortedWarnings() []string {
	warnings := slices.Sorted(maps.Keys(r.warnings))
	if more := len(warnings) - maxWarnings; more > 0 {
		warnings = append(warnings[:maxWarnings], fmt.Sprintf("and %d more", more))
	}
	return warnings
}

func (r *round) roundTrip() (slowest model.Maybe[time.Duration]) {
	for _, took := range r.quickest {
		slowest = model.Some(max(slowest.Value, took))
	}
	return slowest
}

func text(nullable *string) string {
	if nullable == nil {
		return ""
	}
	return *nullable
}
