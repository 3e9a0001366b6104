package trace

import (
	"math/rand/v2"
	"testing"

	"github.com/polltune/polltune/collector/logread"
	"github.com/polltune/polltune/model"
)

func estimate(t *testing.T, payload func() []byte) *model.Compressibility {
	source := New(nil, nil)
	if source.newEstimator(1).result() != nil {
		t.Fatal("payloads are looked into unasked")
	}
	if err := source.EstimateCompression(); err != nil {
		t.Fatal(err)
	}
	e := source.newEstimator(1)
	for range 2000 {
		e.add(append(make(logread.Batch, logread.HeaderSize), payload()...))
	}
	return e.result()
}

func TestCompressionIsEstimatedOnABoundedSample(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	noise := func() []byte {
		payload := make([]byte, 1000)
		_, _ = random.Read(payload)
		return payload
	}
	same := noise()
	incompressible, repeating := estimate(t, noise), estimate(t, func() []byte { return same })
	if incompressible.SampledBytes != estimateTopicBytes || len(repeating.Codecs) != 3 {
		t.Fatalf("%+v", incompressible)
	}
	for i, codec := range repeating.Codecs {
		// Records that only resemble each other shrink once they share a batch.
		if incompressible.Codecs[i].Joined > 1.01 || codec.AsStored > 1.01 || codec.Joined < 5 {
			t.Errorf("noise: %+v; repeats: %+v", incompressible.Codecs[i], codec)
		}
	}
}
