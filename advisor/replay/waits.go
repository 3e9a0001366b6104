package replay

import "time"

// waits is a histogram of how long records waited at the broker.
type waits struct {
	// perBucket is buckets per nanosecond.
	perBucket float64
	buckets   [512]float64
	total     float64
	longest   time.Duration
}

func newWaits(maxWait time.Duration) waits {
	var w waits
	w.perBucket = float64(len(w.buckets)) / float64(2*maxWait+10*time.Millisecond)
	return w
}

func (w *waits) add(wait time.Duration, records int32) {
	if records > 0 {
		w.buckets[min(int(float64(wait)*w.perBucket), len(w.buckets)-1)] += float64(records)
		w.total += float64(records)
		w.longest = max(w.longest, wait)
	}
}

// p99 errs on the high side. The tail of a burst waits in full, and p99 jumps
// when such tails pass 1% of records, so a sample in which they make up a fifth
// of that already counts.
func (w *waits) p99() time.Duration {
	const tailShare = 0.002
	var tail float64
	for bucket := len(w.buckets) - 1; bucket >= 0; bucket-- {
		if tail += w.buckets[bucket]; tail > tailShare*w.total {
			if bucket == len(w.buckets)-1 {
				return w.longest
			}
			return min(w.longest, time.Duration(float64(bucket+1)/w.perBucket))
		}
	}
	return 0
}
