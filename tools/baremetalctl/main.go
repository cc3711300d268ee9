// Command baremetalctl inspects and repairs a fleet from outside Terraform. It opens the same store as the provider, and
// goes through package fleet, so the same rules apply. Each command has a file, and an entry in the table in commands.go.
//
// Some old BMCs' certificates have a negative serial number, which Go would refuse even to read.
//
//go:debug x509negativeserial=1
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal lets a release tidy up, and a second one ends the program at once.
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, os.Args[1:], &console{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, getenv: os.Getenv}))
}

// run returns the exit status: 1 for a failure, 2 for a command line that makes no sense, and 3 for unhealthy servers.
func run(ctx context.Context, args []string, c *console) int {
	err := dispatch(ctx, args, c)
	if err == nil {
		return 0
	}
	if errors.Is(err, errUnhealthy) {
		return 3
	}
	fmt.Fprintln(c.stderr, "baremetalctl:", printableLines(err.Error()))
	if _, misused := errors.AsType[usageError](err); misused {
		return 2
	}
	return 1
}
