package shadow

import (
	"iter"

	"github.com/polltune/polltune/collector/logread"
	"github.com/polltune/polltune/model"
)

// progress moves a fetch loop's positions past what it has received.
type progress struct {
	positions map[model.TopicPartition]*logread.Position
}

func newProgress(positions []logread.Position) *progress {
	p := &progress{positions: map[model.TopicPartition]*logread.Position{}}
	for i := range positions {
		p.positions[positions[i].TopicPartition] = &positions[i]
	}
	return p
}

// delivered yields the batches whose records an application would be given: no markers, nothing aborted.
func (p *progress) delivered(part logread.Part) iter.Seq[logread.Batch] {
	return func(yield func(logread.Batch) bool) {
		position := p.positions[part.TopicPartition]
		if position == nil {
			return
		}
		// ended holds each producer's last abort marker, which closes the aborts listed before it.
		ended := map[int64]int64{}
		for batch := range logread.Batches(part.Data) {
			position.Offset = max(position.Offset, batch.NextOffset())
			switch kind := batch.Kind(); {
			case kind == model.AbortMarker:
				ended[batch.Producer()] = batch.NextOffset()
			case kind == model.CommitMarker:
			case kind == model.TransactionalBatch && aborted(part, batch, ended[batch.Producer()]):
			case !yield(batch):
				return
			}
		}
	}
}

func aborted(part logread.Part, batch logread.Batch, lastAbortEnd int64) bool {
	for _, transaction := range part.Aborted {
		if transaction.ProducerID == batch.Producer() && transaction.FirstOffset >= lastAbortEnd && transaction.FirstOffset <= batch.BaseOffset() {
			return true
		}
	}
	return false
}
