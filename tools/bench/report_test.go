package bench

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
)

var chartFile = flag.String("chart", "", "write the chart of apply times to this SVG `file`")

type verdict struct {
	name          string
	value, target float64
	// count means that it holds on any machine, and so is judged in a quick run too.
	count bool
}

func (v verdict) met() bool { return v.value <= v.target }

var report struct {
	sync.Mutex
	rows     []string
	verdicts []verdict
}

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }

// figure has three digits at most, and is empty for what was not measured.
func figure(value float64) string {
	switch {
	case value == 0:
		return ""
	case value >= 100:
		return strconv.Itoa(int(value + 0.5))
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

func note(work string, s sample) {
	report.Lock()
	defer report.Unlock()
	report.rows = append(report.rows, fmt.Sprintf("| %s | %s | %s | %s | %s | %s | %s |", work, figure(s.wall.Seconds()), figure(float64(s.requests)),
		figure(float64(s.connections)), figure(s.peakMiB), figure(s.providerCPU.Seconds()), figure(s.terraformCPU.Seconds())))
}

// judge sets a figure beside its target. Of several under one name, the worst counts.
func judge(name string, value, target float64) {
	addVerdict(verdict{name: name, value: value, target: target})
}

func judgeCount(name string, value, target int) {
	addVerdict(verdict{name: name, value: float64(value), target: float64(target), count: true})
}

func addVerdict(latest verdict) {
	report.Lock()
	defer report.Unlock()
	if i := slices.IndexFunc(report.verdicts, func(v verdict) bool { return v.name == latest.name }); i >= 0 {
		report.verdicts[i].value = max(report.verdicts[i].value, latest.value)
		return
	}
	report.verdicts = append(report.verdicts, latest)
}

// judgeGrowth checks that time and memory grow no faster than the count, if both sizes were run.
func judgeGrowth(work string, samples map[int]sample, few, many int) {
	if small, large, factor := samples[few], samples[many], float64(many)/float64(few); small.wall > 0 && large.wall > 0 {
		judge(fmt.Sprintf("%s: time of %d ÷ of %d", work, many, few), ratio(large.wall, small.wall), factor)
		judge("Growth of memory ÷ growth of the count, at worst", large.peakMiB/small.peakMiB/factor, 1)
	}
}

func printReport() error {
	if len(report.rows) == 0 {
		return nil
	}
	fmt.Print("\n| Work | Seconds | Requests a server | Connections a server | Provider MiB | Provider CPU s | Terraform CPU s |\n|---|--:|--:|--:|--:|--:|--:|\n")
	for _, row := range report.rows {
		fmt.Println(row)
	}
	fmt.Print("\n| Measure | Result | Target, at most | Met |\n|---|--:|--:|---|\n")
	var errs []error
	for _, v := range report.verdicts {
		if *quick && !v.count {
			continue
		}
		fmt.Printf("| %s | %s | %g | %s |\n", v.name, cmp.Or(figure(v.value), "0"), v.target, map[bool]string{true: "yes", false: "**no**"}[v.met()])
		if !v.met() {
			errs = append(errs, fmt.Errorf("missed the target: %s", v.name))
		}
	}
	if *chartFile != "" {
		errs = append(errs, os.WriteFile(*chartFile, []byte(chart.svg(measuredLimit)), 0o644))
	}
	return errors.Join(errs...)
}

func TestMain(m *testing.M) {
	status := m.Run()
	if err := printReport(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}
