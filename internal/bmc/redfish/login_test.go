package redfish_test

import (
	"cmp"
	"context"
	"sync"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/drivers"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

func TestLogin_WrongPasswordCannotLockTheAccount(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		login       string
		sessionOnly bool
		failures    int
	}{
		"first contact":           {failures: 2},
		"first contact, no Basic": {sessionOnly: true, failures: 2},
		"Basic had worked":        {login: "basic", failures: 1},
		"Basic has been disabled": {login: "basic", sessionOnly: true, failures: 2},
		"a session had worked":    {login: "session", sessionOnly: true, failures: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim, right := simulate(t, bmcsim.Machine{Faults: bmcsim.Faults{RefusesBasicAuth: test.sessionOnly}})
			right.Profile.Login = test.login
			wrong := right
			wrong.Credentials.Password = "mistyped"
			dialer, errs := drivers.NewDialer(timeout, 0), make([]error, 20)
			var group sync.WaitGroup
			for i := range errs {
				group.Go(func() { _, errs[i] = dialer.Open(wrong).Describe(t.Context()) })
			}
			group.Wait()
			for _, err := range errs {
				wantFault(t, err, bmc.LoginRefused, "401")
			}
			must(dialer.Open(right).Status(t.Context()))
			if sim.FailedLogins() != test.failures {
				t.Errorf("%d failed logins", sim.FailedLogins())
			}
		})
	}
}

func TestLogin_StopsWhenThePasswordChanges(t *testing.T) {
	t.Parallel()
	for _, sessionOnly := range []bool{false, true} {
		sim, conn := connect(t, bmcsim.Machine{Faults: bmcsim.Faults{RefusesBasicAuth: sessionOnly}}, bmcsim.Override{})
		sim.SetPassword("rotated")
		for range 5 {
			wantFault(t, conn.SetPower(t.Context(), bmc.TurnOn), bmc.LoginRefused, "401")
		}
		if sim.FailedLogins() > 2 || sim.Power() != bmcsim.Off {
			t.Errorf("%d failed logins, and the machine is %s", sim.FailedLogins(), sim.Power())
		}
	}
}

func TestSession_IsNeverLeftOpen(t *testing.T) {
	t.Parallel()
	for _, fault := range []string{"max-sessions=1", "absolute-session-location", "no-session-location", "sessions-at-root", "session-requests=1", "session-requests=8", "redirects"} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			faults := bmcsim.Faults{RefusesBasicAuth: true}
			wantFault(t, faults.Set(fault), 0, "")
			sim, target := simulate(t, bmcsim.Machine{Faults: faults})
			checks := 0
			target.BeforeWrite = func(context.Context) error { checks++; return nil }
			for _, action := range []bmc.PowerAction{bmc.TurnOn, bmc.CutPower} {
				conn := open(target)
				target.Profile = must(conn.Describe(t.Context())).Profile
				wantFault(t, conn.SetPower(t.Context(), action), 0, "")
				wantFault(t, conn.Close(t.Context()), 0, "")
				if sim.OpenSessions() != 0 || target.Profile.Login != "session" {
					t.Errorf("%d sessions are open, with profile %+v", sim.OpenSessions(), target.Profile)
				}
			}
			if len(sim.Boots()) != 1 || sim.Power() != bmcsim.Off || checks != len(sim.Writes()) {
				t.Errorf("%d checks before %v", checks, sim.Writes())
			}
		})
	}
}

func TestSession_KnownToBeNeededSkipsBasic(t *testing.T) {
	t.Parallel()
	sim, target := simulate(t, bmcsim.Machine{Faults: bmcsim.Faults{RefusesBasicAuth: true}})
	target.Profile = hardware.Profile{SystemPath: bmcsim.SystemPath, Login: "session"}
	must(open(target).Status(t.Context()))
	wantRecord(t, sim, 3) // the root, the login and the system
}

func TestSession_NoneFreeIsNoWrongPassword(t *testing.T) {
	t.Parallel()
	_, target := simulate(t, bmcsim.Machine{Faults: bmcsim.Faults{RefusesBasicAuth: true, MaxSessions: 1}})
	dialer := drivers.NewDialer(timeout, 0)
	current, waiter := dialer.Open(target), dialer.Open(target)
	must(current.Status(t.Context()))
	_, err := waiter.Status(t.Context())
	wantFault(t, err, bmc.Unreachable, "open sessions")
	wantFault(t, current.Close(t.Context()), 0, "")
	must(waiter.Status(t.Context()))
}

func TestLogin_RidesOutAnOccasional401(t *testing.T) {
	t.Parallel()
	for _, names := range []string{"", "no-expand", "refuses-basic-auth", "refuses-basic-auth no-expand"} {
		t.Run(names, func(t *testing.T) {
			t.Parallel()
			sim, target := simulate(t, bmcsim.Machine{Faults: switchedOn(t, "occasional-401 "+names)})
			dialer := drivers.NewDialer(timeout, 0)
			for i := range 24 {
				conn := dialer.Open(target)
				_, err := conn.Status(t.Context())
				if err == nil && i%8 == 0 {
					_, err = conn.Describe(t.Context())
				}
				wantFault(t, cmp.Or(err, conn.Close(t.Context())), 0, "")
			}
			if sim.OpenSessions() > 0 {
				t.Errorf("%d sessions are open", sim.OpenSessions())
			}
		})
	}
}

func TestLogin_SaysThatThePasswordMustBeChanged(t *testing.T) {
	t.Parallel()
	for _, names := range []string{"", "refuses-basic-auth", "plain-text-errors"} {
		sim, target := simulate(t, bmcsim.Machine{Faults: switchedOn(t, "password-expired "+names)})
		conn := open(target)
		_, err := conn.Status(t.Context())
		wantFault(t, err, bmc.LoginRefused, "Set a new password")
		if wantFault(t, conn.Close(t.Context()), 0, ""); sim.OpenSessions() > 0 {
			t.Errorf("%d sessions are open", sim.OpenSessions())
		}
	}
}
