package diskimage

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/testdisk"
)

var quick = downloader{stall: time.Minute, tries: 3}

func withSecrets(server *httptest.Server) string {
	return strings.Replace(server.URL, "://", "://user:secret@", 1) + "/image?token=secret"
}

func TestDownload_SurvivesFailures(t *testing.T) {
	raw := testdisk.Image(t, testdisk.GPT)
	file := testdisk.Read(t, compress(t, raw, "gzip"))
	for _, ranges := range []bool{true, false} {
		var requests, resumed atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/image" {
				http.Redirect(w, r, "/mirror", http.StatusFound)
				return
			}
			if r.Referer() != "" {
				t.Errorf("the mirror was sent %s", r.Referer())
			}
			w.Header().Set("Content-Encoding", "gzip")
			switch requests.Add(1) {
			case 1:
				w.WriteHeader(http.StatusServiceUnavailable)
			case 2:
				w.Header().Set("Content-Length", fmt.Sprint(len(file)))
				_, _ = w.Write(file[:5000])
			default:
				if r.Header.Get("Range") == "bytes=5000-" {
					resumed.Add(1)
				}
				if !ranges {
					r.Header.Del("Range")
				}
				http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(file))
			}
		}))
		image, err := quick.prepare(t.Context(), withSecrets(server), sum(file))
		server.Close()
		if err != nil || !bytes.Equal(unpack(t, image), testdisk.Read(t, raw)) || resumed.Load() != 1 {
			t.Errorf("ranges %t: error %v, resumed %d times", ranges, err, resumed.Load())
		}
	}
}

func TestDownload_SaysWhatIsWrongWithoutSecrets(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"404 Not Found":   http.NotFound,
		"failed 3 times":  func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) },
		"is a web page":   func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Log in</html>") },
		"more than 10":    func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/?secret", http.StatusFound) },
		"limit of 2 TiB":  func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", fmt.Sprint(3<<40)) },
		"sent nothing":    func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"Location header": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/%zz?secret", http.StatusFound) },
		"nothing for": func(w http.ResponseWriter, r *http.Request) {
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		},
		"truncated after 4 bytes": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			_, _ = io.WriteString(w, "four")
		},
		"trusted certificates": nil,
	} {
		server, d := httptest.NewUnstartedServer(handler), quick
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		if handler == nil {
			server.StartTLS()
		} else {
			server.Start()
		}
		if strings.Contains(want, "nothing") {
			d.stall = 20 * time.Millisecond
		}
		_, err := d.prepare(t.Context(), withSecrets(server), sum(nil))
		server.Close()
		wantError(t, err, want, server.URL+"/image:")
		if strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("a secret is in: %v", err)
		}
	}
}
