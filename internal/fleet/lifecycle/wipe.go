package lifecycle

import (
	"cmp"
	"slices"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// DefaultWipeTimeout is how long a wipe may take, unless wipe.timeout says otherwise.
const DefaultWipeTimeout = 12 * time.Hour

// WithWipeDefaults fills in what users left out.
func WithWipeDefaults(wipe store.Wipe) store.Wipe {
	return store.Wipe{Method: cmp.Or(wipe.Method, store.WipeAuto), Mode: cmp.Or(wipe.Mode, store.WipeFull), Timeout: cmp.Or(wipe.Timeout, DefaultWipeTimeout)}
}

// ReleaseBy returns the release that a claim's settings ask for.
func ReleaseBy(settings store.Settings, reason string) store.Release {
	release := store.Release{OnRelease: settings.OnRelease, Reason: reason}
	if settings.OnRelease == store.ReleaseWipe {
		release.Wipe = WithWipeDefaults(settings.Wipe)
	}
	return release
}

// NeedsWipe returns the wipe that a server must have before it gets another holder, or "".
func NeedsWipe(server *store.Server) store.WipeMode {
	need, b := server.NeedsWipe, server.Binding
	if b == nil {
		return need
	}
	if ran(b) && server.Declared.RequireWipe {
		need = store.WipeFull
	}
	// A rollback gives an adopted server back as it was found.
	onlyAdopted := b.Release != nil && b.Release.Rollback && !b.Written
	if ran(b) && !onlyAdopted {
		need = need.Or(b.WipeOnRelease)
	}
	if b.Release != nil {
		need = need.Or(b.Release.Wipe.Mode)
	}
	if b.Wiped.Covers(need) {
		return ""
	}
	return need
}

// ran also holds for bindings of store format 1, which lack Ran.
func ran(b *store.Binding) bool { return b.Ran || b.PoweredOn || b.Install != nil }

// MarkRun records that the holder's data may be on the server's disks from now on.
func MarkRun(server *store.Server) {
	if server.Binding != nil {
		server.Binding.Ran = true
		keepWipeNeed(server)
	}
}

// MayHideRun reports whether finding the server on would change its need for a wipe.
func MayHideRun(server *store.Server) bool {
	b := server.Binding
	return !ran(b) && b.Release.OnRelease != store.ReleaseWipe && (server.Declared.RequireWipe || b.WipeOnRelease != "")
}

// Redeclare changes what users say of a server.
func Redeclare(server *store.Server, declared store.Declared) {
	keepWipeNeed(server)
	server.Declared = declared
	keepWipeNeed(server)
}

// keepWipeNeed writes down a need that require_wipe has caused, so that removing the rule does not end it.
func keepWipeNeed(server *store.Server) {
	if b := server.Binding; b != nil && ran(b) && server.Declared.RequireWipe {
		server.NeedsWipe = store.WipeFull
	}
}

// BindForWipe gives a free or quarantined server to a claim that only wipes it. Any quarantine stays until that has worked.
func BindForWipe(server *store.Server, binding store.Binding, wipe store.Wipe, actor Actor) error {
	binding.Release = &store.Release{OnRelease: store.ReleaseWipe, Wipe: WithWipeDefaults(wipe), Reason: "it was wiped on request"}
	return transition(server, triggerBindForWipe, actor, "it is to be wiped on request", func() { bind(server, binding) })
}

// BeginWipe records that the disks are about to be written to. From then on the release cannot be cancelled.
func BeginWipe(server *store.Server, actor Actor) error {
	if server.Binding.Cleaning {
		return nil
	}
	return transition(server, triggerBeginWipe, actor, "", func() {
		server.Binding.Cleaning, server.NeedsWipe = true, NeedsWipe(server)
	})
}

// ExtendWipe makes a wipe that has begun at least as thorough as mode.
func ExtendWipe(server *store.Server, mode store.WipeMode) {
	b := server.Binding
	if b.Release.Wipe.Mode = b.Release.Wipe.Mode.Or(mode); !b.Wiped.Covers(mode) {
		b.Wiped = ""
	}
}

// FinishWipe records a confirmed wipe. disks says what was done to each.
func FinishWipe(server *store.Server, mode store.WipeMode, disks string, actor Actor) error {
	if server.Binding.Wiped != "" {
		return nil
	}
	return transition(server, triggerFinishWipe, actor, disks, func() { server.Binding.Wiped, server.Erases = mode, nil })
}

// AssumeWiped takes a person's word that a server which nobody holds has clean disks.
func AssumeWiped(server *store.Server, actor Actor) error {
	if server.NeedsWipe == "" && server.Erases == nil {
		return nil
	}
	return transition(server, triggerAssumeWiped, actor, "it was declared wiped by hand", func() { server.NeedsWipe, server.Erases = "", nil })
}

// Erasing reports whether the BMC may be erasing a drive, or may yet.
func Erasing(server *store.Server) bool {
	return slices.ContainsFunc(server.Erases, func(e store.Erase) bool { return !e.Done })
}

// keepDisks is for a server that leaves its holder. An erase that has ended says nothing of what happens after that.
func keepDisks(server *store.Server) {
	server.NeedsWipe = NeedsWipe(server)
	if server.Erases = slices.DeleteFunc(slices.Clone(server.Erases), func(e store.Erase) bool { return e.Done }); len(server.Erases) == 0 {
		server.Erases = nil
	}
}

// LastWipe returns what the latest wipe in a server's history did to each disk, or "".
func LastWipe(server *store.Server) string {
	for _, event := range slices.Backward(server.Events) {
		if event.Kind == eventWiped {
			return event.Reason
		}
	}
	return ""
}
