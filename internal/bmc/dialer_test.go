package bmc

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// slowDriver holds a slot for a second for each read, and fails every write.
type slowDriver struct {
	transport *Transport
	writeErr  error
}

func (*slowDriver) Name() string                                     { return "slow" }
func (*slowDriver) Close(context.Context) error                      { return nil }
func (d *slowDriver) PowerSet(context.Context, string) (bool, error) { return false, d.writeErr }

func (d *slowDriver) Status(ctx context.Context) (Status, error) {
	release, err := d.transport.Acquire(ctx)
	if err != nil {
		return Status{}, err
	}
	defer release()
	time.Sleep(time.Second)
	return Status{}, nil
}

func slowDialer(maxParallel int, writeErr error) *Dialer {
	return NewDialer(Options{MaxParallel: maxParallel, Drivers: map[Protocol]Factory{
		Redfish: func(_ Target, transport *Transport) Driver { return &slowDriver{transport, writeErr} },
	}})
}

func targetAt(t *testing.T, text string) Target {
	t.Helper()
	address, err := ParseAddress(text)
	if err != nil {
		t.Fatal(err)
	}
	return Target{Address: address}
}

func TestDialer_BoundsRequestsInFlight(t *testing.T) {
	for name, test := range map[string]struct {
		address     string
		maxParallel int
		want        time.Duration
	}{
		"four to one BMC":     {"bmc/redfish/v1/Systems/%d", 100, 3 * time.Second},
		"MaxParallel overall": {"bmc%d", 2, 6 * time.Second},
		"no more than that":   {"bmc%d", 100, time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dialer, start := slowDialer(test.maxParallel, nil), time.Now()
				var group sync.WaitGroup
				for i := range 12 {
					conn := dialer.Open(targetAt(t, fmt.Sprintf(test.address, i)))
					group.Go(func() { _, _ = conn.Status(t.Context()) })
				}
				if group.Wait(); time.Since(start) != test.want {
					t.Errorf("12 requests of a second took %s, want %s", time.Since(start), test.want)
				}
			})
		})
	}
}

func TestDialer_QueueForOneBMCHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dialer, start := slowDialer(5, nil), time.Now()
		var group sync.WaitGroup
		defer group.Wait()
		for range 20 {
			conn := dialer.Open(targetAt(t, "busy"))
			group.Go(func() { _, _ = conn.Status(t.Context()) })
		}
		synctest.Wait()
		if _, err := dialer.Open(targetAt(t, "idle")).Status(t.Context()); err != nil || time.Since(start) != time.Second {
			t.Errorf("got %v after %s", err, time.Since(start))
		}
	})
}

func TestAccount_QueueSharesAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		account, outage := newAccount(), errors.New("no answer")
		if err := account.BeginLogin(t.Context()); err != nil {
			t.Fatal(err)
		}
		queued := make(chan error)
		go func() { queued <- account.BeginLogin(t.Context()) }()
		synctest.Wait()
		account.EndLogin(outage)
		if err := <-queued; !errors.Is(err, outage) {
			t.Errorf("the queued login got %v", err)
		}
		if err := account.BeginLogin(t.Context()); err != nil {
			t.Errorf("a later login got %v", err)
		}
	})
}

func TestConn_WriteErrorsPassBmclibUnchanged(t *testing.T) {
	own, cause := fmt.Errorf("fenced: %w", errors.ErrUnsupported), errors.New("interrupted")
	conn := slowDialer(1, own).Open(targetAt(t, "bmc"))
	if err := conn.SetPower(t.Context(), TurnOn); err != own { //nolint:errorlint // It must not even be wrapped.
		t.Errorf("got %q", err)
	}
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(cause)
	if err := conn.SetPower(ctx, TurnOn); !errors.Is(err, cause) {
		t.Errorf("got %q", err)
	}
}

func TestConn_RoleThatTheDriverLacksIsUnsupported(t *testing.T) {
	ctx, conn := t.Context(), slowDialer(1, nil).Open(targetAt(t, "bmc"))
	_, describe := conn.Describe(ctx)
	_, health := conn.Health(ctx)
	_, pending := conn.BootPending(ctx)
	for i, err := range []error{describe, health, pending, conn.SetBoot(ctx, Boot{Device: hardware.BootPXE}), conn.SetBoot(ctx, Boot{Device: hardware.BootHTTP})} {
		if FaultOf(err) != Unsupported {
			t.Errorf("call %d gave %v", i, err)
		}
	}
	if err := errors.Join(conn.ClearBoot(ctx), conn.EjectMedia(ctx), conn.Close(ctx)); err != nil {
		t.Error(err)
	}
}
