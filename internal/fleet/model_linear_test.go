package fleet_test

import (
	"errors"
	"math"

	"github.com/anishathalye/porcupine"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// register is one record, as a store that did one thing at a time would have it.
type register struct {
	exists bool
	// version is empty after a write whose reply never came, until a read shows it.
	version, data string
}

// inDoubt reports whether the store's answer leaves open what it did.
func (c storeCall) inDoubt() bool {
	return c.err != nil && !errors.Is(c.err, store.ErrNotFound) && !errors.Is(c.err, store.ErrExists) && !errors.Is(c.err, store.ErrConflict)
}

// outcomes returns every state that the call can have left, which is none if its answer was impossible.
func (r register) outcomes(c storeCall) []any {
	when := func(possible bool, next register) []any {
		if possible {
			return []any{next}
		}
		return nil
	}
	if c.method == "Get" {
		if c.err != nil {
			return when(!r.exists || c.inDoubt(), r)
		}
		return when(r.exists && r.data == string(c.got.Data) && (r.version == "" || r.version == c.got.Version), register{true, c.got.Version, r.data})
	}
	allowed, next := r.exists && r.version == c.given.Version, register{true, c.got.Version, string(c.given.Data)}
	switch c.method {
	case "Create":
		allowed = !r.exists
	case "Delete":
		next = register{}
	}
	switch {
	case c.inDoubt():
		return append(when(allowed, next), r)
	case c.err != nil:
		return when(!allowed, r)
	}
	return when(allowed, next)
}

// checkLinearizable judges each record on its own. A list counts as a read of each record in it.
func (a *audit) checkLinearizable() {
	model := porcupine.NondeterministicModel{
		Init: func() []any { return []any{register{}} },
		Step: func(state, call, _ any) []any { return state.(register).outcomes(call.(storeCall)) },
	}
	histories := map[string][]porcupine.Operation{}
	for _, call := range a.calls {
		operation := porcupine.Operation{Input: call, Call: call.from, Return: call.to}
		if call.inDoubt() {
			if call.method == "Get" {
				continue
			}
			operation.Return = math.MaxInt64
		}
		histories[keyOf(call.given)] = append(histories[keyOf(call.given)], operation)
	}
	for key, history := range histories {
		if !porcupine.CheckOperations(model.ToModel(), history) {
			a.report(notLinearizable, "%s, over %d calls", key, len(history))
		}
	}
}

func keyOf(record store.Record) string { return string(record.Kind) + " " + record.Name }

// checkVersions requires each update and delete to carry a version that its job had read or written.
func (a *audit) checkVersions() {
	type reading struct {
		job          *job
		key, version string
	}
	read := map[reading]bool{}
	for _, call := range a.calls {
		key := keyOf(call.given)
		if call.method != "Get" && call.method != "Create" && !read[reading{call.job, key, call.given.Version}] {
			a.report(blindWrite, "%s wrote %s at version %q", call.job.name, key, call.given.Version)
		}
		if call.method != "Delete" && call.err == nil {
			read[reading{call.job, key, call.got.Version}] = true
		}
	}
}
