package app_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/polltune/polltune/collector"
	"github.com/polltune/polltune/collector/app"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/must"
)

const oneFetch = `kafka_consumer_fetch_manager_fetch_total{client_id="consumer-orders-1"} 1` + "\n"

func text(page string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, page) }
}

func endless(line func(i int) string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; ; i++ {
			if _, err := io.WriteString(w, line(i)); err != nil {
				return
			}
		}
	}
}

func TestBadEndpointsGetAnErrorThatNamesTheCauseAndNoSecret(t *testing.T) {
	filler := strings.Repeat("x", 1<<20)
	for want, handler := range map[string]http.HandlerFunc{
		"/actuator/prometheus":      http.NotFound,
		"HTTP 401":                  func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
		"no Kafka consumer metrics": text("<html>\n<p>Please log in {now}</p>"),
		"text format":               text(`kafka_consumer_fetch_manager_fetch_total{client_id="a} 1`),
		"larger than 64 MiB":        endless(func(int) string { return filler }),
		"exceed 4 MiB":              endless(func(int) string { return strings.Replace(oneFetch, "orders", filler[:9000], 1) }),
		"more than 2000 consumers":  endless(func(i int) string { return strings.Replace(oneFetch, "orders", fmt.Sprint(i), 1) }),
		"malformed URL": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", "http://%zz"+r.URL.String())
			w.WriteHeader(http.StatusFound)
		},
		"no valid HTTP": func(w http.ResponseWriter, r *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			fmt.Fprintf(conn, "GET %s HTTP/1.1\r\n\r\n", r.URL)
		},
		"redirects": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.URL.String(), http.StatusFound) },
		"unexpected EOF": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "9999")
			fmt.Fprint(w, oneFetch)
		},
		"no answer in time": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"no answer in": func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, filler)
			<-r.Context().Done()
		},
	} {
		t.Run(want, func(t *testing.T) {
			server := httptest.NewServer(handler)
			defer server.Close()
			source, err := app.New(strings.Replace(server.URL, "//", "//hidden:hidden@", 1) + "/metrics?token=hidden")
			must.Succeed(t, err)
			ctx := t.Context()
			if strings.HasPrefix(want, "no answer") {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, 100*time.Millisecond)
				defer cancel()
			}
			_, err = source.Collect(ctx, time.Now(), collector.Request{})
			if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), server.URL) || strings.Contains(err.Error(), "hidden") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestMalformedURLIsRefusedWithoutQuotingIt(t *testing.T) {
	for _, url := range []string{"", "ftp://localhost/hidden", "http://me:hidden%@localhost", "http://me:12/hidden@localhost", "http://me:hidden#@localhost"} {
		if _, err := app.New(url); err == nil || strings.Contains(err.Error(), "hidden") {
			t.Errorf("%q: got %v", url, err)
		}
	}
}

func TestURLMayLackItsSchemeAndCarryAPassword(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user == "me" && password == "p@ss" {
			fmt.Fprint(w, oneFetch)
		}
	}))
	defer server.Close()
	source, err := app.New(" me:p%40ss@" + server.Listener.Addr().String() + "/metrics\n")
	must.Succeed(t, err)
	if found, err := source.Collect(t.Context(), time.Now(), collector.Request{}); len(found) != 1 {
		t.Errorf("got %v, %v", found, err)
	}
}

func TestUnrelatedLinesCannotSpoilAPage(t *testing.T) {
	page := "# TYPE broken\nnot{a metric\n" + strings.Repeat("y", 64<<10) + strings.Replace(oneFetch, "orders", "ghost", 1) +
		strings.ReplaceAll(oneFetch, "\n", "\r\n") + `kafka_consumer_time_between_poll_max{client_id="consumer-orders-1"} 250`
	found := newSite(t).collect(time.Now(), page)
	if len(found) != 1 || found[0].PollIntervalMax != model.Some(250*time.Millisecond) {
		t.Errorf("got %+v", found)
	}
}

func FuzzPagesGiveNoPanicAndNoNegativeFigure(f *testing.F) {
	f.Add(oneFetch, oneFetch+`polltune_hook_records_per_poll_bucket{group="g",le="1"} 1`)
	f.Add(member{"consumer-a-1", 1, 1, 1, 10, 0.4}.spring(), member{"consumer-a-1", 50, 90, 50, 10, 0.4}.spring()+listener("a-0", 9, 1))
	s := newSite(f)
	f.Fuzz(func(t *testing.T, before, after string) {
		for _, page := range []string{before, after} {
			s.page.Store(&page)
			found, _ := s.source.Collect(t.Context(), time.Now(), collector.Request{})
			for _, got := range found {
				if !(got.RecordsPerPoll.Value >= 0) || !(got.Recent.Bytes.Value >= 0) || got.Window < 0 {
					t.Errorf("got %+v", got)
				}
			}
		}
	})
}

// BenchmarkCollect includes the server, which only copies bytes.
func BenchmarkCollect(b *testing.B) {
	const other = `http_server_requests_seconds_bucket{exception="None",method="GET",outcome="SUCCESS",status="200",uri="/api/orders/{id}",le="0.001"} 12` + "\n"
	shop := readRecording(b, "testdata/shop-batch-tuned.txtar").pages[0]
	for _, unrelated := range []int{500, 10_000, 100_000} {
		b.Run(fmt.Sprint("unrelated=", unrelated), func(b *testing.B) {
			page := []byte(strings.Repeat(other, unrelated) + shop)
			source := serve(b, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(page) }))
			b.SetBytes(int64(len(page)))
			b.ReportAllocs()
			for now := time.Now(); b.Loop(); now = now.Add(15 * time.Second) {
				_, err := source.Collect(b.Context(), now, collector.Request{})
				must.Succeed(b, err)
			}
		})
	}
}

func TestRedirectsAreFollowedOnlyOnTheSameServer(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the other server got %s", r.URL) }))
	defer other.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case r.URL.Path == "/away":
			http.Redirect(w, r, other.URL+r.URL.String(), http.StatusTemporaryRedirect)
		case r.URL.Path == "/metrics":
			http.Redirect(w, r, "http://"+r.Host+"/metrics/", http.StatusTemporaryRedirect)
		case password == "hidden" && r.Referer() == "":
			fmt.Fprint(w, oneFetch)
		}
	}))
	defer server.Close()
	for path, refusal := range map[string]string{"/metrics": "<nil>", "/away": "another server, " + other.URL} {
		source, err := app.New("me:hidden@" + server.Listener.Addr().String() + path + "?token=hidden")
		must.Succeed(t, err)
		if _, err := source.Collect(t.Context(), time.Now(), collector.Request{}); !strings.Contains(fmt.Sprint(err), refusal) || strings.Contains(fmt.Sprint(err), "hidden") {
			t.Errorf("%s: got %v", path, err)
		}
	}
}
