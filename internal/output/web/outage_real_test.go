//go:build realkafka && unix

package web

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/polltune/polltune/test/must"
	"github.com/polltune/polltune/test/testbed"
)

// startSidecar starts `polltune run` from $POLLTUNE, or else from a fresh build, and returns its address.
func startSidecar(t *testing.T, args ...string) (*testbed.Process, string) {
	t.Helper()
	binary := os.Getenv("POLLTUNE")
	if binary == "" {
		binary = filepath.Join(t.TempDir(), "polltune")
		if output, err := exec.Command("go", "build", "-o", binary, "../../../cmd/polltune").CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	address := testbed.FreeAddr(t, "127.0.0.1")
	process := testbed.StartProcess(t, exec.Command(binary, append([]string{"run", "--web.listen-address", address}, args...)...))
	testbed.Eventually(t, "polltune to listen", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return process, address
}

func commitGroups(t *testing.T, admin *kadm.Client, topic string, groups int) {
	t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 0, 0, -1)
	for i := range groups {
		must.Succeed(t, admin.CommitAllOffsets(t.Context(), fmt.Sprintf("orders-%04d", i), offsets))
	}
}

func TestRealBrowserShowsThatKafkaStoppedWhileThePageIsInUse(t *testing.T) {
	cluster := testbed.Start(t, testbed.Options{})
	cluster.CreateTopic("orders", 1, nil)
	commitGroups(t, cluster.Admin, "orders", 30)
	_, address := startSidecar(t, "--brokers", cluster.Bootstrap(), "--interval", "1s")
	b := startBrowser(t)
	b.screen(360, "light")
	b.open("http://" + address)
	b.await(`document.querySelectorAll("tbody tr").length == 30 && document.title == "polltune"`)

	b.click(`[type=search]`)
	b.call("Input.insertText", `{"text":"orders"}`)
	b.await(`document.querySelector("tbody a").search.includes("search=orders")`)
	const row = `document.querySelector("[data-key=orders-0015] bdi")`
	b.eval(`getSelection().selectAllChildren(` + row + `), ` + row + `.scrollIntoView({block: "start"})`)
	const inUse = `[document.activeElement.name, document.activeElement.value, getSelection(), Math.abs(` + row + `.getBoundingClientRect().top) < 40]`
	const want = "search,orders,orders-0015,true"
	if before := b.eval(inUse); before != want {
		t.Fatalf("focus, typed text, selection and scroll are %s", before)
	}

	cluster.KillAll()
	b.await(inView("main .alarm") + ` && document.title.startsWith("Old figures")`)
	if after := b.eval(inUse); after != want {
		t.Errorf("focus, typed text, selection and scroll became %s", after)
	}
	b.screenshot("outage")
	for _, group := range []string{"orders-0015", "never-seen"} {
		b.open("http://" + address + "/?group=" + group)
		b.await(`document.querySelector("main").textContent.includes("This group cannot be read now")`)
	}
}
