package settings

import (
	"fmt"
	"strings"
	"testing"
)

func BenchmarkLoad(b *testing.B) {
	var large strings.Builder
	for i := 0; large.Len() < maxFile-4096; i++ {
		fmt.Fprintf(&large, "feature%d:\n  enabled: true\n", i)
	}
	small := read(b, sample("spring.yml"))
	logLine := "2026-01-01 10:00:00 INFO handled an order\n"
	for _, input := range [][3]string{
		{"spring.yml", "a.yml", small},
		{"1MiB.yml", "a.yml", large.String() + small},
		{"31MiB.log", "a.log", read(b, sample("startup.txt")) + strings.Repeat(logLine, 31<<20/len(logLine))},
	} {
		request := Request{Files: files(b, input[1], input[2])}
		b.Run(input[0], func(b *testing.B) {
			for b.Loop() {
				load(b, request)
			}
		})
	}
}
