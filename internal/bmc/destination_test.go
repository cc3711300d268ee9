package bmc_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/amt/amttest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/drivers"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/ipmi/ipmitest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/rpc/rpctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
)

func allow(t *testing.T, entries string) (list bmc.AllowList) {
	t.Helper()
	for text := range strings.FieldsSeq(entries) {
		entry, err := bmc.ParseAllowedAddress(text)
		if err != nil {
			t.Fatal(err)
		}
		list = append(list, entry)
	}
	return list
}

func parse(t *testing.T, text string) bmc.Address {
	t.Helper()
	address, err := bmc.ParseAddress(text)
	if err != nil {
		t.Fatal(err)
	}
	return address
}

// loopbackDialer finds every name at 127.0.0.1, where the test's own servers are.
func loopbackDialer() *bmc.Dialer {
	dialer := drivers.NewDialer(time.Minute, 0)
	dialer.UseDNS(func(string) []netip.Addr { return []netip.Addr{netip.MustParseAddr("127.0.0.1")} })
	return dialer
}

func wantRefusal(t *testing.T, name string, err error, phrase string) {
	t.Helper()
	if phrase == "" && err != nil || phrase != "" && (bmc.FaultOf(err) != bmc.Untrusted || !strings.Contains(err.Error(), phrase)) {
		t.Errorf("%s: got %v, want the refusal %q", name, err, phrase)
	}
}

func TestParseAllowedAddress(t *testing.T) {
	t.Parallel()
	if got, want := allow(t, "10.20.0.0/16 10.1.2.3 2001:DB8::/32 ::1 *.BMC.example.com. bmc-1").String(),
		"10.20.0.0/16 10.1.2.3/32 2001:db8::/32 ::1/128 *.bmc.example.com bmc-1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for phrase, texts := range map[string][]string{
		"write 10.20.0.0/16": {"10.20.0.5/16"},
		"written as IPv6":    {"::ffff:10.0.0.0/104", "::ffff:10.0.0.1"},
		"not a CIDR range": {
			"", " ", "*", "*.", ".example.com", "*example.com", "bmc-*.example.com", "*.*.example.com", "10.20.*", "*.0.1", "10.20.0", "010.0.0.1", "10.0.0.0/33",
			"10.0.0.1:443", "[::1]", "fe80::1%eth0", "https://root:hunter2@bmc", "10.0.0.0/8,10.1.0.0/16", "10.0.0.1-10.0.0.9",
		},
	} {
		for _, text := range texts {
			if _, err := bmc.ParseAllowedAddress(text); err == nil || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%q: got %v, want %q", text, err, phrase)
			}
		}
	}
}

func TestCredentials_LimitWhereEveryProtocolLogsIn(t *testing.T) {
	t.Parallel()
	type server struct {
		address, username, password string
		contacts                    func() int
	}
	sims := simtest.Start(t, bmcsim.Options{})
	sim, ipmi := simtest.Add(t, sims, bmcsim.Machine{}), ipmitest.Start(t)
	servers := []server{
		{sim.Address(), sims.Username(), sims.Password(), sim.RequestCount},
		{ipmi.Address(), ipmitest.Username, ipmitest.Password, func() (n int) { ipmi.With(func(s *ipmitest.State) { n = s.Logins }); return n }},
	}
	for _, scheme := range []string{"amt", "amt+https"} {
		m := amttest.Start(t, scheme)
		servers = append(servers, server{m.Address, amttest.Username, amttest.Password, func() int { return m.State().Requests }})
	}
	for _, scheme := range []string{"rpc", "rpc+http"} {
		hook := rpctest.Start(t, scheme, "n1")
		servers = append(servers, server{hook.Address("n1"), "", rpctest.Secret, func() int { n, _ := hook.Requests(); return n }})
	}
	// One dialer serves all, so a connection that one set opened is there for the next to misuse.
	dialer := loopbackDialer()
	for _, s := range servers {
		for _, test := range []struct {
			host, allowed string
			requireTLS    bool
			refusal       string
		}{
			{host: "127.0.0.1"},
			{host: "127.0.0.1", requireTLS: true},
			{host: "127.0.0.1", allowed: "127.0.1.0/24 127.0.0.0/24"},
			{host: "127.0.0.1", allowed: "127.0.1.0/24 ::/0 *.bmc.test", refusal: "127.0.0.1 is not in the credentials' allowed_addresses"},
			{host: "[::ffff:127.0.0.1]", allowed: "::/0", refusal: "127.0.0.1 is not in"},
			{host: "n1.test", allowed: "127.0.0.1"},
			{host: "n1.test", allowed: "127.0.1.0/24", refusal: "resolves to [127.0.0.1]"},
			{host: "n1.r1.BMC.test", allowed: "*.bmc.test 127.0.1.0/24"},
			{host: "bmc.test", allowed: "*.bmc.test", refusal: "is not in"},
			{host: "notbmc.test", allowed: "*.bmc.test bmc.test", refusal: "is not in"},
			{host: "n1.bmc.test.other.test", allowed: "*.bmc.test", refusal: "is not in"},
		} {
			address := parse(t, strings.Replace(s.address, "127.0.0.1", test.host, 1))
			if test.requireTLS && !address.UsesTLS() {
				test.refusal = "require_tls"
			}
			before := s.contacts()
			conn := dialer.Open(bmc.Target{Address: address, Credentials: bmc.Credentials{
				Username: s.username, Password: s.password, InsecureSkipVerify: true, RequireTLS: test.requireTLS, AllowedAddresses: allow(t, test.allowed),
			}})
			name := address.String() + " under " + test.allowed
			_, err := conn.Status(t.Context())
			wantRefusal(t, name, err, test.refusal)
			if test.refusal != "" {
				wantRefusal(t, name, conn.SetPower(t.Context(), bmc.TurnOn), test.refusal)
			}
			if err := conn.Close(t.Context()); err != nil || (s.contacts() == before) != (test.refusal != "") {
				t.Errorf("%s: %v after %d contacts", name, err, s.contacts()-before)
			}
		}
	}
}

func TestAllowedAddresses_AreCheckedAtEachConnection(t *testing.T) {
	t.Parallel()
	m, dialer := amttest.Start(t, "amt"), drivers.NewDialer(time.Minute, 0)
	_, port, _ := net.SplitHostPort(parse(t, m.Address).HostPort())
	var answer []netip.Addr
	var asked string
	dialer.UseDNS(func(host string) []netip.Addr { asked = host; return answer })
	status := func(host, allowed string) error {
		// Trust on first use gives each Conn connections of its own.
		_, err := dialer.Open(bmc.Target{Address: parse(t, "amt://"+host+":"+port), Credentials: bmc.Credentials{
			Username: amttest.Username, Password: amttest.Password, TrustOnFirstUse: true, AllowedAddresses: allow(t, allowed),
		}}).Status(t.Context())
		return err
	}
	answer = []netip.Addr{netip.MustParseAddr("::1"), netip.MustParseAddr("::ffff:127.0.0.1")}
	wantRefusal(t, "one of two addresses", status("n1.test", "127.0.0.1"), "")
	answer = answer[:1]
	wantRefusal(t, "a name that has moved", status("n1.test", "127.0.0.1"), "resolves to [::1]")
	wantRefusal(t, "a zone that looks like a name", status("[::1%25n1.bmc.test]", "*.bmc.test"), "is not in")
	answer = nil
	if err := status("n1.bmc.test", "*.bmc.test"); bmc.FaultOf(err) != bmc.Unreachable || asked != "n1.bmc.test." {
		t.Errorf("got %v after looking up %q, want no search domain", err, asked)
	}
}

func TestAllowedAddresses_HoldThroughAProxy(t *testing.T) {
	t.Parallel()
	sim, target := simulated(t, simtest.Start(t, bmcsim.Options{}), bmcsim.Faults{}, bmc.Credentials{InsecureSkipVerify: true})
	for _, test := range []struct{ host, allowed, refusal string }{
		{"127.0.0.1", "127.0.0.1", ""},
		{"n1.bmc.test", "*.bmc.test", ""},
		{"127.0.0.2", "127.0.0.1", "is not in"},
		{"n1.test", "127.0.0.1", "the proxy would look up n1.test"},
	} {
		dialer, tunnels := throughProxy(t, parse(t, sim.Address()), true)
		target.Address, target.Credentials.AllowedAddresses = parse(t, strings.Replace(sim.Address(), "127.0.0.1", test.host, 1)), allow(t, test.allowed)
		_, err := dialer.Open(target).Status(t.Context())
		if wantRefusal(t, test.host, err, test.refusal); (tunnels.Load() == 0) != (test.refusal != "") {
			t.Errorf("%s: %d tunnels", test.host, tunnels.Load())
		}
	}

	var forwarded atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { forwarded.Add(1) }))
	defer proxy.Close()
	dialer := loopbackDialer()
	dialer.UseProxy(&url.URL{Scheme: "http", Host: proxy.Listener.Addr().String()}, nil)
	target.Address = parse(t, "redfish+http://n1.bmc.test")
	for refusal, set := range map[string]bmc.Credentials{"would read the login": {AllowedAddresses: allow(t, "*.bmc.test")}, "require_tls": {RequireTLS: true}} {
		target.Credentials = set
		_, err := dialer.Open(target).Status(t.Context())
		if wantRefusal(t, "plain HTTP", err, refusal); forwarded.Load() != 0 {
			t.Errorf("%s: the proxy got a request", refusal)
		}
	}
	target.Credentials = bmc.Credentials{AllowedAddresses: allow(t, "*.bmc.test 127.0.0.1")}
	if _, err := dialer.Open(target).Status(t.Context()); forwarded.Load() == 0 {
		t.Errorf("a proxy that is listed got no request: %v", err)
	}
}

func TestRedirect_NeverTakesTheLoginToAnotherHost(t *testing.T) {
	t.Parallel()
	var followed atomic.Int64
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { followed.Add(1) }))
	defer other.Close()
	server := httptest.NewServer(http.RedirectHandler(other.URL+"/redfish/v1", http.StatusTemporaryRedirect))
	defer server.Close()
	for _, form := range []string{"redfish+http://HOST", "amt://HOST", "rpc+http://HOST/n1"} {
		address := parse(t, strings.Replace(form, "HOST", server.Listener.Addr().String(), 1))
		_, err := loopbackDialer().Open(bmc.Target{Address: address}).Status(t.Context())
		if bmc.FaultOf(err) != bmc.BadReply || followed.Load() != 0 {
			t.Errorf("%s: got %v, and %d requests elsewhere", form, err, followed.Load())
		}
	}
}
