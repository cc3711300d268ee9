package qemu

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestMedium_RelaysARangeOfItsOwnImageWhateverThePath(t *testing.T) {
	files := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader("at "+r.URL.Path))
	}))
	defer files.Close()
	m := &medium{image: files.URL + "/a.iso"}
	defer m.close()
	relay, err := m.serve()
	if err != nil {
		t.Fatal(err)
	}

	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, relay+"/b.iso", nil)
	request.Header.Set("Range", "bytes=3-")
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	if body, _ := io.ReadAll(reply.Body); reply.StatusCode != http.StatusPartialContent || string(body) != "/a.iso" {
		t.Errorf("got %s with %q, want the end of a.iso", reply.Status, body)
	}
}

func TestMedium_RefusesALocalFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.iso")
	if err := os.WriteFile(path, []byte("private"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, image := range []string{path, "file://" + filepath.ToSlash(path)} {
		m := &medium{image: image}
		if _, err := m.serve(); err == nil {
			m.close()
			t.Errorf("%s is served", image)
		}
	}
}
