package traffic

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/polltune/polltune/internal/traffic/clock"
)

const (
	// nap is the longest sleep, so that a new rate or a stop takes effect soon.
	nap = 20 * time.Millisecond
	// flushLimit bounds the wait for the last records when the broker is gone.
	flushLimit = 5 * time.Second
)

// Generator is running traffic.
type Generator struct {
	config  Config
	client  *kgo.Client
	records *records

	rate      atomic.Uint64 // the bits of a float64
	delivered atomic.Int64
	slowest   atomic.Int64 // a time.Duration
	failure   atomic.Pointer[error]
	cancel    context.CancelFunc
	running   sync.WaitGroup

	// openedAt is when the open transaction began, and zero if there is none.
	openedAt     time.Time
	transactions int
}

// Start produces until Stop is called or ctx ends.
func Start(ctx context.Context, config Config) (*Generator, error) {
	g, err := connect(ctx, config)
	if err != nil {
		return nil, err
	}
	if burst := config.Burst; burst.Period > 0 && burst.Size > 0 {
		config.Rate = float64(burst.Size) / burst.Period.Seconds()
	}
	g.SetRate(config.Rate)
	ctx, g.cancel = context.WithCancel(ctx)
	// Sends outlive ctx a little, so that stopping loses no record.
	sending, abandon := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { time.AfterFunc(flushLimit, abandon) })
	g.running.Go(func() {
		defer abandon()
		g.pace(ctx, sending)
		g.finish(sending)
	})
	return g, nil
}

// Fill writes that many records as fast as it can, in large batches. It ignores Rate and Burst.
func Fill(ctx context.Context, config Config, count int) error {
	config.Linger = max(config.Linger, 5*time.Millisecond)
	g, err := connect(ctx, config)
	if err != nil {
		return err
	}
	for i := 0; i < count && g.err() == nil; i++ {
		g.send(ctx)
	}
	g.finish(ctx)
	return g.err()
}

// SetRate changes the records a second; 0 pauses. Bursts keep their period and change size.
func (g *Generator) SetRate(rate float64) { g.rate.Store(math.Float64bits(rate)) }

// Delivered returns the number of records that the brokers have acknowledged.
func (g *Generator) Delivered() int64 { return g.delivered.Load() }

// TakeSlowest returns the longest that a record has waited for its acknowledgement since the last call.
func (g *Generator) TakeSlowest() time.Duration { return time.Duration(g.slowest.Swap(0)) }

// Stop ends the traffic, waits for the last records and returns the first failure, if any.
func (g *Generator) Stop() error {
	g.cancel()
	g.running.Wait()
	return g.err()
}

func connect(ctx context.Context, config Config) (*Generator, error) {
	options, err := config.producerOptions()
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return nil, fmt.Errorf("traffic to %s: %w", config.Topic, err)
	}
	g := &Generator{config: config, client: client}
	if err := g.prepare(ctx); err != nil {
		client.Close()
		return nil, fmt.Errorf("traffic to %s: %w", config.Topic, err)
	}
	return g, nil
}

func (g *Generator) prepare(ctx context.Context) error {
	topics, err := kadm.NewClient(g.client).ListTopics(ctx, g.config.Topic)
	if err != nil {
		return err
	}
	if err := topics.Error(); err != nil {
		return err
	}
	// A new cluster takes a while over its first producer id, and records would queue behind that.
	if _, _, err := g.client.ProducerID(ctx); err != nil {
		return err
	}
	g.records, err = newRecords(g.config, len(topics[g.config.Topic].Partitions))
	return err
}

// pace follows a schedule of absolute times, so that late wake-ups do not lower the rate.
func (g *Generator) pace(ctx, sending context.Context) {
	var plan schedule
	for ctx.Err() == nil {
		now := time.Now()
		if rate := math.Float64frombits(g.rate.Load()); rate != plan.rate {
			plan = schedule{rate: rate, burst: g.config.Burst, random: rand.New(rand.NewPCG(g.config.Seed, 2)), beat: now}
			plan.advance()
		}
		if !g.openedAt.IsZero() && now.Sub(g.openedAt) >= g.config.Transaction {
			g.endTransaction(sending)
		}
		switch {
		case plan.rate <= 0:
			clock.Sleep(nap)
		case now.Before(plan.due):
			clock.Sleep(min(nap, plan.due.Sub(now)))
		default:
			for range plan.count {
				g.send(sending)
			}
			plan.advance()
		}
	}
}

func (g *Generator) send(ctx context.Context) {
	now := time.Now()
	if g.config.Transaction > 0 && g.openedAt.IsZero() {
		g.note(g.client.BeginTransaction())
		g.openedAt = now
	}
	g.client.Produce(ctx, g.records.next(now), func(_ *kgo.Record, err error) {
		if g.note(err); err == nil {
			g.delivered.Add(1)
			g.slowest.Store(max(g.slowest.Load(), int64(time.Since(now))))
		}
	})
}

func (g *Generator) endTransaction(ctx context.Context) {
	g.transactions++
	abort := g.config.AbortEvery > 0 && g.transactions%g.config.AbortEvery == 0
	g.note(g.client.Flush(ctx))
	g.note(g.client.EndTransaction(ctx, kgo.TransactionEndTry(!abort)))
	g.openedAt = time.Time{}
}

func (g *Generator) finish(ctx context.Context) {
	if !g.openedAt.IsZero() {
		g.endTransaction(ctx)
	}
	g.note(g.client.Flush(ctx))
	g.client.Close()
}

func (g *Generator) note(err error) {
	// A record that Stop caught on its way is no failure.
	if err != nil && !errors.Is(err, context.Canceled) {
		failure := fmt.Errorf("traffic to %s: %w", g.config.Topic, err)
		g.failure.CompareAndSwap(nil, &failure)
	}
}

func (g *Generator) err() error {
	if failure := g.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}
