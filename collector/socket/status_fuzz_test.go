package socket

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func FuzzAProcessStatusGivesOnlyWhatItHolds(f *testing.F) {
	f.Add("Name:\tjava\nPPid:\t1\nUid:\t0\t0\t0\t1000\n")
	p := processes{root: f.TempDir()}
	path := p.path(1, "status")
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if s, err := p.status(1); err != nil || !strings.Contains(text, s.name) || (s.uid != 0 && !strings.Contains(text, "Uid:")) {
			t.Errorf("%q gave %+v, %v", text, s, err)
		}
	})
}
