package teststores

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
)

const (
	admin = "admin"
	// maxUsers are made ahead, as the API server reads its token file once.
	maxUsers = 5000
	// requiredAPIs are the APIs without which the server never gets ready.
	requiredAPIs = "apiregistration.k8s.io/v1=true,apiextensions.k8s.io/v1=true,coordination.k8s.io/v1=true,discovery.k8s.io/v1=true," +
		"networking.k8s.io/v1/servicecidrs=true,networking.k8s.io/v1/ipaddresses=true"
	// drainAPIs are what `kubectl drain` depends on.
	drainAPIs = "apps/v1/daemonsets=true,policy/v1=true"
)

// cluster is an API server and its etcd, with no nodes or controllers.
type cluster struct {
	url, log, secret string
	certificate      []byte
	client           *http.Client
	usersIssued      atomic.Int64
}

func userName(n int64) string { return fmt.Sprint("fleet-", n) }

func (c *cluster) token(user string) string { return c.secret + "-" + user }

func startCluster(bin string) (*cluster, error) {
	etcd, err := startEtcd(bin)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "baremetal-apiserver-")
	if err != nil {
		return nil, err
	}
	c := &cluster{secret: rand.Text()}
	if err := errors.Join(c.writeTokens(dir), c.setUpTLS(dir)); err != nil {
		return nil, err
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	c.url = fmt.Sprint("https://127.0.0.1:", port)
	c.log, err = serve(dir, "KILL", nil, filepath.Join(bin, "kube-apiserver"),
		"--etcd-servers="+etcd, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", fmt.Sprint("--secure-port=", port),
		"--tls-cert-file=cert.pem", "--tls-private-key-file=key.pem",
		"--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--anonymous-auth=false",
		"--service-account-issuer="+c.url, "--service-account-key-file=key.pem", "--service-account-signing-key-file=key.pem",
		"--service-cluster-ip-range=10.0.0.0/24", "--endpoint-reconciler-type=none",
		// The rest saves CPU.
		"--runtime-config=api/all=false,api/v1=true,rbac.authorization.k8s.io/v1=true,"+drainAPIs+","+requiredAPIs,
		"--admission-control=NamespaceLifecycle", "--enable-priority-and-fairness=false", "--watch-cache=false", "--profiling=false",
	)
	if err != nil {
		return nil, err
	}
	return c, waitUntilReady(c.log, func(ctx context.Context) error {
		return c.call(ctx, admin, http.MethodGet, "/readyz", nil)
	})
}

func startEtcd(bin string) (url string, err error) {
	dir, err := os.MkdirTemp("", "baremetal-etcd-")
	if err != nil {
		return "", err
	}
	port, err := freePort()
	if err != nil {
		return "", err
	}
	address := fmt.Sprint("127.0.0.1:", port)
	url = "http://" + address
	const peer = "http://127.0.0.1:0"
	log, err := serve(dir, "KILL", nil, filepath.Join(bin, "etcd"), "--data-dir=data", "--unsafe-no-fsync", "--heartbeat-interval=50", "--election-timeout=250",
		"--listen-client-urls="+url, "--advertise-client-urls="+url,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	if err != nil {
		return "", err
	}
	return url, waitUntilReady(log, dial(address))
}

func (c *cluster) writeTokens(dir string) error {
	text := fmt.Appendf(nil, "%s,%s,0,system:masters\n", c.token(admin), admin)
	for n := int64(1); n <= maxUsers; n++ {
		text = fmt.Appendf(text, "%s,%s,%d\n", c.token(userName(n)), userName(n), n)
	}
	return os.WriteFile(filepath.Join(dir, "tokens.csv"), text, 0o600)
}

// setUpTLS writes the server's certificate, and makes the client that trusts it.
func (c *cluster) setUpTLS(dir string) (err error) {
	if c.certificate, err = writeCertificate(dir); err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(c.certificate)
	c.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}}
	return nil
}

func (c *cluster) call(ctx context.Context, user, method, path string, body object) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.token(user))
	request.Header.Set("Content-Type", "application/json")
	response, err := c.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, reply)
	}
	return err
}
