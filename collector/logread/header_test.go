package logread

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/polltune/polltune/model"
)

// encode uses franz-go's own writer, so that the test does not share the reader's idea of the layout.
func encode(batch kmsg.RecordBatch) []byte {
	batch.Magic = 2
	raw := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(raw[8:], uint32(len(raw)-lengthEnd))
	return raw
}

func TestHeadersAreReadAndACutBatchIsLeft(t *testing.T) {
	whole := encode(kmsg.RecordBatch{FirstOffset: 40, LastOffsetDelta: 4, NumRecords: 3, FirstTimestamp: 1000, MaxTimestamp: 1007, ProducerID: 9, Attributes: 0x13, Records: make([]byte, 100)})
	batches := slices.Collect(Batches(append(bytes.Clone(whole), whole[:90]...)))
	if len(batches) != 1 {
		t.Fatalf("got %d batches", len(batches))
	}
	b := batches[0]
	got := []int64{b.BaseOffset(), b.NextOffset(), int64(b.Records()), b.BaseTimestamp(), b.MaxTimestamp(), b.Producer(), int64(b.Codec()), int64(b.Kind()), int64(len(b))}
	if want := []int64{40, 45, 3, 1000, 1007, 9, 3, int64(model.TransactionalBatch), 161}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestMarkersTellCommitFromAbort(t *testing.T) {
	for markerType, want := range []model.BatchKind{model.AbortMarker, model.CommitMarker} {
		record := kmsg.Record{Length: 16, Key: []byte{0, 0, 0, byte(markerType)}, Value: make([]byte, 6)}
		if got := Batch(encode(kmsg.RecordBatch{Attributes: 0x30, NumRecords: 1, Records: record.AppendTo(nil)})).Kind(); got != want {
			t.Errorf("type %d is kind %d", markerType, got)
		}
	}
}

func FuzzBatches(f *testing.F) {
	f.Add(encode(kmsg.RecordBatch{Attributes: 0x30, Records: make([]byte, 20)}))
	f.Add(bytes.Repeat([]byte{0xff}, 80))
	f.Fuzz(func(t *testing.T, data []byte) {
		covered := 0
		for b := range Batches(data) {
			covered += HeaderSize + len(b.Payload())
			if b.Records() < 0 || b.Kind() > model.AbortMarker {
				t.Fatalf("%d records of kind %d", b.Records(), b.Kind())
			}
		}
		if covered > len(data) {
			t.Fatalf("batches cover %d of %d bytes", covered, len(data))
		}
	})
}
