package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/prometheus/common/version"
)

// versionText is the version that the linker set, else the one that Go recorded.
func versionText() string {
	recorded := ""
	if build, ok := debug.ReadBuildInfo(); ok {
		recorded = build.Main.Version
	}
	return fmt.Sprintf("polltune %s (%s, %s/%s)", cmp.Or(version.Version, recorded, "(devel)"), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
