package bmcsim_test

import (
	"bytes"
	"hash/crc32"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

const seedSlot = bmcsim.MediaPath + "/1"

// fileServer serves files over HTTPS, takes any POST, and records what reaches it.
type fileServer struct {
	*httptest.Server
	mu          sync.Mutex
	handlers    map[string]http.HandlerFunc
	requests    []string
	connections int
}

func serveFiles(t *testing.T) *fileServer {
	s := &fileServer{handlers: map[string]http.HandlerFunc{}}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.requests = append(s.requests, strings.TrimSpace(r.Method+" "+r.URL.Path+" "+r.Header.Get("Range")+string(body)))
		handler := s.handlers[r.URL.Path]
		s.mu.Unlock()
		if handler != nil {
			handler(w, r)
		} else if r.Method != http.MethodPost {
			http.NotFound(w, r)
		}
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if state == http.StateNew {
			s.connections++
		}
	}
	s.StartTLS()
	t.Cleanup(s.Close)
	return s
}

// handle returns the URL of the path.
func (s *fileServer) handle(path string, handler http.HandlerFunc) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handlers[path] = handler
	return s.URL + path
}

func (s *fileServer) add(path string, content []byte) string { return s.handle(path, serving(content)) }

func serving(content []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	}
}

func (s *fileServer) seen() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *fileServer) connected() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.connections
}

func randomImage(size int) []byte {
	image := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(image)
	return image
}

func startWithOS(t *testing.T, faults bmcsim.Faults) (client, *fileServer) {
	t.Helper()
	files := serveFiles(t)
	return start(t, bmcsim.Options{OS: bmcsim.OSOwnPort}, bmcsim.Machine{Faults: faults}), files
}

func (c client) insertURL(image string) response { return c.insert(`{"Image":"` + image + `"}`) }

func (c client) powerOnFrom(target string) {
	c.SetPower(bmcsim.Off)
	c.SetOverride(bmcsim.Override{Enabled: "Once", Target: target})
	c.SetPower(bmcsim.On)
}

// bootUp returns the boot once its operating system answers.
func (c client) bootUp(target string) bmcsim.Boot {
	c.t.Helper()
	c.powerOnFrom(target)
	c.eventually("the operating system", c.OSUp)
	return c.lastBoot()
}

func (c client) lastBoot() bmcsim.Boot { return c.Boots()[len(c.Boots())-1] }

func (c client) wantError(err error, part string) {
	c.t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		c.t.Fatalf("got the error %v, want one with %q", err, part)
	}
}

func (c client) wantFallThrough(boot bmcsim.Boot, cause string) {
	c.t.Helper()
	c.equal([]string{boot.Device, boot.Image}, []string{bmcsim.Disk, ""})
	c.wantError(boot.Fetch.Err, cause)
}

func init() {
	maps.Copy(symptoms, map[string]func(client){
		"no-second-slot": func(c client) {
			slots := c.get(bmcsim.MediaPath)
			c.equal([]string{slots.at("Members@odata.count"), slots.at("Members", 0, "@odata.id"), slots.at("Members", 1)}, []string{"1", bmcsim.MediaPath + "/3", ""})
			c.want(c.get(seedSlot), 404)
			c.want(insertInto(c, "1", ""), 404)
			c.want(insertInto(c, "3", ""), 204)
		},
		"verifies-media-tls": func(c client) {
			files := serveFiles(c.t)
			image := files.add("/os.iso", randomImage(10))
			c.want(c.insertURL(image), 400, "CouldNotEstablishConnection")
			c.equal([]int{files.connected(), len(files.seen())}, []int{1, 0})
			c.SetHTTPBootURI(image)
			c.wantFallThrough(c.bootUp("UefiHttp"), "certificate")

			plain := httptest.NewServer(serving(randomImage(10)))
			defer plain.Close()
			c.want(c.insertURL(plain.URL+"/os.iso"), 204)
		},
		"media-unreachable": func(c client) {
			files := serveFiles(c.t)
			c.want(c.insertURL(files.add("/os.iso", randomImage(10))), 400, "CouldNotEstablishConnection")
			c.equal(files.connected(), 0)
		},
		"never-fetches": func(c client) {
			files := serveFiles(c.t)
			c.want(c.insertURL(files.add("/os.iso", randomImage(10))), 204)
			c.wantFallThrough(c.bootUp("Cd"), "no route")
			c.equal(files.connected(), 0)
		},
	})
}

func TestFetch_SizesACDAtInsertAndReadsItInRangesAtBoot(t *testing.T) {
	t.Parallel()
	c, files := startWithOS(t, bmcsim.Faults{})
	content := randomImage(4<<20 + 1)
	image := files.add("/os.iso", content)
	c.want(c.insertURL(image), 204)
	c.equal(files.seen(), []string{"HEAD /os.iso"})

	boot := c.bootUp("Cd")
	c.equal([]any{boot.Device, boot.Image, boot.Fetch}, []any{"Cd", image, bmcsim.Fetch{Bytes: int64(len(content)), CRC32: crc32.ChecksumIEEE(content)}})
	c.equal(files.seen()[1:], []string{"GET /os.iso bytes=0-4194303", "GET /os.iso bytes=4194304-8388607"})
	c.equal(files.connected(), 2) // One for the insert, and one for the boot.
}

func TestFetch_ReadsAnHTTPBootWithOneGET(t *testing.T) {
	t.Parallel()
	c, files := startWithOS(t, bmcsim.Faults{})
	content := randomImage(100_000)
	image := strings.Replace(files.add("/os.efi", content), "127.0.0.1", "localhost", 1)
	c.want(c.patch(`{"Boot":{"HttpBootUri":"`+image+`"}}`), 204)
	c.equal(c.bootUp("UefiHttp").Fetch, bmcsim.Fetch{Bytes: 100_000, CRC32: crc32.ChecksumIEEE(content)})
	c.equal(files.seen(), []string{"GET /os.efi"})

	c.SetHTTPBootURI(files.URL + "/missing.efi")
	c.wantFallThrough(c.bootUp("UefiHttp"), "404")
}

func TestFetch_RefusesAnInsertThatItCannotSize(t *testing.T) {
	t.Parallel()
	c, files := startWithOS(t, bmcsim.Faults{})
	moved := files.handle("/moved.iso", http.RedirectHandler(files.add("/os.iso", randomImage(10)), http.StatusFound).ServeHTTP)
	for _, image := range []string{files.URL + "/missing.iso", files.add("/empty.iso", nil), moved} {
		c.want(c.insertURL(image), 400, "CouldNotEstablishConnection", image)
	}
	c.equal(c.Inserted(), map[string]string{})
	c.equal(files.seen(), []string{"HEAD /missing.iso", "HEAD /empty.iso", "HEAD /moved.iso"})
}

func TestFetch_LeavesTheBMCAnsweringDuringAnInsert(t *testing.T) {
	t.Parallel()
	c, files := startWithOS(t, bmcsim.Faults{})
	image := files.handle("/os.iso", func(w http.ResponseWriter, r *http.Request) {
		c.insert(onlyImage)
		serving(randomImage(10))(w, r)
	})
	c.want(c.insertURL(image), 409, iso)
}

func TestFetch_GoesOnToTheDiskIfTheCDCannotBeRead(t *testing.T) {
	t.Parallel()
	content := randomImage(4<<20 + 1)
	partial := func(contentRange, length string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			maps.Copy(w.Header(), http.Header{"Content-Range": {contentRange}, "Content-Length": {length}})
			w.WriteHeader(http.StatusPartialContent)
			_, _ = w.Write(content[:5])
		}
	}
	c, files := startWithOS(t, bmcsim.Faults{})
	for cause, handler := range map[string]http.HandlerFunc{
		"with 404":       http.NotFound,
		"200, not 206":   func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content[:5]) },
		"with the range": partial("bytes 5-9/10", "5"),
		"unexpected EOF": partial("bytes 0-9/10", "10"),
		"sent 5 bytes":   partial("bytes 0-9/10", "5"),
		"ejected":        func(w http.ResponseWriter, r *http.Request) { c.SetMedia(cdSlot, ""); serving(content)(w, r) },
		"size changed": func(w http.ResponseWriter, r *http.Request) {
			files.add("/os.iso", append(content, 0))
			serving(content)(w, r)
		},
	} {
		c.SetMedia(cdSlot, files.handle("/os.iso", handler))
		c.wantFallThrough(c.bootUp("Cd"), cause)
	}
}

func TestFetch_EndsWhenPowerIsCut(t *testing.T) {
	t.Parallel()
	c, files := startWithOS(t, bmcsim.Faults{})
	c.SetMedia(cdSlot, files.handle("/os.iso", func(_ http.ResponseWriter, r *http.Request) {
		c.SetPower(bmcsim.Off)
		<-r.Context().Done()
	}))
	c.powerOnFrom("Cd")
	c.eventually("the reading to end", func() bool { return c.lastBoot().Fetch.Err != nil })
	c.wantError(c.lastBoot().Fetch.Err, "powered off")
	c.equal([]any{c.lastBoot().Device, c.OSUp()}, []any{"Cd", false})
}
