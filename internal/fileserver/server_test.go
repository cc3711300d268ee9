package fileserver_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fileserver"
)

var (
	bmc    = fileserver.Client{BMC: "127.0.0.1"}
	booted = fileserver.Client{BMC: "127.0.0.1", Booted: true}
	text   = strings.Repeat("0123456789abcdef", 1<<16)
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func offerImage(t *testing.T, s *fileserver.Server, beforeUse func(context.Context) error) (*fileserver.Offer, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "os.iso")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	offer := must(s.OfferImage(t.Context(), bmc, must(fileserver.OpenImage(path)), ".iso", beforeUse))
	t.Cleanup(offer.Close)
	return offer, path
}

func fetch(t *testing.T, config *tls.Config, method, url, byteRange string) (status int, body string, err error) {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), method, url, nil))
	if byteRange != "" {
		request.Header.Set("Range", "bytes="+byteRange)
	}
	response, err := (&http.Transport{DisableKeepAlives: true, TLSClientConfig: config}).RoundTrip(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return response.StatusCode, string(data), err
}

func wantReply(t *testing.T, method, url, byteRange string, wantStatus int, wantBody string) {
	t.Helper()
	status, body, err := fetch(t, &tls.Config{InsecureSkipVerify: true}, method, url, byteRange)
	if err != nil || status != wantStatus || status < 300 && body != wantBody {
		t.Errorf("%s %s %s gave %d with %d bytes and %v, want %d with %d", method, url, byteRange, status, len(body), err, wantStatus, len(wantBody))
	}
}

func TestImage_IsRecordedAsUsedBeforeAServerCanHaveBootedIt(t *testing.T) {
	t.Parallel()
	uses := make(chan struct{}, 10)
	offer, _ := offerImage(t, fileserver.New(fileserver.Config{}), func(context.Context) error { uses <- struct{}{}; return nil })
	if !regexp.MustCompile(`^https://127\.0\.0\.1:\d+/[a-z2-7]{26}/boot\.iso$`).MatchString(offer.URL()) {
		t.Errorf("the URL is %s", offer.URL())
	}
	wantReply(t, "HEAD", offer.URL(), "", 200, "")
	wantReply(t, "GET", offer.URL(), "32768-34815", 206, text[32768:34816])
	wantReply(t, "GET", offer.URL(), "9999999-", 416, "")
	wantReply(t, "PUT", offer.URL(), "", 405, "")
	wantReply(t, "GET", strings.Replace(offer.URL(), "https", "http", 1), "", 404, "")
	if len(uses) != 0 {
		t.Error("mounting it counted as a use")
	}
	wantReply(t, "GET", offer.URL(), "", 200, text)
	wantReply(t, "GET", offer.URL(), "16-", 206, text[16:])
	if len(uses) != 1 {
		t.Errorf("its use was recorded %d times", len(uses))
	}
}

func TestImage_IsWithheldIfItsUseCannotBeRecorded(t *testing.T) {
	t.Parallel()
	fenced := errors.New("fenced")
	offer, _ := offerImage(t, fileserver.New(fileserver.Config{PlainHTTP: true}), func(context.Context) error { return fenced })
	if _, body, _ := fetch(t, nil, "GET", offer.URL(), ""); body != "" || !errors.Is(offer.Err(), fenced) {
		t.Errorf("%d bytes were sent, and the offer has the error %v", len(body), offer.Err())
	}
}

func TestImage_ThatIsReplacedIsNotServed(t *testing.T) {
	t.Parallel()
	offer, path := offerImage(t, fileserver.New(fileserver.Config{}), func(context.Context) error { return nil })
	modified := must(os.Stat(path)).ModTime()
	if err := errors.Join(os.WriteFile(path+".new", []byte(text), 0o600), os.Chtimes(path+".new", modified, modified), os.Rename(path+".new", path)); err != nil {
		t.Fatal(err)
	}
	wantReply(t, "GET", offer.URL(), "0-1", 410, "")
	if err := offer.Err(); err == nil || !strings.Contains(err.Error(), "changed during the apply") {
		t.Errorf("got %v", err)
	}
}

func TestCallback_CountsOnlyItsOwnGetOrPost(t *testing.T) {
	t.Parallel()
	s := fileserver.New(fileserver.Config{})
	first, second := must(s.OfferCallback(t.Context(), booted)), must(s.OfferCallback(t.Context(), booted))
	wantReply(t, "HEAD", second.URL(), "", 405, "")
	wantReply(t, "POST", first.URL(), "", 200, "")
	<-first.Used()
	select {
	case <-second.Used():
		t.Error("the second counts as called")
	default:
	}
	first.Close()
	wantReply(t, "POST", first.URL(), "", 404, "")
	wantReply(t, "GET", second.URL(), "", 200, "")
	<-second.Used()
	second.Close()
	if _, _, err := fetch(t, nil, "GET", second.URL(), ""); err == nil {
		t.Error("the port is open with nothing on offer")
	}
}

func TestListen_TakesTheNextPortOfARangeAndGivesOutTheConfiguredAddresses(t *testing.T) {
	t.Parallel()
	busy := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	defer busy.Close()
	port := busy.Addr().(*net.TCPAddr).Port
	s := fileserver.New(fileserver.Config{Listen: fmt.Sprintf("127.0.0.1:%d-%d", port, min(port+100, 65535)), BMCAddress: "2001:db8::5", HostAddress: "deploy.example.com:80"})
	seed, call := must(s.OfferSeed(t.Context(), bmc, strings.NewReader("seed"), 4)), must(s.OfferCallback(t.Context(), booted))
	defer seed.Close()
	defer call.Close()
	if !strings.HasPrefix(seed.URL(), "https://[2001:db8::5]:") || !strings.HasSuffix(seed.URL(), ".img") || call.Origin() != "http://deploy.example.com:80" {
		t.Fatalf("the URLs are %s and %s", seed.URL(), call.URL())
	}
	wantReply(t, "GET", strings.Replace(seed.URL(), "[2001:db8::5]", "127.0.0.1", 1), "", 200, "seed")
}

func TestListen_ReopensItsPortWhileHooksAreStarting(t *testing.T) {
	t.Parallel()
	port := must(simtest.Start(t, bmcsim.Options{}).ReservePort())
	s := fileserver.New(fileserver.Config{Listen: fmt.Sprintf("127.0.0.1:%d", port)})
	var hooks sync.WaitGroup
	for range 4 {
		hooks.Go(func() {
			for t.Context().Err() == nil {
				_ = exec.CommandContext(t.Context(), "true").Run()
			}
		})
	}
	t.Cleanup(hooks.Wait)
	for range 500 {
		release, err := s.Hold(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		release()
	}
}

func TestCertificate_OfTheUserIsForBootedServersToo(t *testing.T) {
	t.Parallel()
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	certificate := encode("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)))
	config := fileserver.Config{CertPEM: "\ufeff" + strings.ReplaceAll(certificate, "\n", "\r\n  "), KeyPEM: encode("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key)))}
	call := must(fileserver.New(config).OfferCallback(t.Context(), booted))
	defer call.Close()

	roots := x509.NewCertPool()
	if _, _, err := fetch(t, &tls.Config{RootCAs: roots}, "POST", call.URL(), ""); err == nil || call.Progress().Refusal == nil {
		t.Errorf("a client that trusts nothing got %v, and the server saw %+v", err, call.Progress())
	}
	roots.AppendCertsFromPEM([]byte(certificate))
	if status, _, err := fetch(t, &tls.Config{RootCAs: roots}, "POST", call.URL(), ""); status != 200 {
		t.Errorf("a client that trusts it got %d and %v", status, err)
	}
	config.Listen, config.HostAddress = "", "127.0.0.2"
	if _, err := fileserver.New(config).OfferCallback(t.Context(), booted); err == nil || !strings.Contains(err.Error(), "file_server.host_address") {
		t.Errorf("for a name that the certificate lacks, got %v", err)
	}
}

func TestConfig_TakesAddressesAsUsersWriteThem(t *testing.T) {
	t.Parallel()
	for listen, valid := range map[string]bool{
		"8443": true, ":8443-8450": true, "[::1]:8443": true, "0.0.0.0:80": true, "": false, ":0": false, ":8450-8443": false, ":1-65535": false, "10.0.0.5": false, "http://a:80": false,
	} {
		if err := fileserver.CheckListen(listen); (err == nil) != valid {
			t.Errorf("listen = %q gives %v", listen, err)
		}
	}
	for address, valid := range map[string]bool{
		"10.0.0.5": true, "a.example.com:8443": true, "2001:db8::5": true, "[2001:db8::5]:80": true, "0.0.0.0": false, "https://a": false, "a/b": false, "a:0": false, "a\r\nb": false,
	} {
		if err := fileserver.CheckAddress(address); (err == nil) != valid {
			t.Errorf("the address %q gives %v", address, err)
		}
	}
}
