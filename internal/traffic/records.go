package traffic

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"sort"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// records makes the seeded sequence of records.
type records struct {
	config Config
	random *rand.Rand
	// corpus is what payloads are cut from.
	corpus []byte
	// shares are the running sums of the partitions' weights.
	shares []float64
}

func newRecords(config Config, partitions int) (*records, error) {
	r := &records{config: config, random: rand.New(rand.NewPCG(config.Seed, 1)), shares: slices.Clone(config.Weights)}
	if r.shares == nil {
		r.shares = slices.Repeat([]float64{1}, partitions)
	}
	if len(r.shares) == 0 || len(r.shares) > partitions {
		return nil, fmt.Errorf("%d weights for %d partitions", len(r.shares), partitions)
	}
	for i := 1; i < len(r.shares); i++ {
		r.shares[i] += r.shares[i-1]
	}
	for len(r.corpus) < config.size()+1<<20 {
		if config.Codec == "" {
			r.corpus = binary.BigEndian.AppendUint64(r.corpus, r.random.Uint64())
		} else {
			r.corpus = fmt.Appendf(r.corpus, `{"order":%d,"status":"accepted","currency":"EUR","warehouse":"north-%d","quantity":%d}`,
				r.random.IntN(1e6), r.random.IntN(4), r.random.IntN(10))
		}
	}
	return r, nil
}

func (r *records) next(now time.Time) *kgo.Record {
	size := r.config.size()
	value := slices.Clone(r.corpus[r.random.IntN(len(r.corpus)-size):][:size])
	binary.BigEndian.PutUint64(value, uint64(now.UnixNano()))
	return &kgo.Record{
		Value:     value,
		Partition: int32(sort.SearchFloat64s(r.shares, (1-r.random.Float64())*r.shares[len(r.shares)-1])),
		Timestamp: now.Add(r.config.ClockSkew - time.Duration(r.random.Float64()*float64(r.config.EventTime))),
	}
}
