package fleet_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// step is a moment in a job at which something can go wrong.
type step struct {
	when moment
	// call is a method of the store or of the BMC, or a power action.
	call string
	// record is what a store call names or writes.
	record store.Record
	// server is the one whose BMC is called.
	server string
}

type moment string

const (
	before  moment = "before"
	sending moment = "sending" // between the holder check and a BMC write
	after   moment = "after"
)

type mishap int

const (
	nothing mishap = iota
	glitch         // the store is away for a moment, or a BMC's connection is lost
	failure        // an error that is not worth retrying
	kill
)

var errKilled = errors.New("the process was killed")

// pass takes a job through a step, and returns the error that it meets there.
func (j *job) pass(s step, glitched, failed error) error {
	what := nothing
	if j.meddle != nil && !j.killed.Load() {
		what = j.meddle(s)
	}
	j.frozen.RLock()
	defer j.frozen.RUnlock()
	if what == kill {
		j.killed.Store(true)
		j.cancel()
	}
	if j.killed.Load() {
		return errKilled
	}
	return map[mishap]error{glitch: glitched, failure: failed}[what]
}

// storeCall is a call that reached the store, with the store's own answer.
type storeCall struct {
	job        *job
	method     string
	from, to   int64
	given, got store.Record
	err        error
}

type tappedStore struct {
	store.Store
	job *job
}

// Close leaves the store open for the other jobs.
func (tappedStore) Close() error { return nil }

func (s tappedStore) tap(method string, given store.Record, send func() ([]store.Record, error)) error {
	j, w, broken := s.job, s.job.w, errors.New("the store broke")
	if err := j.pass(step{when: before, call: method, record: given}, store.ErrUnavailable, broken); err != nil {
		return err
	}
	from := w.clock.Add(1)
	records, err := send()
	to := w.clock.Add(1)
	w.mu.Lock()
	for _, got := range records {
		call := storeCall{job: j, method: method, from: from, to: to, given: given, got: got, err: err}
		if method == "List" {
			call.method, call.given = "Get", got
		}
		w.calls = append(w.calls, call)
		if call.wrote() && given.Kind == store.KindClaim && method != "Delete" {
			claim := decoded[store.Claim](got)
			j.claimID, j.epoch = claim.ID, claim.Epoch
		}
	}
	w.mu.Unlock()
	if lost := j.pass(step{when: after, call: method, record: given}, store.ErrUnavailable, broken); lost != nil {
		return lost
	}
	return err
}

func (c storeCall) wrote() bool { return c.method != "Get" && c.err == nil }

func decoded[T any](record store.Record) (doc T) {
	if err := json.Unmarshal(record.Data, &doc); err != nil {
		panic(fmt.Sprintf("%s %s: %v", record.Kind, record.Name, err))
	}
	return doc
}

func (s tappedStore) Get(ctx context.Context, kind store.Kind, name string) (got store.Record, err error) {
	err = s.tap("Get", store.Record{Kind: kind, Name: name}, func() ([]store.Record, error) {
		got, err = s.Store.Get(ctx, kind, name)
		return []store.Record{got}, err
	})
	return got, err
}

func (s tappedStore) List(ctx context.Context, kind store.Kind, filter store.Filter) (got []store.Record, err error) {
	err = s.tap("List", store.Record{Kind: kind}, func() ([]store.Record, error) {
		got, err = s.Store.List(ctx, kind, filter)
		return got, err
	})
	return got, err
}

func (s tappedStore) Create(ctx context.Context, record store.Record) (string, error) {
	return s.write(ctx, "Create", record, s.Store.Create)
}

func (s tappedStore) Update(ctx context.Context, record store.Record) (string, error) {
	return s.write(ctx, "Update", record, s.Store.Update)
}

func (s tappedStore) Delete(ctx context.Context, kind store.Kind, name, version string) error {
	return errorOf(s.write(ctx, "Delete", store.Record{Kind: kind, Name: name, Version: version}, func(ctx context.Context, _ store.Record) (string, error) {
		return "", s.Store.Delete(ctx, kind, name, version)
	}))
}

// write has no deadline, so that a freeze before it does not leave its outcome unknown to the record.
func (s tappedStore) write(ctx context.Context, method string, given store.Record, send func(context.Context, store.Record) (string, error)) (string, error) {
	got := given
	err := s.tap(method, given, func() (_ []store.Record, err error) {
		got.Version, err = send(context.WithoutCancel(ctx), given)
		return []store.Record{got}, err
	})
	if err != nil {
		return "", err
	}
	return got.Version, nil
}

// bmcWrite is a write in the simulator's record, with who sent it and whether it led to a network boot.
type bmcWrite struct {
	bmcsim.Write
	job    *job
	server string
	// asked is when the engine called for it. It was on its way between from and to.
	asked, from, to int64
	networkBoot     bool
}

type tappedBMC struct {
	fleet.BMC
	job   *job
	node  *node
	asked int64
	// endTurn is set while a write is on its way.
	endTurn func()
}

func (j *job) dial(target bmc.Target) fleet.BMC {
	n := j.w.nodes[slices.IndexFunc(j.w.nodes, func(n *node) bool {
		address, _ := bmc.ParseAddress(n.Address())
		return address == target.Address
	})]
	b, guard := &tappedBMC{job: j, node: n, endTurn: func() {}}, target.BeforeWrite
	target.BeforeWrite = func(ctx context.Context) error {
		b.endTurn()
		if guard != nil {
			if err := guard(ctx); err != nil {
				return err
			}
		}
		if err := j.pass(step{when: sending, server: n.Name()}, nil, nil); err != nil {
			return err
		}
		b.takeTurn()
		return nil
	}
	b.BMC = j.dialer.Open(target)
	return b
}

func (b *tappedBMC) takeTurn() {
	w, n := b.job.w, b.node
	n.turn.Lock()
	n.writer.Store(b.job)
	from, writes, boots := w.clock.Add(1), len(n.Writes()), len(n.Boots())
	b.endTurn = func() {
		defer n.turn.Unlock()
		b.endTurn = func() {}
		booted := slices.ContainsFunc(n.Boots()[boots:], func(boot bmcsim.Boot) bool { return boot.Device != bmcsim.Disk })
		w.mu.Lock()
		defer w.mu.Unlock()
		for _, write := range n.Writes()[writes:] {
			w.sent = append(w.sent, bmcWrite{write, b.job, n.Name(), b.asked, from, w.clock.Add(1), booted})
		}
	}
}

// tap sees a call through once it has begun, so that its write stays within its turn.
func (b *tappedBMC) tap(ctx context.Context, call string, lost bmc.Fault, send func(context.Context) error) error {
	fault := func(kind bmc.Fault) error {
		return &bmc.Error{Fault: kind, Address: b.node.Address(), Op: call, Message: "the line dropped"}
	}
	err := b.job.pass(step{when: before, call: call, server: b.node.Name()}, fault(lost), fault(bmc.Unreachable))
	if err == nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		b.asked = b.job.w.clock.Add(1)
		answer := send(context.WithoutCancel(ctx))
		b.endTurn()
		if err = b.job.pass(step{when: after, call: call, server: b.node.Name()}, fault(lost), fault(lost)); err == nil {
			return errors.Join(context.Cause(ctx), answer)
		}
	}
	b.job.w.mu.Lock()
	defer b.job.w.mu.Unlock()
	b.job.failedBy = append(b.job.failedBy, b.node.Name())
	return err
}

func (b *tappedBMC) Status(ctx context.Context) (status bmc.Status, err error) {
	err = b.tap(ctx, "Status", bmc.Unreachable, func(ctx context.Context) error { status, err = b.BMC.Status(ctx); return err })
	return status, err
}

func (b *tappedBMC) BootPending(ctx context.Context) (pending bool, err error) {
	err = b.tap(ctx, "BootPending", bmc.Unreachable, func(ctx context.Context) error { pending, err = b.BMC.BootPending(ctx); return err })
	return pending, err
}

func (b *tappedBMC) SetPower(ctx context.Context, action bmc.PowerAction) error {
	return b.tap(ctx, string(action), bmc.ReplyLost, func(ctx context.Context) error { return b.BMC.SetPower(ctx, action) })
}

func (b *tappedBMC) InsertMedia(ctx context.Context, image string) error {
	return b.tap(ctx, "InsertMedia", bmc.ReplyLost, func(ctx context.Context) error { return b.BMC.InsertMedia(ctx, image) })
}

func (b *tappedBMC) InsertSeed(ctx context.Context, url string) error {
	return b.tap(ctx, "InsertSeed", bmc.ReplyLost, func(ctx context.Context) error { return b.BMC.InsertSeed(ctx, url) })
}

func (b *tappedBMC) EjectSeed(ctx context.Context) error {
	return b.tap(ctx, "EjectSeed", bmc.ReplyLost, b.BMC.EjectSeed)
}

func (b *tappedBMC) SetBoot(ctx context.Context, boot bmc.Boot) error {
	return b.tap(ctx, "SetBoot", bmc.ReplyLost, func(ctx context.Context) error { return b.BMC.SetBoot(ctx, boot) })
}

func (b *tappedBMC) ClearBoot(ctx context.Context) error {
	return b.tap(ctx, "ClearBoot", bmc.ReplyLost, b.BMC.ClearBoot)
}

func (b *tappedBMC) EjectMedia(ctx context.Context) error {
	return b.tap(ctx, "EjectMedia", bmc.ReplyLost, b.BMC.EjectMedia)
}

func (b *tappedBMC) Storage(ctx context.Context) (storage hardware.Storage, err error) {
	err = b.tap(ctx, "Storage", bmc.Unreachable, func(ctx context.Context) error { storage, err = b.BMC.Storage(ctx); return err })
	return storage, err
}

func (b *tappedBMC) EraseDrive(ctx context.Context, id string) (task bmc.Task, err error) {
	err = b.tap(ctx, "EraseDrive", bmc.ReplyLost, func(ctx context.Context) error { task, err = b.BMC.EraseDrive(ctx, id); return err })
	return task, err
}

func (b *tappedBMC) Task(ctx context.Context, id string) (task bmc.Task, err error) {
	err = b.tap(ctx, "Task", bmc.Unreachable, func(ctx context.Context) error { task, err = b.BMC.Task(ctx, id); return err })
	return task, err
}
