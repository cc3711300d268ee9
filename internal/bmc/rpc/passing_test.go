package rpc_test

import (
	"net/http"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

func TestErrors_SayWhichMayPass(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		method    string
		does      handler
		temporary bool
	}{
		"the PDU is silent":      {"getPowerState", answer(200, `{"error":{"code":1,"message":"SNMP timeout"}}`), true},
		"no route while it's up": {"getPowerState", answer(404, "404 page not found"), true},
		"no state":               {"getPowerState", answer(200, `{"result":"no connection"}`), true},
		"a conflict":             {"setBootDevice", answer(409, ""), true},
		"locked":                 {"setBootDevice", answer(423, ""), true},
		"no route for a write":   {"setBootDevice", answer(404, ""), true},
		"the PDU is busy":        {"setBootDevice", answer(200, `{"error":{"code":2,"message":"PDU busy"}}`), true},
		"a refusal":              {"setBootDevice", answer(200, `{"error":{"code":2}}`), false},
		"no such method":         {"setBootDevice", answer(404, `{"host":"pdu 1/7"}`), false},
	} {
		hook, target := start(t, "rpc+http")
		found, err := open(target).Describe(t.Context())
		ok(t, err)
		instead(hook, test.method, test.does)
		if _, err := open(target).Status(t.Context()); bmc.IsTemporary(err) {
			t.Errorf("%s: an address that has never worked would be waited for: %v", name, err)
		}
		target.Profile = found.Profile
		if err := open(target).SetBoot(t.Context(), pxe); err == nil || bmc.IsTemporary(err) != test.temporary {
			t.Errorf("%s: got %v (temporary: %t)", name, err, bmc.IsTemporary(err))
		}
	}
}

func TestSecret_ThatHasWorkedOutlastsOneRefusal(t *testing.T) {
	t.Parallel()
	hook, target := start(t, "rpc+http")
	conn := open(target)
	instead(hook, "setPowerState", func(w http.ResponseWriter, _ *http.Request, _ func()) {
		instead(hook, "", nil)
		w.WriteHeader(http.StatusUnauthorized)
	})
	ok(t, conn.SetPower(t.Context(), bmc.TurnOn))
	want(t, hook.Machine(outlet).Writes, "on")

	before, _ := hook.Requests()
	instead(hook, "getPowerState", answer(http.StatusUnauthorized, ""))
	for range 3 {
		wantFault(t, conn.SetPower(t.Context(), bmc.CutPower), bmc.LoginRefused)
	}
	if after, _ := hook.Requests(); after-before != 2 {
		t.Errorf("%d requests were refused", after-before)
	}
}
