// Command meter stands in for a program. It runs the program "metered" beside it, and appends
// that run's peak memory in bytes and CPU time in nanoseconds to the file that BENCH_USAGE names.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
)

func main() {
	metered := exec.CommandContext(context.Background(), filepath.Join(filepath.Dir(os.Args[0]), "metered"), os.Args[1:]...)
	metered.Stdin, metered.Stdout, metered.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := metered.Run(); err != nil {
		log.Fatal(err)
	}
	state := metered.ProcessState
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	usage, err := os.OpenFile(os.Getenv("BENCH_USAGE"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		_, err = fmt.Fprintln(usage, peak, int64(state.UserTime()+state.SystemTime()))
	}
	if err != nil {
		log.Fatal(err)
	}
}
