package bmcsim

import (
	"fmt"
	"net/http"
)

// polled is a task, or its monitor.
type polled interface{ poll(path string) *reply }

// task is Running at the first poll, at either of its paths, and over at the second.
type task struct {
	path, monitor string
	fails, seen   bool
	cause         object // Why it fails, if not for the usual reason.
}

func (b *BMC) startTask(fails bool, cause object) *reply {
	id := b.nextID()
	t := &task{
		path:    fmt.Sprintf("%s/%d", tasksPath, id),
		monitor: fmt.Sprintf("%s/%d", monitorsPath, id),
		fails:   fails,
		cause:   cause,
	}
	b.tasks[t.path], b.tasks[t.monitor] = t, t
	return (&reply{status: http.StatusAccepted, body: t.view("Running", OK)}).set("Location", t.monitor)
}

func (t *task) view(state string, status Health, messages ...any) object {
	return resource(t.path, "Task.v1_7_0", object{
		"TaskState": state, "TaskStatus": string(status), "TaskMonitor": t.monitor, "Messages": append([]any{}, messages...),
	})
}

// poll answers a GET. A task reports in its body; its monitor answers 202 and
// then what the write would have answered.
func (t *task) poll(path string) *reply {
	over, monitor := t.seen, path == t.monitor
	t.seen = true
	failure := message("OperationFailed", "Critical", "The host did not respond to the request.")
	if t.cause != nil {
		failure = t.cause
	}
	switch {
	case !over && monitor:
		return (&reply{status: http.StatusAccepted, body: t.view("Running", OK)}).set("Location", t.monitor)
	case !over:
		return &reply{status: http.StatusOK, body: t.view("Running", OK)}
	case t.fails && monitor:
		return &reply{status: http.StatusBadRequest, body: errorBody(failure)}
	case t.fails:
		return &reply{status: http.StatusOK, body: t.view("Exception", Critical, failure)}
	case monitor:
		return &reply{status: http.StatusNoContent}
	}
	return &reply{status: http.StatusOK, body: t.view("Completed", OK)}
}
