package provider_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/rpc/rpctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// restartAfterWrite makes a BMC lose its override and images at its nth write from now, and then fail for a moment.
func restartAfterWrite(b *bmcsim.BMC, n int, outage func(*bmcsim.BMC)) {
	var writes atomic.Int64
	b.AfterWrite(func(bmcsim.Write) {
		if writes.Add(1) != int64(n) {
			return
		}
		b.SetOverride(bmcsim.Override{Enabled: "Disabled", Target: "None"})
		for slot := range b.Inserted() {
			b.SetMedia(slot, "")
		}
		outage(b)
	})
}

func TestClaim_BootsItsImageOnceThoughTheBMCRestarts(t *testing.T) {
	t.Parallel()
	const image = "https://images.example.com/os.iso"
	r := newRig(t, bmcsim.Options{})
	var claims []string
	for name, outage := range map[string]func(*bmcsim.BMC){
		"busy":     func(b *bmcsim.BMC) { b.SetFaults(bmcsim.Faults{Busy: 1}) },
		"silent":   func(b *bmcsim.BMC) { b.SetFaults(bmcsim.Faults{DropConnections: 2}) },
		"starting": func(b *bmcsim.BMC) { b.SetStarting(4) },
	} {
		// The writes are the image, the override and the power-on.
		for write := 2; write <= 3; write++ {
			b := r.Add(fmt.Sprint(name, write), bmcsim.Machine{})
			restartAfterWrite(b, write, outage)
			claims = append(claims, r.claimByName(b.Name(), `boot = { device = "cd", image = "`+image+`" }`))
		}
	}
	r.configureWithServers(claims...).Apply().Quiet()
	for _, b := range r.Sim.BMCs() {
		if boots := b.Boots(); len(boots) != 1 || boots[0].Image != image {
			t.Errorf("%s booted %q after the writes %q", b.Name(), simtest.Boots(b), simtest.Writes(b))
		}
		b.AfterWrite(func(bmcsim.Write) {})
		restartAfterWrite(b, 1, func(b *bmcsim.BMC) { b.SetStarting(4) })
	}
	r.configureWithServers().Apply().Released()
	for _, b := range r.Sim.BMCs() {
		r.wantPower(b, bmcsim.Off)
		r.wantQuarantined(b.Name(), false)
	}
}

func TestRPC_PassingFaultsFailNothing(t *testing.T) {
	t.Parallel()
	faults := map[string]struct {
		method string
		status int
		body   string
	}{
		"silent":    {"getPowerState", http.StatusOK, `{"error":{"code":1,"message":"SNMP timeout"}}`},
		"stateless": {"getPowerState", http.StatusOK, `{"result":"no connection"}`},
		"unrouted":  {"setBootDevice", http.StatusNotFound, "404 page not found"},
		"locked":    {"setPowerState", http.StatusLocked, ""},
		"unsigned":  {"setPowerState", http.StatusUnauthorized, ""},
	}
	lab, w := acctest.NewLab(t, bmcsim.Options{}), acctest.NewWorkspace(t)
	config := []string{providerWith(fmt.Sprintf("store = %q", lab.Store), fmt.Sprintf(`credentials = { default = { username = "-", password = %q } }`, rpctest.Secret))}
	hooks := map[string]*rpctest.Webhook{}
	for name := range faults {
		hooks[name] = rpctest.Start(t, "rpc+http", "1")
		config = append(config, serverAt(name, hooks[name].Address("1")))
	}
	w.Config(config...).Apply().Quiet()
	for name, fault := range faults {
		var failed atomic.Bool
		hook := hooks[name]
		hook.Change("1", func(m *rpctest.Machine) {
			m.Instead = map[string]func(http.ResponseWriter, *http.Request, func()){fault.method: func(w http.ResponseWriter, _ *http.Request, carryOut func()) {
				// Reads fail only once the claim is under way.
				if (fault.method != "getPowerState" || hook.Machine("1").PXE || hook.Machine("1").On) && !failed.Swap(true) {
					w.WriteHeader(fault.status)
					_, _ = io.WriteString(w, fault.body)
					return
				}
				carryOut()
				_, _ = fmt.Fprintf(w, `{"result":%q}`, map[bool]string{true: "on", false: "off"}[hook.Machine("1").On])
			}}
		})
		config = append(config, acctest.Claim(name, "server_name = baremetal_server."+name+".name", bootPXE, claimNoWait))
	}
	w.Config(config...).Apply().Quiet()
	for name, hook := range hooks {
		if got := hook.Machine("1"); !got.On || !slices.Equal(got.Boots, []string{"pxe"}) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
