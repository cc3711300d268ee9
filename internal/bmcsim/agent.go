package bmcsim

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	reportPause = 20 * time.Millisecond
	// retryPause is longer, so that an agent that a test has left behind costs little.
	retryPause = 100 * time.Millisecond
	// doneTries is how often the end of an install is reported before the machine powers off anyway.
	doneTries = 3
)

var errRestarted = errors.New("the agent restarted")

// AgentState is what the console shows of the agent's latest start. It outlasts a power-off.
type AgentState struct {
	// Starts counts all of the machine's.
	Starts int
	BootID string
	// Network is nil for DHCP.
	Network *AgentNetwork
	// Step is the latest that it tried to report. Reports counts the tries, and Unanswered those that got no reply.
	Step                string
	Reports, Unanswered int
	// Stopped says why it gave up, such as a refusal or an error. The machine stays on.
	Stopped string
}

// AgentJob is a job that the agent was given, whatever became of it.
type AgentJob struct {
	Time   time.Time
	BootID string
	// Kind is "install", "wipe" or "quick wipe".
	Kind string
	// Disk is the name that an install asked for. Drives has the serial numbers of the drives that the job is for.
	Disk   string
	Drives []string
}

// Agent returns the state of the agent's latest start; the zero value if there was none.
func (s *System) Agent() AgentState {
	s.bmc.mu.Lock()
	defer s.bmc.unlock()
	return s.agent
}

// AgentJobs returns every job that an agent was given, oldest first.
func (b *BMC) AgentJobs() []AgentJob { return slices.Clone(b.snapshot().jobs) }

// agentRun is one start of the agent. It touches the machine only in step, so a power cut stops it where it is.
type agentRun struct {
	*startup
	client fetcher
	url    string
	state  agentReport
}

// runAgent returns once the agent has nothing more to do.
func (u *startup) runAgent(ctx context.Context) {
	version, settings, unusable := u.settings.parse()
	client := newPinnedFetcher(settings.Pin)
	defer client.CloseIdleConnections()
	err := errRestarted
	for errors.Is(err, errRestarted) {
		a := &agentRun{startup: u, client: client, url: settings.URL, state: agentReport{Version: version, BootID: rand.Text(), Step: "waiting"}}
		if !u.step(func() {
			u.agent = AgentState{Starts: u.agent.Starts + 1, BootID: a.state.BootID, Network: settings.Network}
			a.state.Machine.UUID, a.state.Machine.Serials = u.smbios()
			a.state.Disks = u.blockDevices()
			u.report("started the agent")
		}) {
			return
		}
		if err = unusable; err == nil {
			err = a.work(ctx)
		}
	}
	if err != nil {
		u.stopAgent(err)
	}
}

func (u *startup) stopAgent(cause error) {
	u.step(func() {
		if u.agent.Stopped == "" {
			u.agent.Stopped = cause.Error()
			u.report("the agent stopped: %v", cause)
		}
	})
}

func (a *agentRun) work(ctx context.Context) error {
	a.waitAt(ctx, BeforeReport)
	job, err := a.reportUntil(ctx, func(answer *agentReply) bool {
		return answer != nil && (answer.Install != nil || answer.Wipe != nil)
	})
	switch {
	case err != nil:
		return err
	case job.Install != nil:
		err = a.install(ctx, job.Install)
	default:
		err = a.wipe(ctx, job.Wipe)
	}
	if err != nil {
		return err
	}
	a.step(func() {
		if !a.agentFaults.StaysOn {
			a.report("the agent is done, and powered off")
			a.cancelChange()
			a.enter(Off)
		}
	})
	return nil
}

// reportUntil reports at least once, and until enough says so. That is given nil for a report with no reply.
// It fails if the agent must stop.
func (a *agentRun) reportUntil(ctx context.Context, enough func(*agentReply) bool) (*agentReply, error) {
	for {
		answer, err := a.exchange(ctx)
		switch {
		case err != nil || enough(answer):
			return answer, err
		case answer == nil:
			sleep(ctx, retryPause)
		default:
			sleep(ctx, reportPause)
		}
	}
}

func (a *agentRun) exchange(ctx context.Context) (*agentReply, error) {
	a.freezeWhile(ctx, func(faults AgentFaults) bool { return faults.Silent })
	report := a.state
	if a.AgentFaults().OtherVersion {
		report.Version++
	}
	answer, err := a.client.postReport(ctx, a.url, report)
	running := a.step(func() {
		a.agent.Step = report.Step
		a.agent.Reports++
		if err != nil {
			a.agent.Unanswered++
		}
	})
	switch {
	case !running:
		return nil, errPoweredOff
	case errors.Is(err, errWithdrawn):
		return nil, err
	case err != nil:
		return nil, nil //nolint:nilerr,nilnil // Any report may be lost.
	case answer.Refusal != "":
		return nil, fmt.Errorf("refused: %s", answer.Refusal)
	case answer.Version != report.Version:
		return nil, fmt.Errorf("the provider speaks version %d, and the agent version %d", answer.Version, report.Version)
	}
	return &answer, nil
}

func (a *agentRun) freezeWhile(ctx context.Context, frozen func(AgentFaults) bool) {
	for ctx.Err() == nil && frozen(a.AgentFaults()) {
		sleep(ctx, reportPause)
	}
}

// reportDuring keeps reporting while do runs. If the agent must stop, so does do.
func (a *agentRun) reportDuring(ctx context.Context, do func(context.Context)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		do(ctx)
	}()
	for {
		select {
		case <-ended:
			return ctx.Err()
		case <-time.After(reportPause):
		}
		if _, err := a.exchange(ctx); err != nil {
			cancel()
			<-ended
			return err
		}
	}
}

// holdAt stops the job, and not the reports.
func (a *agentRun) holdAt(ctx context.Context, point HoldPoint) error {
	return a.reportDuring(ctx, func(ctx context.Context) { a.waitAt(ctx, point) })
}

// midJob reports a job's first write, and is where a test can stop or break the job.
func (a *agentRun) midJob(ctx context.Context, step string, point HoldPoint) error {
	a.state.Step = step
	if _, err := a.exchange(ctx); err != nil {
		return err
	}
	a.freezeWhile(ctx, func(faults AgentFaults) bool { return faults.SilentMidJob })
	err := a.holdAt(ctx, point)
	a.step(func() {
		if err == nil && consumeFault(&a.agentFaults.Restarts) {
			err = errRestarted
		}
	})
	return err
}

// fail reports an error for as long as anyone listens.
func (a *agentRun) fail(ctx context.Context, cause error) error {
	a.state.Step, a.state.Error = "failed", cause.Error()
	a.stopAgent(cause)
	_, err := a.reportUntil(ctx, func(*agentReply) bool { return false })
	return err
}

func (a *agentRun) logJob(kind, disk string, devices ...blockDevice) {
	job := AgentJob{Time: time.Now(), BootID: a.state.BootID, Kind: kind, Disk: disk}
	for _, device := range devices {
		job.Drives = append(job.Drives, device.serials...)
	}
	a.step(func() {
		a.bmc.record.jobs = append(a.bmc.record.jobs, job)
		a.report("the agent got a job: %s %v", kind, job.Drives)
	})
}
