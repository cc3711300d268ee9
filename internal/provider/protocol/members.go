package protocol

import (
	"context"

	"github.com/vmihailenco/msgpack/v5"
)

// Members is a pool's members during one call from Terraform. M's fields must be plain Go types, with tfsdk tags.
type Members[M any] struct {
	Prior []M
	// planned is set during an apply.
	planned []wireObject
	// reply starts as the prior members.
	reply msgpack.RawMessage
}

type membersKey struct{}

// MembersFrom returns the members that belong to a call about a pool.
func MembersFrom[M any](ctx context.Context) *Members[M] {
	return ctx.Value(membersKey{}).(*Members[M])
}

// Set replies with these members.
func (l *Members[M]) Set(members []M) { l.reply = encodeWire(members) }

// PlanUnknown replies that even the number of members is unknown.
func (l *Members[M]) PlanUnknown() { l.reply = wireUnknown }

// Plan replies with n members. Those that are new have all attributes unknown. For the others, changed returns
// their prior index and the attributes that are unknown.
func (l *Members[M]) Plan(n int, all []string, changed func(index int) (from int, unknown []string)) {
	members := make([]msgpack.RawMessage, n)
	for i := range members {
		member, unknown := wireObject{}, all
		if i < len(l.Prior) {
			var from int
			from, unknown = changed(i)
			member = wireObjectOf(l.Prior[from])
		}
		for _, name := range unknown {
			member[name] = wireUnknown
		}
		members[i] = member.encode()
	}
	l.reply = encodeWire(members)
}

func wireObjectOf(member any) (fields wireObject) {
	_ = decodeWire(encodeWire(member), &fields) // it was just encoded
	return fields
}

// keepPlanned puts back what the plan knew, which a successful apply must return unchanged.
func (l *Members[M]) keepPlanned() error {
	var found []wireObject
	if err := decodeWire(l.reply, &found); err != nil {
		return err
	}
	members := make([]msgpack.RawMessage, len(found))
	for i, member := range found {
		if i < len(l.planned) {
			for name, value := range l.planned[i] {
				if !isUnknown(value) {
					member[name] = value
				}
			}
		}
		members[i] = member.encode()
	}
	l.reply = encodeWire(members)
	return nil
}
