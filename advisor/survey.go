package advisor

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/polltune/polltune/model"
)

var legalTopic = regexp.MustCompile(`^[\w.][\w.-]*$`)

// survey holds what one step works out once for all groups.
type survey struct {
	snapshot *model.Snapshot
	topics   map[string]*topicView
	// known holds the last step's digests and digests this step's.
	known, digests map[*model.TopicTrace]*digest
	crowding       *crowding
}

func newSurvey(snapshot *model.Snapshot, known map[*model.TopicTrace]*digest) *survey {
	return &survey{snapshot: snapshot, topics: map[string]*topicView{}, known: known, digests: map[*model.TopicTrace]*digest{}}
}

// topicView is all that is known of one topic.
type topicView struct {
	*model.Topic
	label  string
	config model.TopicConfig
	// trace and digest are nil when the topic is not in the trace.
	trace  *model.TopicTrace
	digest *digest
	// replicas is the least of any partition, or 0 when unknown.
	replicas int
	// rate adds up the partitions' known offsets a second.
	rate float64
}

// topicsOf lists the known topics that the group's members have assigned.
func (v *survey) topicsOf(group *model.Group) (topics []*topicView) {
	for _, member := range group.Members {
		for i, tp := range member.Assigned {
			if i > 0 && tp.Topic == member.Assigned[i-1].Topic {
				continue
			}
			if topic := v.topic(tp.Topic); topic != nil {
				topics = append(topics, topic)
			}
		}
	}
	slices.SortFunc(topics, func(a, b *topicView) int { return cmp.Compare(a.Name, b.Name) })
	return slices.Compact(topics)
}

func (v *survey) topic(name string) *topicView {
	topic := v.snapshot.Cluster.Topics[name]
	if view := v.topics[name]; view != nil || topic == nil || len(topic.Partitions) == 0 {
		return view
	}
	view := &topicView{Topic: topic, label: model.Label(name), replicas: len(topic.Partitions[0].Replicas)}
	for i := range topic.Partitions {
		view.replicas = min(view.replicas, len(topic.Partitions[i].Replicas))
		view.rate += topic.Partitions[i].ProduceRate.Value
	}
	if layout := v.snapshot.Layout; layout != nil {
		view.config = layout.Topics[name]
	}
	if trace := v.snapshot.Trace; trace != nil && trace.Topics[name] != nil {
		view.trace = trace.Topics[name]
		if view.digest = v.known[view.trace]; view.digest == nil {
			view.digest = newDigest(view)
		}
		v.digests[view.trace] = view.digest
	}
	v.topics[name] = view
	return view
}

// lacksConfig says why a setting of the topic is unknown.
func (t *topicView) lacksConfig(key string) finding {
	if t.config.Problem != "" {
		return lacks(t.config.Problem)
	}
	return lacks("the broker does not tell " + key + " for topic " + t.label)
}

// digest is what the rules need of one topic's recent sample. It is made once for each trace, and never changes.
type digest struct {
	// These count data batches, without transaction markers.
	batches, anonymous, transactional int
	bytes, uncompressedBytes          float64
	uncompressed                      int
	largestBatch                      int32
	// busiestBytes is the most that one partition got.
	busiestBytes float64

	aborts             int
	longestTransaction time.Duration

	// dilution is the topic's rate over the sample's, at most 1.
	dilution float64
	lingers  []lingerOption
}

func newDigest(topic *topicView) *digest {
	d := &digest{dilution: min(1, model.Ratio(model.Some(topic.trace.Rate), model.Some(topic.trace.Recent.Rate())).Value)}
	for _, batches := range topic.trace.Recent.Partitions {
		before := d.bytes
		opened := map[int64]time.Duration{}
		for _, batch := range batches {
			if batch.Kind != model.PlainBatch {
				d.addTransactional(batch, opened)
			}
			if !batch.Kind.Marker() {
				d.addData(batch)
			}
		}
		d.busiestBytes = max(d.busiestBytes, d.bytes-before)
	}
	d.lingers = lingerOptions(topic, d)
	return d
}

func (d *digest) addData(batch model.Batch) {
	d.batches, d.bytes, d.largestBatch = d.batches+1, d.bytes+float64(batch.Bytes), max(d.largestBatch, batch.Bytes)
	if batch.Producer == model.NoProducer {
		d.anonymous++
	}
	if batch.Codec == 0 {
		d.uncompressed, d.uncompressedBytes = d.uncompressed+1, d.uncompressedBytes+float64(batch.Bytes)
	}
}

// addTransactional keeps in opened when each producer's transaction first wrote to the partition.
func (d *digest) addTransactional(batch model.Batch, opened map[int64]time.Duration) {
	since, open := opened[batch.Producer]
	if batch.Kind == model.TransactionalBatch {
		if d.transactional++; !open {
			opened[batch.Producer] = batch.At
		}
		return
	}
	if batch.Kind == model.AbortMarker {
		d.aborts++
	}
	if open {
		d.longestTransaction = max(d.longestTransaction, batch.At-since)
		delete(opened, batch.Producer)
	}
}

// perSecond turns a count over the topic's sample into a rate. The sample may
// have been cut to part of a burst, so the topic's rate over a longer time caps it.
func (t *topicView) perSecond(count float64) float64 {
	return model.Ratio(model.Some(count*t.digest.dilution), model.Some(t.trace.Recent.Span.Seconds())).Value
}
