package scheduler

import "fmt"

// Reason is why a server was rejected.
type Reason struct {
	// One follows a server's name, as in "is running".
	One string
	// many follows a count, and advice says what the user can do about it.
	many, advice string
}

func lacks(format string, args ...any) *Reason {
	what := fmt.Sprintf(format, args...)
	return &Reason{One: "lacks " + what, many: "lack " + what}
}

func being(what string) *Reason { return &Reason{One: "is " + what, many: "are " + what} }

func having(what string) *Reason { return &Reason{One: "has " + what, many: "have " + what} }

// Advice says what the user can do about it, or is empty.
func (r *Reason) Advice() string { return r.advice }

func (r *Reason) withAdvice(advice string) *Reason {
	r.advice = advice
	return r
}

// AlreadyFailed is for a server that this apply has tried to bring up.
var AlreadyFailed = &Reason{One: "was tried and failed", many: "were tried and failed"}
