package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/progress"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
)

const (
	reportTimeout = time.Minute
	// doneIntervals is how long a finished install tries to say so. The disk boots whether or not anyone hears of it.
	doneIntervals = 30
)

// stopError is the provider's word that the work is over. No report follows it.
type stopError struct{ error }

var errWithdrawn = stopError{errors.New("the provider has withdrawn the job")}

// reporter holds the agent's state, and sends it. Only one goroutine uses it; a job speaks through progress.
type reporter struct {
	Agent
	client   *http.Client
	progress *progress.Progress
	report   protocol.Report
	// contact and percent are as last printed.
	contact string
	percent int64
}

func (r *reporter) setStep(step protocol.Step) {
	if r.report.Step != step {
		r.report.Step = step
		r.Console.Print("Step: ", step)
	}
}

// send reports once. Its error ends the work: a provider that cannot be reached is only not answered.
func (r *reporter) send(ctx context.Context) (reply protocol.Reply, answered bool, err error) {
	r.report.DoneBytes, r.report.TotalBytes, r.report.Warnings = r.progress.Done.Load(), r.progress.Total.Load(), r.progress.Warnings()
	if percent := 100 * r.report.DoneBytes / max(1, r.report.TotalBytes); percent != r.percent {
		r.percent = percent
		r.Console.Printf("%d%% of %d MiB", percent, r.report.TotalBytes>>20)
	}
	reply, err = r.post(ctx)
	if ctx.Err() != nil {
		return protocol.Reply{}, false, ctx.Err()
	} else if errors.As(err, new(stopError)) {
		return protocol.Reply{}, true, err
	}
	contact := "In contact with the provider"
	if err != nil {
		reply, contact = protocol.Reply{}, fmt.Sprintf("Cannot reach the provider, and will keep trying: %v", withoutURL(err))
	}
	if contact != r.contact {
		r.contact = contact
		r.Console.Print(contact)
	}
	return reply, err == nil, nil
}

func (r *reporter) post(ctx context.Context) (reply protocol.Reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	body, err := json.Marshal(r.report)
	if err != nil {
		return reply, err
	}
	request, err := newRequest(ctx, http.MethodPost, r.Settings.URL, bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := r.client.Do(request)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	if err := checkStatus(response, http.StatusOK); err != nil {
		return reply, err
	}
	if body, err = io.ReadAll(io.LimitReader(response.Body, protocol.MaxReplyBytes)); err != nil {
		return reply, err
	}
	// The fields of another version may have other types, which does not keep the rest from being read.
	if err = json.Unmarshal(body, &reply); err != nil && reply.Version == 0 {
		return reply, err
	}
	switch {
	case reply.Version != protocol.Version:
		err = stopError{fmt.Errorf("the provider speaks version %d of the protocol, and this agent version %d. Use the agent's ISO of the provider's release", reply.Version, protocol.Version)}
	case reply.Refusal != "":
		err = stopError{fmt.Errorf("the provider has refused this agent: %s", reply.Refusal)}
	case reply.Install != nil && reply.Wipe != nil:
		err = stopError{errors.New("the provider has sent two jobs at once")}
	}
	return reply, err
}

// until reports until there is a reply that it wants.
func (r *reporter) until(ctx context.Context, wanted func(protocol.Reply) bool) error {
	for {
		if reply, answered, err := r.send(ctx); err != nil || answered && wanted(reply) {
			return err
		}
		if err := sleep(ctx, r.Interval); err != nil {
			return err
		}
	}
}

func anyReply(protocol.Reply) bool { return true }

// during reports a step while its work runs, and cancels the work if the provider ends it.
func (r *reporter) during(ctx context.Context, step protocol.Step, work func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r.setStep(step)
	result := make(chan error, 1)
	go func() { result <- work(ctx) }()
	for {
		if _, _, err := r.send(ctx); err != nil {
			cancel()
			<-result
			return err
		}
		select {
		case err := <-result:
			return err
		case <-time.After(r.Interval):
		}
	}
}

// fail tells the provider of an error, and returns it.
func (r *reporter) fail(ctx context.Context, err error) error {
	if errors.As(err, new(stopError)) || ctx.Err() != nil {
		return err
	}
	r.Console.Print("Error: ", err)
	r.report.Error = err.Error()
	r.setStep(protocol.StepFailed)
	_ = r.until(ctx, anyReply)
	return err
}

// finish reports success. A wipe counts only once the provider knows of it, so that report is never given up.
func (r *reporter) finish(ctx context.Context, installed bool) {
	r.setStep(protocol.StepDone)
	if installed {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, max(time.Second, doneIntervals*r.Interval))
		defer cancel()
	}
	if err := r.until(ctx, anyReply); err != nil {
		r.Console.Print("The job is done, but the provider has not confirmed it: ", err)
	}
}
