package product

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/polltune/polltune/test/clitest"
)

func TestManifestsGiveRunOnlyFlagsThatItHas(t *testing.T) {
	help := clitest.Run(t, "run", "--help").Stdout
	for _, name := range []string{"kubernetes/sidecar-native.yaml", "kubernetes/sidecar-plain.yaml", "helm/polltune/templates/deployment.yaml", "compose/compose.yaml"} {
		manifest, err := os.ReadFile("../../deploy/" + name)
		if err != nil {
			t.Fatal(err)
		}
		flags := regexp.MustCompile(`--[a-z.-]+=`).FindAllString(string(manifest), -1)
		if len(flags) == 0 {
			t.Errorf("%s has no flags", name)
		}
		for _, flag := range flags {
			if !strings.Contains(help, flag) {
				t.Errorf("%s uses %s, which run lacks", name, flag)
			}
		}
	}
}
