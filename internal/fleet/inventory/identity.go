package inventory

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// lockKeys names the locks that a registration needs. The system's path is part of each, as
// nodes of one chassis can share a serial number. The UUID, the serial number and the address
// have one each, as some BMCs report half an identity, none at all, or none while the machine is off.
func lockKeys(server *store.Server) []string {
	identity, path := server.Facts.Identity, server.Facts.Profile.SystemPath
	var keys []string
	if identity.UUID != "" {
		keys = append(keys, "uuid-"+store.Digest(identity.UUID+"\n"+path))
	}
	if identity.Serial != "" {
		keys = append(keys, "serial-"+store.Digest(identity.Serial+"\n"+path))
	}
	if address, err := bmc.ParseAddress(server.Declared.Address); err == nil {
		keys = append(keys, "address-"+store.Digest(address.Endpoint()+"\n"+path))
	}
	if identity.UUID != "" {
		// Only Redfish has system paths, so this is where it meets the other protocols.
		keys = append(keys, "machine-"+store.Digest(identity.UUIDKey()))
	}
	return keys
}

// duplicates reports whether two servers that need the same lock are one machine. Across protocols
// the UUID decides, as some vendors give each protocol another of their serial numbers.
func duplicates(a, b *store.Server) bool {
	pathA, pathB := a.Facts.Profile.SystemPath, b.Facts.Profile.SystemPath
	return (pathA == "") != (pathB == "") || pathA == pathB && !a.Facts.Identity.Contradicts(b.Facts.Identity)
}

// sameMachine reports whether found is the machine that known was read from, by its identity or else by its address.
func sameMachine(known, found *store.Server) bool {
	a, b := known.Facts.Identity, found.Facts.Identity
	shared := sameBMC(known.Declared.Address, found.Declared.Address) || a.UUID != "" && a.UUIDKey() == b.UUIDKey() || a.Serial != "" && a.Serial == b.Serial
	pathA, pathB := known.Facts.Profile.SystemPath, found.Facts.Profile.SystemPath
	return shared && !a.Contradicts(b) && (pathA == pathB || pathA == "" || pathB == "")
}

func sameBMC(a, b string) bool {
	first, errA := bmc.ParseAddress(a)
	second, errB := bmc.ParseAddress(b)
	return errA == nil && errB == nil && first.Endpoint() == second.Endpoint()
}

// lock reserves a machine for its server name, or says who has it.
func (inv Inventory) lock(ctx context.Context, server *store.Server) error {
	for _, key := range lockKeys(server) {
		if err := inv.takeLock(ctx, key, server); err != nil {
			return err
		}
	}
	return nil
}

// takeLock takes a lock that is free or abandoned. A lock comes before its server's
// record, so one whose record does not use it is watched for a while first.
func (inv Inventory) takeLock(ctx context.Context, key string, server *store.Server) error {
	errWatching := errors.New("watching the lock")
	var (
		watched string
		since   time.Time
	)
	for {
		err := inv.DB.Locks.Create(ctx, &store.Lock{Key: key, Server: server.Name})
		if !errors.Is(err, store.ErrExists) {
			return err
		}
		_, err = inv.DB.Locks.Change(ctx, key, func(lock *store.Lock) error {
			if lock.Server == server.Name {
				// Written again, so that anyone who watches it as abandoned starts over.
				return nil
			}
			other, err := inv.DB.Servers.Get(ctx, lock.Server)
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				return err
			}
			switch inUse := err == nil && slices.Contains(lockKeys(other), key); {
			case inUse && duplicates(other, server):
				return alreadyRegistered(server, other)
			case inUse:
				// Another machine has moved to this address, or shares half of its identity.
			case watched != lock.Version():
				watched, since = lock.Version(), time.Now()
				return errWatching
			case time.Since(since) < inv.Env.Timers.AbandonedLockTimeout:
				return errWatching
			}
			lock.Server = server.Name
			return nil
		})
		if !errors.Is(err, errWatching) && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if err := bmc.Pause(ctx, inv.Env.Timers.LockPollInterval); err != nil {
			return err
		}
	}
}

// unlock drops those of the keys that are still this server name's.
func (inv Inventory) unlock(ctx context.Context, name string, keys []string) error {
	for _, key := range keys {
		_, err := inv.DB.Locks.Change(context.WithoutCancel(ctx), key, func(lock *store.Lock) error {
			if lock.Server != name {
				return store.ErrSkipWrite
			}
			return store.ErrDeleteRecord
		})
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	return nil
}

// dropUnusedLocks frees the keys that the name's record, as it is now, does not use.
func (inv Inventory) dropUnusedLocks(ctx context.Context, name string, keys []string) error {
	server, err := inv.DB.Servers.Get(context.WithoutCancel(ctx), name)
	if err == nil {
		used := lockKeys(server)
		keys = slices.DeleteFunc(keys, func(key string) bool { return slices.Contains(used, key) })
	} else if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return inv.unlock(ctx, name, keys)
}

func alreadyRegistered(server, other *store.Server) error {
	return problem.Errorf(problem.AlreadyRegistered, "server %s: the machine at %s (%s) is already registered as %s, at %s. One machine can have only one name. "+
		"Correct the address, or remove %s first.",
		server.Name, server.Declared.Address, phrase.Identity(server.Facts.Identity), other.Name, other.Declared.Address, other.Name)
}
