package fleet_test

import (
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// around returns the editions that the record may have been at during a BMC write.
func around(history []edition, write bmcWrite) []edition {
	first, last := 0, 0
	for i, e := range history {
		if e.to < write.from {
			first = i
		}
		if e.from < write.to {
			last = i
		}
	}
	return history[first : last+1]
}

func (j *job) succeeds(other *job) bool { return j.claimID == other.claimID && j.epoch > other.epoch }

func (a *audit) checkMachine(n *node, history []edition) {
	var (
		name    = n.Name()
		late    = map[*job]int{}
		excused = map[int]bool{}   // by tenure
		booted  = map[int]string{} // by tenure: the revision of the latest network boot
		writes  int
	)
	for _, write := range a.sent {
		if write.server != name {
			continue
		}
		writes++
		j, editions := write.job, around(history, write)
		heldBy := func(e edition) bool { return e.heldBy(j) }
		if !a.checkedFirst(write) {
			a.report(foreignWrite, "%s sent %q to %s without just having read that it held it", j.name, write, name)
		}
		overtaken := slices.ContainsFunc(a.sent, func(other bmcWrite) bool { return other.job.succeeds(j) && other.to < write.from })
		if overtaken || !slices.ContainsFunc(editions, heldBy) {
			late[j]++
			takenOver := slices.ContainsFunc(a.jobs, func(other *job) bool { return other.succeeds(j) })
			if late[j] > 1 || !takenOver || !slices.ContainsFunc(history, heldBy) {
				a.report(foreignWrite, "%s sent %q to %s", j.name, write, name)
			}
		}
		if slices.ContainsFunc(editions, func(e edition) bool { return !heldBy(e) }) {
			a.disturbed[name] = true
			for _, e := range editions {
				excused[e.tenure] = true
			}
		}
		record, revision := editions[0], j.settings.Boot.Revision
		if excused[record.tenure] {
			continue
		}
		last, provisioned := booted[record.tenure]
		if write.networkBoot {
			if provisioned && last == revision {
				a.report(secondBoot, "%s, by %s, for revision %q", name, j.name, revision)
			}
			booted[record.tenure] = revision
		}
		stops := write.Kind == bmcsim.Reset && write.ResetType != "On"
		asked := j.releases || j.settings.Power == store.PowerOff || last != revision || record.is.Binding.Index >= j.settings.Replicas
		if stops && !asked && a.isMember(record, write) {
			a.report(unaskedStop, "%s, by %s", name, j.name)
		}
	}
	if missed := len(n.Writes()) - writes; missed != 0 {
		a.report(foreignWrite, "%d writes reached %s with no holder check", missed, name)
	}
	for _, e := range history {
		// A power-on was announced, and this job could not find that it had been carried out.
		inDoubt := slices.ContainsFunc(history, func(other edition) bool {
			return other.tenure == e.tenure && other.job == e.job && lifecycle.PowerOnSent(&other.was) && !other.unbinds() && !other.is.Binding.PoweredOn
		})
		if e.is.Quarantine != nil && e.was.Quarantine == nil && !inDoubt && !excused[e.tenure] && !slices.Contains(e.job.failedBy, name) {
			a.report(badQuarantine, "%s, by %s: %s", name, e.job.name, e.is.Quarantine.Reason)
		}
	}
}

func (a *audit) checkedFirst(write bmcWrite) bool {
	return slices.ContainsFunc(a.calls, func(c storeCall) bool {
		return c.job == write.job && c.from > write.asked && c.to < write.from && c.err == nil && c.got.Kind == store.KindServer && c.got.Name == write.server &&
			edition{is: decoded[store.Server](c.got)}.heldBy(write.job)
	})
}

// isMember reports whether the claim, as the writer last wrote it, counted the server among its members.
func (a *audit) isMember(record edition, write bmcWrite) bool {
	var members []string
	for _, c := range a.calls {
		if c.job == write.job && c.wrote() && c.method == "Update" && c.given.Kind == store.KindClaim && c.to < write.from {
			members = decoded[store.Claim](c.got).Members
		}
	}
	return slices.Index(members, write.server) == record.is.Binding.Index
}
