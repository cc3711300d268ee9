package host

import "context"

// LockName keeps this process from registering and unregistering one server name at the same time, as an apply that
// moves a server to another resource would.
func (e *Env) LockName(ctx context.Context, name string) (unlock func(), err error) {
	entry, _ := e.nameLocks.LoadOrStore(name, make(chan struct{}, 1))
	lock := entry.(chan struct{})
	select {
	case lock <- struct{}{}:
		return func() { <-lock }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
