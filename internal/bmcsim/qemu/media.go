package qemu

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"time"
)

// drive is QEMU's name for a removable drive.
type drive string

const (
	cdDrive  drive = "cd"
	usbDrive drive = "usb"
)

// drives are those of a running QEMU.
type drives struct {
	vm      *VM
	monitor *monitor
	loaded  map[drive]*medium
}

// sync makes the drives hold what the BMC shows. One whose image cannot be read stays empty.
func (d *drives) sync() error {
	for _, id := range []drive{cdDrive, usbDrive} {
		image, old := d.vm.image(id), d.loaded[id]
		if old != nil && old.image == image {
			continue
		}
		if old != nil {
			err := d.monitor.execute("eject", map[string]any{"id": id, "force": true})
			old.close()
			delete(d.loaded, id)
			if err != nil {
				return err
			}
		}
		if image == "" {
			continue
		}
		if err := d.insert(id, image); errors.Is(err, errExited) {
			return err
		} else if err != nil {
			d.vm.config.OnError(fmt.Errorf("the %s drive stays empty, as %q cannot be read: %w", id, image, err))
		}
	}
	return nil
}

func (d *drives) insert(id drive, image string) error {
	m := &medium{image: image}
	d.loaded[id] = m
	relayURL, err := m.serve()
	if err != nil {
		return err
	}
	// By default QEMU fails a read after five seconds, which a busy machine can take.
	source := fmt.Sprintf(`json:{"file": {"driver": "http", "url": %q, "timeout": 120, "readahead": 1048576}}`, relayURL)
	err = d.monitor.execute("blockdev-change-medium", map[string]any{"id": id, "filename": source, "format": "raw", "read-only-mode": "read-only"})
	select {
	case cause := <-m.failure:
		if err != nil && !errors.Is(err, errExited) {
			return cause // QEMU knows only that the relay failed.
		}
	default:
	}
	return err
}

func (d *drives) close() {
	for _, m := range d.loaded {
		m.close()
	}
}

// medium relays QEMU's reads of one image. QEMU itself would follow a URL or a redirect to any host.
type medium struct {
	image   string
	server  *http.Server
	failure chan error
}

// serve returns the URL that QEMU reads.
func (m *medium) serve() (string, error) {
	target, err := url.Parse(m.image)
	if err != nil {
		return "", err
	}
	if ip, _ := netip.ParseAddr(target.Hostname()); !ip.IsLoopback() && target.Hostname() != "localhost" {
		return "", errors.New("a virtual machine reads images only from loopback")
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	m.failure = make(chan error, 1)
	m.server = &http.Server{ReadHeaderTimeout: time.Minute, Handler: &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL, r.Out.Host = target, "" },
		Transport: transport,
		ModifyResponse: func(reply *http.Response) error {
			if reply.StatusCode >= http.StatusMultipleChoices {
				return fmt.Errorf("its server answered %d", reply.StatusCode)
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			select {
			case m.failure <- err:
			default:
			}
			w.WriteHeader(http.StatusBadGateway)
		},
	}}
	go m.server.Serve(listener) //nolint:errcheck // Ends when it is closed.
	return "http://" + listener.Addr().String() + "/image", nil
}

func (m *medium) close() {
	if m.server != nil {
		_ = m.server.Close()
	}
}

var transport = &http.Transport{
	TLSClientConfig:    &tls.Config{InsecureSkipVerify: true}, //nolint:gosec // As a BMC does by default, and only on loopback.
	DisableCompression: true,
	IdleConnTimeout:    10 * time.Second,
}
