//go:build unix

package testbed

import (
	"bytes"
	"context"
	"net"
	"testing"
	"time"

	"github.com/polltune/polltune/internal/traffic/clock"
	"github.com/polltune/polltune/test/must"
)

// SlowLink returns a listener whose brokers are a round trip away, behind proxies that delay each direction by half of it.
func SlowLink(t testing.TB, name string, roundTrip time.Duration) Listener {
	return Listener{Name: name, Protocol: "PLAINTEXT", Advertise: func(address string) string {
		oneWay := func(to, from net.Conn) { delay(to, from, roundTrip/2) }
		return Relay(t, address, oneWay, oneWay)
	}}
}

// Relay returns the address of a proxy that passes each connection's requests and responses through the two functions.
func Relay(t testing.TB, address string, requests, responses func(to, from net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if broker, err := net.Dial("tcp", address); err != nil {
				_ = client.Close()
			} else {
				go requests(broker, client)
				go responses(client, broker)
			}
		}
	}()
	return listener.Addr().String()
}

func delay(to, from net.Conn, by time.Duration) {
	type chunk struct {
		due  time.Time
		data []byte
	}
	inFlight := make(chan chunk, 1024)
	defer close(inFlight)
	go func() {
		defer to.Close()
		for next := range inFlight {
			clock.SleepUntil(context.Background(), next.due)
			_, _ = to.Write(next.data) // the other direction sees the end
		}
	}()
	buffer := make([]byte, 256<<10)
	for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
		inFlight <- chunk{time.Now().Add(by), bytes.Clone(buffer[:n])}
	}
}
