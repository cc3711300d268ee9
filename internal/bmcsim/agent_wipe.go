package bmcsim

import (
	"context"
	"errors"
	"fmt"
)

func (a *agentRun) wipe(ctx context.Context, job *wipeJob) error {
	kind, method, content := "wipe", "overwrite", Wiped
	if job.Quick {
		kind, method, content = "quick wipe", "quick", QuickWiped
	}
	a.logJob(kind, "", a.state.Disks...)
	if len(a.state.Disks) == 0 {
		return a.fail(ctx, errors.New("there are no disks"))
	}
	// write skips the drives that have nothing to lose, and the disk that fails.
	write := func(disk blockDevice, content Content) bool {
		if disk.has(a.agentFaults.WipeFailsOn) {
			return false
		}
		for _, d := range disk.drives {
			if d.Content != Wiped {
				a.overwrite([]*drive{d}, content, ByAgent)
			}
		}
		return true
	}
	a.step(func() {
		for _, disk := range a.state.Disks {
			write(disk, Partial)
			a.state.TotalBytes += disk.Bytes
		}
	})
	if err := a.midJob(ctx, "wiping", WhileWiping); err != nil {
		return err
	}

	var failure error
	a.step(func() {
		if warning := a.agentFaults.WipeWarning; warning != "" {
			a.state.Warnings = []string{warning}
		}
		for _, disk := range a.state.Disks {
			if !write(disk, content) {
				failure = fmt.Errorf("%s still holds data", disk.Path)
				a.state.Wiped = append(a.state.Wiped, wipeOutcome{Path: disk.Path, Error: "the read-back found data"})
				continue
			}
			a.state.Wiped = append(a.state.Wiped, wipeOutcome{Path: disk.Path, Method: method})
			a.state.DoneBytes += disk.Bytes
			for _, d := range disk.drives {
				d.By = ByAgent
				d.Wipes++
			}
		}
	})
	if failure != nil {
		return a.fail(ctx, failure)
	}
	a.state.Step = "done"
	_, err := a.reportUntil(ctx, func(answer *agentReply) bool { return answer != nil })
	return err
}
