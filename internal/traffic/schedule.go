package traffic

import (
	"math/rand/v2"
	"time"
)

// schedule says when the next records are due, and how many.
type schedule struct {
	due   time.Time
	count int

	rate   float64
	burst  Burst
	random *rand.Rand
	// beat is due without jitter.
	beat time.Time
	// owed is the fraction of a record that earlier bursts left over.
	owed float64
}

func (s *schedule) advance() {
	if s.burst.Period <= 0 {
		s.beat = s.beat.Add(time.Duration(s.random.ExpFloat64() / s.rate * float64(time.Second)))
		s.due, s.count = s.beat, 1
		return
	}
	s.beat = s.beat.Add(s.burst.Period)
	s.due = s.beat.Add(time.Duration((2*s.random.Float64() - 1) * float64(s.burst.Jitter)))
	s.owed += s.rate * s.burst.Period.Seconds()
	s.count = int(s.owed + 0.5)
	s.owed -= float64(s.count)
}
