package host

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// UpdateRecord edits the server's record, if this writer still may. An edit may run twice, so it must be safe to repeat.
func (h *Host) UpdateRecord(ctx context.Context, edit func(*store.Server) error) error {
	return h.named(h.updateRecord(ctx, edit))
}

func (h *Host) updateRecord(ctx context.Context, edit func(*store.Server) error) error {
	if h.writer.DB == nil {
		return edit(h.server)
	}
	server, err := h.writer.DB.Servers.ChangeFrom(ctx, h.server, func(s *store.Server) error {
		if err := h.writer.Authorize(ctx, s); err != nil {
			return err
		}
		h.setLastSeen(s)
		err := lifecycle.CountWrite(s, edit)
		h.progress.putIn(s)
		return err
	})
	if err != nil {
		return unregistered(err)
	}
	h.server = server
	h.progress.noteWritten(server)
	return nil
}

// editBoot edits the unfinished boot, if there still is one.
func editBoot(edit func(*store.PendingBoot)) func(*store.Server) error {
	return func(s *store.Server) error {
		if boot := lifecycle.UnfinishedBoot(s); boot != nil {
			edit(boot)
		}
		return nil
	}
}

// beforeWrite runs before every BMC write. It proves the writer's right, and records the intent if there is one.
func (h *Host) beforeWrite(ctx context.Context) error {
	if intent := h.intent; intent != nil {
		err := h.updateRecord(ctx, func(s *store.Server) error {
			if err := h.checkMaintenance(s); err != nil {
				return err
			}
			if s.Binding != nil {
				s.Binding.Written = true
			}
			return intent(s)
		})
		if err == nil {
			h.intent = nil
		}
		return err
	}
	if h.writer.DB == nil {
		return nil
	}
	server, err := h.writer.DB.Servers.Get(ctx, h.server.Name)
	if err != nil {
		return unregistered(err)
	}
	return cmp.Or(h.writer.Authorize(ctx, server), h.checkMaintenance(server))
}

// recordIntent records the intent now, if no BMC write has done so.
func (h *Host) recordIntent(ctx context.Context) error {
	intent := h.intent
	if h.intent = nil; intent == nil {
		return nil
	}
	return h.UpdateRecord(ctx, intent)
}

// setLastSeen writes down the latest poll, for later claims to rank their candidates by.
func (h *Host) setLastSeen(server *store.Server) {
	switch {
	case problem.IsMachineFault(h.pollErr):
		server.LastSeen = store.LastSeen{Power: hardware.PowerUnknown, Health: hardware.HealthUnknown, Time: toSecond(h.failedAt)}
	case h.status.Power != "":
		server.LastSeen = store.LastSeen{Power: h.status.Power, Health: h.status.Health, Time: toSecond(h.polledAt)}
	}
}

func toSecond(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }

func unregistered(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return problem.Errorf(problem.NotHolder, "it is no longer registered.")
	}
	return err
}
