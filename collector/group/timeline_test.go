package group

import (
	"math/rand/v2"
	"sort"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// stampedLog is a partition's timestamps, in order.
type stampedLog []int64

// search answers as a broker does for the records that have arrived.
func (l stampedLog) search(probe int64) mark {
	offset := sort.Search(len(l), func(i int) bool { return l[i] >= probe })
	if offset == len(l) {
		return mark{offset: int64(offset), before: probe}
	}
	return mark{offset: int64(offset), before: probe, stamp: l[offset]}
}

// settle searches until the offset is placed, and counts the searches.
func (l stampedLog) settle(line *timeline, offset, now int64) (placed placement, searches int) {
	for ; searches < maxRounds; searches++ {
		if placed = line.place(offset, now, ladderStep); placed.probe == 0 {
			break
		}
		line.add(l.search(placed.probe))
	}
	return placed, searches
}

const epoch = 1_800_000_000_000

func TestEveryAgeIsWithinToleranceWhateverTheTraffic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		gap := rapid.SampledFrom([]float64{20, 1000, 40_000, 3_600_000}).Draw(t, "mean gap in ms")
		burst := rapid.SampledFrom([]int{1, 5, 100}).Draw(t, "burst")
		late := rapid.SampledFrom([]int64{0, 0, 300, 8000, 86_400_000}).Draw(t, "how late records arrive")
		interval := rapid.SampledFrom([]int64{1000, 15_000, 60_000}).Draw(t, "interval")
		var (
			log     stampedLog
			line    timeline
			commits [4]int64
		)
		next, now := int64(epoch), epoch+int64(100*gap)
		for range 30 {
			for ; next+late <= now; next += int64(random.ExpFloat64() * gap) {
				for range 1 + random.IntN(burst) {
					log = append(log, next)
				}
			}
			end := int64(len(log))
			line.add(mark{offset: end, before: now + 1, seen: tickAt(time.Duration(now-epoch) * time.Millisecond)})
			for i := range commits {
				if commits[i] += random.Int64N((end-commits[i])/int64(1+i*i) + 1); commits[i] == end {
					continue
				}
				placed, searches := log.settle(&line, commits[i], now)
				age, truth := now-placed.timestamp, now-log[commits[i]]
				if searches > 20 || max(age-truth, truth-age) > toleranceMillis(truth)+1 {
					t.Fatalf("offset %d is %d ms old, and was placed at %d after %d searches in %+v", commits[i], truth, age, searches, line)
				}
			}
			for _, commit := range commits {
				line.pin(commit)
			}
			if line.prune(now); len(line) > 4*len(commits)+spareMarks+1 {
				t.Fatalf("%d marks are kept", len(line))
			}
			now += interval
		}
	})
}

// The tolerance grows with the age, so a mark serves a commit that is far behind for several collections.
func TestSteadyTrafficTakesAtMostOneSearchACollection(t *testing.T) {
	const collections = 200
	for behind, most := range map[int64]int{1000: collections, 4000: collections, 300_000: collections * 3 / 4, 1_200_000: collections / 5} {
		var log stampedLog
		var line timeline
		total := 0
		for i := range int64(collections) {
			now := epoch + 2_000_000 + i*15_000
			for next := epoch + int64(len(log))*100; next <= now; next += 100 {
				log = append(log, next)
			}
			line.add(mark{offset: int64(len(log)), before: now + 1, seen: tick(i + 1)})
			commit := int64(len(log)) - behind/100
			if _, searches := log.settle(&line, commit, now); i > 0 {
				total += searches
			}
			line.pin(commit)
			line.prune(now)
		}
		if total > most {
			t.Errorf("%d ms behind took %d searches in %d collections, want at most %d", behind, total, collections, most)
		}
	}
}
