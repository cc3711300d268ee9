package teststores

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

// Endpoint is a server of one test's own that speaks PostgreSQL's protocol, and offers TLS.
type Endpoint struct {
	// Address is its host and port.
	Address string
	// CertFile is the sslrootcert that verifies it.
	CertFile string

	dir, port string
}

// newEndpoint picks a port, and makes a folder with a certificate in it. The server ends with the test.
func newEndpoint(t testing.TB) Endpoint {
	t.Helper()
	dir, err := makeServerDir()
	check(t, err)
	t.Cleanup(func() { stopServer(dir) })
	_, err = writeCertificate(dir)
	check(t, err)
	number, err := freePort()
	check(t, err)
	port := strconv.Itoa(number)
	return Endpoint{Address: net.JoinHostPort("127.0.0.1", port), CertFile: filepath.Join(dir, "cert.pem"), dir: dir, port: port}
}

// writeFiles adds files to the server's folder, and gives the folder to the account that PostgreSQL runs as.
func (e Endpoint) writeFiles(t testing.TB, files map[string]string) {
	t.Helper()
	for name, text := range files {
		check(t, os.WriteFile(filepath.Join(e.dir, name), []byte(text), 0o600))
	}
	if account := postgreSQL.server.account; account != nil {
		check(t, runIn(e.dir, nil, "chown", "-R", strconv.Itoa(int(account.Uid)), "."))
	}
}

func dial(address string) func(context.Context) error {
	return func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
