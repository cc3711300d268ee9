package client

import (
	"cmp"
	"context"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

const (
	opTask           = "read a task"
	messageNoOutcome = "the BMC's answer is not a task, and does not say how it ended"
	// dellJobsPath keeps a job's outcome, where an iDRAC deletes its task within seconds (dell/iDRAC-Redfish-Scripting#160, #275).
	dellJobsPath = RootPath + "JobService/Jobs/"
)

var (
	taskPath     = regexp.MustCompile(`(?i)^/(redfish/|taskmon)`)
	taskResource = regexp.MustCompile(`/(Tasks|Jobs)/[^/]+/?$`)
	dellJobID    = regexp.MustCompile(`^JID_\d+$`)
	// failedStates are Redfish's, and then those of Dell's jobs.
	failedStates = []string{"Exception", "Killed", "Cancelled", "Failed", "CompletedWithErrors", "RebootFailed"}
	// restartJobs are the kinds of Dell's jobs that run while the machine starts.
	restartJobs = []string{"RAIDConfiguration", "BIOSConfiguration", "FirmwareUpdate"}
)

// AcceptedTask returns the task that the reply to a write stands for, and does not follow it.
//
// Its ID is the task's path, "#", and the path that was written to. It has no host, so it cannot lead to another.
func (c *Client) AcceptedTask(req Request, got Reply) (bmc.Task, error) {
	switch {
	case !got.ok():
		return bmc.Task{}, c.StatusError(req, got)
	case got.webPage:
		return bmc.Task{}, c.NewError(bmc.ReplyLost, req.Op, messageWebPage, bmc.AdviseLost)
	}
	// The task comes first: a monitor may answer only once, and OpenBMC's answers 204 after a failure too.
	links := []string{got.Header.Get("Location"), got.Doc.Raw("TaskMonitor")}
	if isTask(got.Doc) {
		links = slices.Insert(links, 0, got.Doc.Link())
	}
	task := c.taskOf(got)
	if task.State != bmc.TaskFailed && !isTask(got.Doc) && cmp.Or(links...) != "" {
		task.State = bmc.TaskRunning // It names a task, whatever its status.
	}
	for _, link := range links {
		if at, ok := c.ResolveLink(link); ok && taskPath.MatchString(at.Path) {
			task.ID = at.RequestURI() + "#" + c.pathOf(req.Link)
			return task, nil
		}
	}
	if task.State == bmc.TaskRunning || task.State == bmc.TaskAwaitsRestart {
		return bmc.Task{State: bmc.TaskLost, Message: "the BMC accepted the request, but returned no task to follow"}, nil
	}
	return task, nil
}

// pathOf is equal for two spellings of a link.
func (c *Client) pathOf(link string) string {
	at, ok := c.ResolveLink(link)
	if !ok {
		return ""
	}
	return bmc.CleanText(resource.LinkKey(at.Path))
}

// ReadTask reads a task by the ID that AcceptedTask gave it.
func (c *Client) ReadTask(ctx context.Context, id string) (bmc.Task, error) {
	link, target, _ := strings.Cut(id, "#")
	at, ok := c.ResolveLink(link)
	if !ok || !taskPath.MatchString(link) || !taskPath.MatchString(at.Path) {
		return bmc.Task{ID: id, State: bmc.TaskLost, Message: "there is no task of this BMC to follow"}, nil
	}
	req := Request{Op: opTask, Method: http.MethodGet, Link: link}
	got, err := c.Send(ctx, req)
	if job := path.Base(at.Path); err == nil && got.NotFound() && dellJobID.MatchString(job) {
		req.Link = dellJobsPath + job
		got, err = c.Send(ctx, req)
	}
	task := bmc.Task{State: bmc.TaskLost}
	switch written := c.pathOf(got.Doc.Raw("Payload", "TargetUri")); {
	case err != nil:
		return bmc.Task{}, err
	case written != "" && target != "" && !strings.HasPrefix(target+"/", written+"/"):
		// A BMC that restarts numbers its tasks anew.
		task.Message = "the BMC has reused the task's ID for another task"
	case got.NotFound():
		task.Message = "the BMC no longer knows the task"
	case isTask(got.Doc):
		task = c.taskOf(got)
	case got.ok() && !got.webPage && (got.Doc != nil || got.empty || got.Status == http.StatusAccepted):
		// Only a monitor can end well without saying so.
		if task = c.taskOf(got); task.State == bmc.TaskSucceeded && taskResource.MatchString(req.Link) {
			task = bmc.Task{State: bmc.TaskLost, Message: messageNoOutcome}
		}
	case got.Status/100 == 4 && got.Doc.Has("error") && !got.deniesAccess() && !got.IsTemporary():
		// A monitor ends with the reply that the write would have had.
		task = bmc.Task{State: bmc.TaskFailed, Message: c.Message(got)}
	default:
		return bmc.Task{}, c.PublicError(ctx, c.checkDocument(req, got))
	}
	task.ID = id
	return task, nil
}

// JobTask returns a job that was read from its queue, with an ID for ReadTask.
func (c *Client) JobTask(job resource.Object) bmc.Task {
	task := c.taskOf(Reply{Status: http.StatusOK, Doc: job})
	if at, ok := c.ResolveLink(job.Link()); ok {
		task.ID = at.RequestURI()
	}
	return task
}

// Trouble returns a document's messages, safe to print, if one is a warning or worse.
func (c *Client) Trouble(doc resource.Object) string {
	if !reportsTrouble(doc) {
		return ""
	}
	return c.Sanitize(messagesOf(doc))
}

func isTask(doc resource.Object) bool { return doc.Has("TaskState") || doc.Has("JobState") }

// taskOf reads a task or a job, or else a 2xx from a write or its monitor.
func (c *Client) taskOf(got Reply) bmc.Task {
	doc := got.Doc
	task := bmc.Task{Message: c.Sanitize(cmp.Or(messagesOf(doc), doc.Raw("Message"), doc.Raw("TaskState"), doc.Raw("JobState")))}
	switch {
	case isTask(doc):
		if task.State = stateOf(doc); task.State == bmc.TaskSucceeded && !got.ok() {
			task.State = bmc.TaskFailed
		}
	case got.Status == http.StatusAccepted:
		task.State = bmc.TaskRunning
	case reportsTrouble(doc):
		task.State = bmc.TaskFailed
	case got.empty, doc != nil && len(doc) == 0, saysSuccess(doc):
		task.State = bmc.TaskSucceeded
	default:
		task = bmc.Task{State: bmc.TaskLost, Message: messageNoOutcome}
	}
	return task
}

func stateOf(doc resource.Object) bmc.TaskState {
	job := doc
	if dell := doc.Child("Oem", "Dell"); dell.Has("JobState") {
		job = dell
	}
	state := cmp.Or(doc.Text("TaskState"), doc.Text("JobState"))
	jobState := cmp.Or(job.Text("JobState"), state)
	completed := state == "Completed" && jobState == "Completed"
	switch status := cmp.Or(doc.Text("TaskStatus"), doc.Text("JobStatus"), "OK"); {
	case slices.Contains(failedStates, state), slices.Contains(failedStates, jobState), completed && (!strings.EqualFold(status, "OK") || reportsTrouble(doc)):
		return bmc.TaskFailed
	case completed:
		return bmc.TaskSucceeded
	case jobState == "Scheduled" && slices.Contains(restartJobs, job.Text("JobType")):
		return bmc.TaskAwaitsRestart
	}
	return bmc.TaskRunning
}

func reportsTrouble(doc resource.Object) bool {
	return slices.ContainsFunc(messageEntries(doc), func(entry resource.Object) bool {
		severity := cmp.Or(entry.Text("MessageSeverity"), entry.Text("Severity"))
		return strings.EqualFold(severity, "Warning") || strings.EqualFold(severity, "Critical")
	})
}

// saysSuccess finds the message that some BMCs put in a success, often in an error object.
func saysSuccess(doc resource.Object) bool {
	ids := []string{doc.Raw("error", "code")}
	for _, entry := range messageEntries(doc) {
		ids = append(ids, entry.Raw("MessageId"))
	}
	return slices.ContainsFunc(ids, func(id string) bool { return strings.HasSuffix(id, ".Success") })
}
