//go:build realkafka && unix

package web

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/polltune/polltune/test/must"
	"github.com/polltune/polltune/test/testbed"
)

var screenshots = flag.String("screenshots", "", "a directory for a picture of each state of the page")

// browser is one tab of a headless Chromium, driven through the DevTools protocol on a pipe.
type browser struct {
	t        *testing.T
	commands *os.File
	replies  *bufio.Reader
	session  string
	lastID   int
	// complaints are the page's exceptions, and what the browser refused or failed to load.
	complaints []string
}

func startBrowser(t *testing.T) *browser {
	t.Helper()
	theirInput, commands, err := os.Pipe()
	must.Succeed(t, err)
	replies, theirOutput, err := os.Pipe()
	must.Succeed(t, err)
	must.Succeed(t, replies.SetReadDeadline(time.Now().Add(8*time.Minute)))
	args := strings.Fields(`--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
		--disable-component-update --disable-sync --hide-scrollbars --remote-debugging-pipe`)
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	// Not t.TempDir, which fails the test if a helper process is still writing as it ends.
	profile, err := os.MkdirTemp("", "chromium")
	must.Succeed(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(profile) })
	chromium := exec.Command("chromium", append(args, "--user-data-dir="+profile, "about:blank")...)
	chromium.ExtraFiles = []*os.File{theirInput, theirOutput}
	t.Cleanup(testbed.StartProcess(t, chromium).Stop)
	must.Succeed(t, theirInput.Close())
	must.Succeed(t, theirOutput.Close())

	b := &browser{t: t, commands: commands, replies: bufio.NewReader(replies)}
	tab := b.call("Target.createTarget", `{"url":"about:blank"}`).TargetID
	b.session = b.call("Target.attachToTarget", `{"targetId":%s,"flatten":true}`, tab).SessionID
	b.call("Log.enable", `{}`)
	b.call("Runtime.enable", `{}`)
	b.call("Emulation.setFocusEmulationEnabled", `{"enabled":true}`)
	b.call("Page.enable", `{}`)
	// A page that refreshes twice a second keeps the tests short.
	b.call("Page.addScriptToEvaluateOnNewDocument", `{"source":%s}`, `{ const every = setInterval; window.setInterval = (f) => every(f, 500); }`)
	return b
}

// result has the fields of every answer that the tests read.
type result struct {
	TargetID, SessionID string
	Data                []byte
	Result              struct{ Value string }
	ExceptionDetails    json.RawMessage
}

// call puts each text, as a JSON string, in place of a %s in params.
func (b *browser) call(method, params string, texts ...string) result {
	b.t.Helper()
	parts := strings.Split(params, "%s")
	for i, text := range texts {
		quoted, err := json.Marshal(text)
		must.Succeed(b.t, err)
		parts[i] += string(quoted)
	}
	b.lastID++
	_, err := fmt.Fprintf(b.commands, `{"id":%d,"sessionId":%q,"method":%q,"params":%s}`+"\x00", b.lastID, b.session, method, strings.Join(parts, ""))
	must.Succeed(b.t, err)
	for {
		message, err := b.replies.ReadBytes(0)
		must.Succeed(b.t, err)
		var reply struct {
			ID            int
			Method        string
			Result        result
			Error, Params json.RawMessage
		}
		must.Succeed(b.t, json.Unmarshal(message[:len(message)-1], &reply))
		switch {
		case reply.Method == "Log.entryAdded" || reply.Method == "Runtime.exceptionThrown":
			b.complaints = append(b.complaints, string(reply.Params))
		case reply.Error != nil || reply.Result.ExceptionDetails != nil:
			b.t.Fatalf("%s %q: %s", method, texts, message)
		case reply.ID == b.lastID:
			return reply.Result
		}
	}
}

// eval returns a JavaScript expression's value as text.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	return b.call("Runtime.evaluate", `{"expression":%s,"awaitPromise":true,"userGesture":true}`, "(async () => String(await ("+expression+")))()").Result.Value
}

func (b *browser) await(condition string) {
	b.t.Helper()
	testbed.Eventually(b.t, condition, func() bool { return b.eval(condition) == "true" })
}

// click presses the mouse on the middle of an element, so it hits whatever lies on top there.
func (b *browser) click(selector string) {
	b.t.Helper()
	at := b.eval(fmt.Sprintf(`((e) => (e.scrollIntoView({block: "center"}), e = e.getBoundingClientRect(),
		'"x":' + (e.x + e.width / 2) + ',"y":' + (e.y + e.height / 2)))(document.querySelector(%q))`, selector))
	for _, event := range []string{"mousePressed", "mouseReleased"} {
		b.call("Input.dispatchMouseEvent", `{"type":%s,"button":"left","clickCount":1,`+at+`}`, event)
	}
}

func (b *browser) screen(width int, scheme string) {
	b.t.Helper()
	b.call("Emulation.setDeviceMetricsOverride", fmt.Sprintf(`{"width":%d,"height":700,"deviceScaleFactor":1,"mobile":false}`, width))
	b.call("Emulation.setEmulatedMedia", `{"features":[{"name":"prefers-color-scheme","value":%s}]}`, scheme)
}

func (b *browser) screenshot(name string) {
	b.t.Helper()
	if *screenshots != "" {
		size := b.eval(`'"width":' + innerWidth + ',"height":' + Math.min(2400, document.documentElement.scrollHeight)`)
		picture := b.call("Page.captureScreenshot", `{"captureBeyondViewport":true,"clip":{"x":0,"y":0,"scale":1,`+size+`}}`).Data
		must.Succeed(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o644))
	}
}

func (b *browser) open(url string) {
	b.t.Helper()
	b.call("Page.navigate", `{"url":%s}`, url)
	b.await(`document.readyState == "complete" && document.querySelector("main") != null`)
}
