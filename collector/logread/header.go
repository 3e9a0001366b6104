package logread

import (
	"encoding/binary"
	"iter"

	"github.com/polltune/polltune/model"
)

// HeaderSize is the length of a record batch's header, which is never compressed.
const HeaderSize = 61

const (
	// lengthEnd is where the length field ends; the length counts from there.
	lengthEnd = 12
	magicAt   = 16

	codecBits        = 0x07
	logAppendTimeBit = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
)

// Batch is one whole record batch in format v2, as stored.
type Batch []byte

// Batches yields the whole batches in a fetch response's data. It skips
// message formats from before Kafka 0.11 and stops at a cut or corrupt batch.
func Batches(data []byte) iter.Seq[Batch] {
	return func(yield func(Batch) bool) {
		for len(data) > magicAt {
			size := lengthEnd + int64(int32(binary.BigEndian.Uint32(data[8:])))
			if size <= magicAt || size > int64(len(data)) {
				return
			}
			if data[magicAt] == 2 && size >= HeaderSize && !yield(Batch(data[:size])) {
				return
			}
			data = data[size:]
		}
	}
}

func (b Batch) int64At(at int) int64 { return int64(binary.BigEndian.Uint64(b[at:])) }
func (b Batch) int32At(at int) int32 { return int32(binary.BigEndian.Uint32(b[at:])) }
func (b Batch) attributes() byte     { return b[22] }

// BaseOffset is the first offset that the batch covers.
func (b Batch) BaseOffset() int64 { return b.int64At(0) }

// NextOffset follows the last offset that the batch covers.
func (b Batch) NextOffset() int64 { return b.BaseOffset() + int64(b.int32At(23)) + 1 }

// BaseTimestamp is the first record's, in Unix milliseconds; negative when absent.
func (b Batch) BaseTimestamp() int64 { return b.int64At(27) }

// MaxTimestamp is the largest record timestamp, in Unix milliseconds; negative when absent.
func (b Batch) MaxTimestamp() int64 { return b.int64At(35) }

// Producer is the producer id, or model.NoProducer.
func (b Batch) Producer() int64 { return b.int64At(43) }

// Records is fewer than the offsets covered once the batch is compacted.
func (b Batch) Records() int32 { return max(0, b.int32At(57)) }

// Codec is the compression of Payload.
func (b Batch) Codec() model.Codec { return model.Codec(b.attributes() & codecBits) }

// LogAppendTime reports whether MaxTimestamp is the broker's and stands for every record.
func (b Batch) LogAppendTime() bool { return b.attributes()&logAppendTimeBit != 0 }

// Payload holds the records. It must reach no output.
func (b Batch) Payload() []byte { return b[HeaderSize:] }

// Kind tells data from markers.
func (b Batch) Kind() model.BatchKind {
	switch {
	case b.attributes()&controlBit != 0:
		return b.markerKind()
	case b.attributes()&transactionalBit != 0:
		return model.TransactionalBatch
	default:
		return model.PlainBatch
	}
}

// markerKind reads the type in the control record's key. Five one-byte fields
// and the key's two-byte version come before it; type 0 is an abort.
func (b Batch) markerKind() model.BatchKind {
	const typeAt = 7
	if record := b.Payload(); len(record) >= typeAt+2 && binary.BigEndian.Uint16(record[typeAt:]) == 0 {
		return model.AbortMarker
	}
	return model.CommitMarker
}
