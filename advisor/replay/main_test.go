package replay

import (
	"testing"

	"github.com/polltune/polltune/internal/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m) }
