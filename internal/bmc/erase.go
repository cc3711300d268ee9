package bmc

import (
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// Eraser is a driver that lists drives and erases them.
type Eraser interface {
	Storage(context.Context) (hardware.Storage, error)
	EraseDrive(ctx context.Context, id string) (Task, error)
	Task(ctx context.Context, id string) (Task, error)
}

// Task is long work that a BMC has taken on.
type Task struct {
	// ID is the driver's name for it, which a later connection can use. It is empty if the BMC gave none.
	ID    string
	State TaskState
	// Message is the BMC's, safe to print.
	Message string
}

// TaskState is how far a task has come.
type TaskState int

// The states of a task.
const (
	// TaskLost: the BMC does not know it, or never named it. That proves nothing.
	TaskLost TaskState = iota
	TaskRunning
	// TaskAwaitsRestart: it runs when the machine next starts.
	TaskAwaitsRestart
	TaskSucceeded
	TaskFailed
)

// Storage reads the drives and volumes. A BMC that cannot list them has none.
func (c *Conn) Storage(ctx context.Context) (hardware.Storage, error) {
	eraser, ok := c.driver.(Eraser)
	if !ok {
		return hardware.Storage{}, nil
	}
	return eraser.Storage(ctx)
}

// EraseDrive asks for one drive to be erased, and does not wait for it. After ReplyLost it may be under way: it was not sent again.
func (c *Conn) EraseDrive(ctx context.Context, id string) (Task, error) {
	eraser, ok := c.driver.(Eraser)
	if !ok {
		return Task{}, c.unsupported("erase a drive")
	}
	return eraser.EraseDrive(ctx, id)
}

// Task reads a task once. An error says nothing of the task.
func (c *Conn) Task(ctx context.Context, id string) (Task, error) {
	eraser, ok := c.driver.(Eraser)
	if !ok {
		return Task{}, c.unsupported("read a task")
	}
	return eraser.Task(ctx, id)
}
