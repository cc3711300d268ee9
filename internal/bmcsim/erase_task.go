package bmcsim

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"strconv"
)

const (
	tasksPath    = rootPath + "/TaskService/Tasks"
	monitorsPath = rootPath + "/TaskService/TaskMonitors"
	jobsPath     = rootPath + "/JobService/Jobs"
)

// publish gives the erase its paths.
func (e *erase) publish() {
	b := e.system.bmc
	if e.id = strconv.Itoa(b.nextID()); e.DellJobs {
		e.id = fmt.Sprintf("JID_%012s", e.id)
		b.tasks[jobsPath+"/"+e.id] = e
	}
	b.tasks[tasksPath+"/"+e.id], b.tasks[monitorsPath+"/"+e.id] = e, e
}

// accepted returns the reply to the request that began it.
func (e *erase) accepted() *reply {
	answer := &reply{status: http.StatusAccepted}
	switch {
	case e.LoseReplies > 0 && consumeFault(&e.system.eraseFaults.LoseReplies):
		return &reply{}
	case e.Synchronous:
		return e.outcome(http.StatusNoContent)
	case e.NoTask:
		return answer
	case e.MonitorEndsWith != 0:
	case e.DellJobs:
		return answer.set("Location", tasksPath+"/"+e.id)
	default:
		answer.body = e.taskView(eraseRunning)
	}
	return answer.set("Location", monitorsPath+"/"+e.id)
}

func (e *erase) poll(at string) *reply {
	switch kind, over := path.Dir(at), e.state >= eraseCompleted; {
	case e.Vanishes:
		return notFound(at)
	case kind == jobsPath:
		task := e.taskView(e.state)
		return &reply{status: http.StatusOK, body: resource(at, "Job.v1_0_7", object{
			"JobState": task["TaskState"], "JobStatus": task["TaskStatus"], "Messages": task["Messages"],
		})}
	case over && e.TaskExpires, over && e.MonitorEndsWith == http.StatusNotFound:
		return notFound(at)
	case kind == tasksPath:
		return &reply{status: http.StatusOK, body: e.taskView(e.state)}
	case over:
		return e.outcome(cmp.Or(e.MonitorEndsWith, http.StatusNoContent))
	}
	return (&reply{status: http.StatusAccepted}).set("Location", at)
}

func (e *erase) health() Health { return cmp.Or(e.EndsWith, OK) }

// outcome is what the request would have got, had it waited.
func (e *erase) outcome(success int) *reply {
	switch {
	case e.state == eraseFailed:
		return errorReply(http.StatusBadRequest, "OperationFailed", "The drive could not be erased.")
	case e.health() != OK:
		return &reply{status: http.StatusOK, body: errorBody(message("GeneralError", string(e.health()), "Some blocks were not erased."))}
	case success == http.StatusOK:
		return &reply{status: success, body: errorBody(message("Success", "OK", "The request succeeded."))}
	}
	return &reply{status: success}
}

func (e *erase) taskView(state eraseState) object {
	name, job, health, words := "Running", "Running", OK, "The erase is in progress."
	switch {
	case state == erasePending && e.AwaitsRestart:
		name, job, words = "Pending", "Scheduled", "Task successfully scheduled."
	case state == erasePending:
		name, job, words = "Pending", "New", "The erase has not started."
	case state == eraseFailed:
		name, job, health, words = "Exception", "Failed", Critical, "The drive could not be erased."
	case state == eraseCompleted && e.health() != OK:
		name, job, health, words = "Completed", "CompletedWithErrors", e.health(), "Some blocks were not erased."
	case state == eraseCompleted:
		name, job, words = "Completed", "Completed", "The drive was erased."
	}
	body := resource(tasksPath+"/"+e.id, "Task.v1_7_0", object{
		"TaskState": name, "TaskStatus": string(health), "TaskMonitor": monitorsPath + "/" + e.id, "Messages": []any{object{"Message": words}},
	})
	if !e.DellJobs {
		return with(body, e.target, "Payload", "TargetUri")
	}
	kind := "RealTimeNoRebootConfiguration"
	if e.AwaitsRestart {
		kind = "RAIDConfiguration"
	}
	return with(body, object{"JobState": job, "JobType": kind, "Message": words}, "Oem", "Dell")
}
