package bmcsim

import (
	"fmt"
	"net/http"
	"path"
	"slices"
)

// The states of a Dell's job.
const (
	jobScheduled = "Scheduled"
	jobRunning   = "Running"
	jobCompleted = "Completed"
	jobFailed    = "Failed"

	settingsFailure = "Unable to apply the configuration changes."
)

// settingsJob applies a Dell's pending settings at the next boot. Unlike a task, it outlasts a restart of the BMC.
type settingsJob struct {
	system    *System
	id, state string
	// applied says that its values show. It runs on while JobLingers counts down.
	applied bool
}

func alreadyCommitted() *reply {
	return errorReply(http.StatusBadRequest, "GeneralError", "Pending configuration values are already committed, unable to perform another set operation.")
}

// OpenJob reports whether a Dell's settings job is scheduled or running.
func (s *System) OpenJob() bool {
	s.bmc.mu.Lock()
	defer s.bmc.unlock()
	return s.openJob() != nil
}

// jobsPath is empty unless the machine is a Dell.
func (s *System) jobsPath() string {
	return target(s.bmc.styled(s.biosSettingsPath()), "Oem", "Dell", "Jobs")
}

func (s *System) createJob() {
	s.bios.jobs = append(s.bios.jobs, &settingsJob{system: s, id: fmt.Sprintf("JID_%012d", s.bmc.nextID()), state: jobScheduled})
}

func (s *System) openJob() *settingsJob {
	for _, job := range s.bios.jobs {
		if job.state == jobScheduled || job.state == jobRunning {
			return job
		}
	}
	return nil
}

// jobAt finds a job by any of its three paths.
func (s *System) jobAt(at string) *settingsJob {
	for _, job := range s.bios.jobs {
		if path.Base(at) == job.id && slices.Contains([]string{s.jobsPath(), tasksPath, jobsPath}, path.Dir(at)) {
			return job
		}
	}
	return nil
}

func (s *System) jobView(at string) object {
	if job := s.jobAt(at); job != nil {
		return job.read(at)
	}
	if path.Base(at) != "Jobs" || at != s.jobsPath() {
		return nil
	}
	var members []string
	for _, member := range list(s.bmc.stored(at), "Members") {
		members = append(members, target(member))
	}
	for _, job := range s.bios.jobs {
		members = append(members, at+"/"+job.id)
	}
	return collection(at, "DellJob", members...)
}

func (j *settingsJob) read(at string) object {
	if j.state == jobRunning && j.applied && !consumeFault(&j.system.bmc.settingsFaults.JobLingers) {
		j.state = jobCompleted
	}
	words := map[string]string{
		jobScheduled: "Task successfully scheduled.", jobRunning: "Job in progress.", jobCompleted: "Job completed successfully.", jobFailed: settingsFailure,
	}[j.state]
	if path.Dir(at) == tasksPath {
		return dellTask(at, "BIOSConfiguration", j.state, words)
	}
	return resource(at, "DellJob.v1_2_0", object{"Name": "ConfigBIOS:BIOS.Setup.1-1", "JobType": "BIOSConfiguration", "JobState": j.state, "Message": words})
}

// taskIn returns the task that stands for a job in the given state.
func taskIn(at, state, words string) object {
	name, health := state, OK
	switch state {
	case jobScheduled:
		name = "Pending"
	case jobFailed:
		name, health = "Exception", Critical
	}
	return resource(at, "Task.v1_7_0", object{"TaskState": name, "TaskStatus": string(health), "Messages": []any{object{"Message": words}}})
}

func dellTask(at, kind, state, words string) object {
	return with(taskIn(at, state, words), object{"JobState": state, "JobType": kind, "Message": words}, "Oem", "Dell")
}

// checkDelete leaves the job's values pending.
func (j *settingsJob) checkDelete(*request) (effect, *reply) {
	if j.state == jobRunning {
		return nil, errorReply(http.StatusBadRequest, "GeneralError", "The job cannot be deleted while it runs.")
	}
	return func() {
		j.system.bios.jobs = slices.DeleteFunc(j.system.bios.jobs, func(other *settingsJob) bool { return other == j })
	}, nil
}
