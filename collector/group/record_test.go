package group

import (
	"bytes"
	"encoding/binary"
	"io"
	"runtime"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/polltune/polltune/collector/logread"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/must"
)

const (
	codecNone = iota
	codecGzip
	codecSnappy
	codecLZ4
	codecZstd
)

// encodeBatch returns a batch from offset 100, whose record i is stamped 5000+i and has valueSize zeros.
func encodeBatch(t testing.TB, attributes int16, records, valueSize int) logread.Batch {
	var plain []byte
	for i := range records {
		record := kmsg.Record{TimestampDelta64: int64(i), OffsetDelta: int32(i), Value: make([]byte, valueSize)}
		body := record.AppendTo(nil)[1:] // without the length, which is 0 here
		plain = append(binary.AppendVarint(plain, int64(len(body))), body...)
	}
	var packed bytes.Buffer
	var compressor io.WriteCloser
	switch attributes & 7 {
	case codecNone:
		packed.Write(plain)
	case codecSnappy:
		packed.Write(xerial.Encode(nil, plain))
	case codecGzip:
		compressor = gzip.NewWriter(&packed)
	case codecLZ4:
		framed := lz4.NewWriter(&packed)
		must.Succeed(t, framed.Apply(lz4.BlockSizeOption(lz4.Block64Kb)))
		compressor = framed
	case codecZstd:
		compressor, _ = zstd.NewWriter(&packed, zstd.WithWindowSize(2<<20))
	}
	if compressor != nil {
		_, err := compressor.Write(plain)
		must.Succeed(t, err)
		must.Succeed(t, compressor.Close())
	}
	batch := kmsg.RecordBatch{
		FirstOffset: 100, Length: int32(logread.HeaderSize - 12 + packed.Len()), Magic: 2, Attributes: attributes, LastOffsetDelta: int32(records - 1),
		FirstTimestamp: 5000, MaxTimestamp: 9000, NumRecords: int32(records), Records: packed.Bytes(),
	}
	return batch.AppendTo(nil)
}

func TestAHighlyCompressibleBatchIsDecodedInLittleMemory(t *testing.T) {
	for codec := int16(codecGzip); codec <= codecZstd; codec++ {
		batch := encodeBatch(t, codec, 50, 1<<20)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got, found, err := new(recordDecoder).firstFrom(batch, 149)
		runtime.ReadMemStats(&after)
		if err != nil || !found || got != (record{149, 5049}) {
			t.Errorf("codec %d: got %+v, %v, %v", codec, got, found, err)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 6<<20 {
			t.Errorf("codec %d: 50 MiB of records took %d bytes to decode", codec, allocated)
		}
	}
}

func TestTheBrokersAppendTimeStandsForEveryRecord(t *testing.T) {
	const logAppendTime = 8
	got, _, err := new(recordDecoder).firstFrom(encodeBatch(t, logAppendTime, 5, 1), 103)
	must.Succeed(t, err)
	equal(t, "record", got, record{103, 9000})
}

func FuzzRecordDecoder(f *testing.F) {
	for codec := range int16(5) {
		f.Add([]byte(encodeBatch(f, codec, 5, 20)), int64(103))
	}
	f.Fuzz(func(t *testing.T, data []byte, offset int64) {
		for batch := range logread.Batches(data) {
			if got, found, err := new(recordDecoder).firstFrom(batch, offset); err == nil && found && got.offset < offset {
				t.Errorf("asked from %d and got %d", offset, got.offset)
			}
		}
	})
}

func FuzzClassicMember(f *testing.F) {
	f.Add((&kmsg.ConsumerMemberMetadata{Version: 3, Topics: []string{"t"}}).AppendTo(nil),
		(&kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{{Topic: "t", Partitions: []int32{-1, 7}}}}).AppendTo(nil))
	f.Fuzz(func(t *testing.T, subscription, assignment []byte) {
		g := &reading{Group: &model.Group{}}
		member := g.addMember("m", nil, "c", string(subscription))
		if g.decodeClassic(member, subscription, assignment); 4*len(member.Assigned) > len(assignment) {
			t.Errorf("%d bytes gave %d partitions", len(assignment), len(member.Assigned))
		}
	})
}
