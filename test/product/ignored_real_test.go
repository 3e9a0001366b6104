//go:build realkafka

package product

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/clitest"
	"github.com/polltune/polltune/test/testbed"
)

// ignoringMinimum is a listener behind proxies that set each fetch's minimum to 1, which is how WarpStream treats it.
func ignoringMinimum(t *testing.T, name string) testbed.Listener {
	return testbed.Listener{Name: name, Protocol: "PLAINTEXT", Advertise: func(address string) string {
		return testbed.Relay(t, address, func(to, from net.Conn) {
			defer to.Close()
			for size := make([]byte, 4); ; {
				if _, err := io.ReadFull(from, size); err != nil {
					return
				}
				request := make([]byte, binary.BigEndian.Uint32(size))
				if _, err := io.ReadFull(from, request); err != nil {
					return
				}
				// polltune sends version 12: the header ends with the client id and an empty tag list, and the replica id and the wait come before the minimum.
				if key, version := binary.BigEndian.Uint16(request), binary.BigEndian.Uint16(request[2:]); key == uint16(kmsg.Fetch) && version == 12 {
					binary.BigEndian.PutUint32(request[10+binary.BigEndian.Uint16(request[8:])+1+8:], 1)
				}
				_, _ = to.Write(append(bytes.Clone(size), request...))
			}
		}, func(to, from net.Conn) { _, _ = io.Copy(to, from) })
	}}
}

func TestRealAdviceIsWithheldWhereTheMinimumIsIgnored(t *testing.T) {
	cluster := testbed.Start(t, testbed.Options{Listeners: []testbed.Listener{ignoringMinimum(t, "IGNORING")}})
	cluster.CreateTopic("events", 3, nil)
	cluster.Produce(traffic.Config{Topic: "events", Rate: 500, Seed: 1})
	cluster.Kcat("tail", "events", nil)
	// On a busy machine a fresh broker can take most of the wait to answer at all.
	testbed.Eventually(t, "the trial to contradict the prediction", func() bool {
		group := &clitest.Advise(t, "--brokers", cluster.Listener("IGNORING")[0], "--group", "tail", "--for", "3s").Groups[0]
		t.Logf("%s %v: %s", group.Verdict, group.Set, group.Missing(model.FetchSmall))
		return len(group.Set) == 0 && strings.Contains(group.Missing(model.FetchSmall), "seem not to wait")
	})
}
