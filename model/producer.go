package model

// Settings of producers and topics that advice can name.
const (
	Linger       Key = "linger.ms"
	BatchSize    Key = "batch.size"
	MinInSync    Key = "min.insync.replicas"
	SegmentBytes Key = "segment.bytes"
)

// Batching is what replay expects of a linger on one topic. Its figures cover the producers that would gain.
type Batching struct {
	Topic string `json:"topic"`
	BatchFigures
	// Producers holds the busiest of them.
	Producers []ProducerBatching `json:"producers"`
}

// ProducerBatching is Batching for one producer.
type ProducerBatching struct {
	// ID is absent for the producers without one, which are counted together.
	ID *int64 `json:"id,omitempty"`
	BatchFigures
}

// BatchFigures sets the batches of now beside those predicted.
type BatchFigures struct {
	RecordsPerBatchNow  float64 `json:"records_per_batch_now"`
	RecordsPerBatch     float64 `json:"records_per_batch"`
	BatchesPerSecondNow float64 `json:"batches_per_second_now"`
	BatchesPerSecond    float64 `json:"batches_per_second"`
	// The waits are over what no linger gives.
	AddedWaitMeanSeconds float64 `json:"added_wait_mean_seconds"`
	AddedWaitMaxSeconds  float64 `json:"added_wait_max_seconds"`
}

// Compressibility is how far a topic's uncompressed batches shrank when polltune compressed some.
type Compressibility struct {
	SampledBytes int64
	Codecs       []CodecRatio
}

// JoinedBatchBytes is the size of batch that CodecRatio.Joined is for.
const JoinedBatchBytes = 16 << 10

// CodecRatio holds sizes before over sizes after.
type CodecRatio struct {
	Name string
	// AsStored is for each batch alone, and Joined for small batches put together.
	AsStored, Joined float64
}
