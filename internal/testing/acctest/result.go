package acctest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	tfjson "github.com/hashicorp/terraform-json"
)

// Result is how a Terraform command ended. Its checks stop the test when they fail.
type Result struct {
	t       testing.TB
	command string

	Succeeded        bool
	Stdout, Stderr   string
	Errors, Warnings []tfjson.Diagnostic
	// Changes maps each resource that the plan changes to its action: create, update, replace, delete and so on.
	Changes map[string]string
	// CPU is what Terraform and its providers used.
	CPU time.Duration
}

func newResult(t testing.TB, command string, succeeded bool, stdout, stderr string) Result {
	r := Result{t: t, command: command, Succeeded: succeeded, Stdout: stdout, Stderr: stderr, Changes: map[string]string{}}
	for stream := json.NewDecoder(strings.NewReader(stdout)); ; {
		var message struct {
			Type        string
			Diagnostic  *tfjson.Diagnostic
			Diagnostics []tfjson.Diagnostic
			Change      struct {
				Resource struct{ Addr string }
				Action   string
			}
		}
		if stream.Decode(&message) != nil {
			return r
		}
		if message.Type == "planned_change" && message.Change.Action != "read" {
			r.Changes[message.Change.Resource.Addr] = message.Change.Action
		}
		if message.Diagnostic != nil {
			message.Diagnostics = append(message.Diagnostics, *message.Diagnostic)
		}
		for _, d := range message.Diagnostics {
			if d.Severity == tfjson.DiagnosticSeverityError {
				r.Errors = append(r.Errors, d)
			} else if !strings.Contains(d.Summary, "development overrides") {
				r.Warnings = append(r.Warnings, d)
			}
		}
	}
}

func (r Result) String() string {
	if r.Errors == nil && r.Warnings == nil && !r.Succeeded {
		return r.Stdout + r.Stderr
	}
	return fmt.Sprintf("changes: %v\n%s%s", r.Changes, describe(slices.Concat(r.Errors, r.Warnings)), r.Stderr)
}

func describe(diagnostics []tfjson.Diagnostic) string {
	var text strings.Builder
	for _, d := range diagnostics {
		fmt.Fprintf(&text, "%s: %s\n%s\n", d.Severity, d.Summary, d.Detail)
	}
	return text.String()
}

func (r Result) expect(ok bool, format string, args ...any) Result {
	r.t.Helper()
	if !ok {
		r.t.Fatalf("terraform %s: want %s, got:\n%s", r.command, fmt.Sprintf(format, args...), r)
	}
	return r
}

// OK checks that the command succeeded.
func (r Result) OK() Result {
	r.t.Helper()
	return r.expect(r.Succeeded, "success")
}

// Empty checks that it succeeded and planned no change.
func (r Result) Empty() Result {
	r.t.Helper()
	return r.OK().expect(len(r.Changes) == 0, "no changes")
}

// Plans checks that it succeeded and planned this action for a resource.
func (r Result) Plans(address, action string) Result {
	r.t.Helper()
	return r.OK().expect(r.Changes[address] == action, "%s to %s", address, action)
}

// Fails checks that it failed with errors that hold every phrase.
func (r Result) Fails(phrases ...string) Result {
	r.t.Helper()
	return r.expect(!r.Succeeded && holdsAll(describe(r.Errors)+r.Stderr, phrases), "an error with %q", phrases)
}

// Warns checks that its warnings hold every phrase.
func (r Result) Warns(phrases ...string) Result {
	r.t.Helper()
	return r.expect(r.Warnings != nil && holdsAll(describe(r.Warnings), phrases), "a warning with %q", phrases)
}

// Quiet checks that it succeeded with no warning.
func (r Result) Quiet() Result {
	r.t.Helper()
	return r.OK().expect(r.Warnings == nil, "no warning")
}

// WantWarning checks that a single warning has every phrase. Like the two below, it lets the test go on.
func (r Result) WantWarning(phrases ...string) {
	r.t.Helper()
	if !anyHoldsAll(r.Warnings, phrases) {
		r.t.Errorf("terraform %s: want one warning with %q, got:\n%s", r.command, phrases, r)
	}
}

// WantNoWarning checks that no single warning has every phrase.
func (r Result) WantNoWarning(phrases ...string) {
	r.t.Helper()
	if anyHoldsAll(r.Warnings, phrases) {
		r.t.Errorf("terraform %s: want no warning with %q, got:\n%s", r.command, phrases, r)
	}
}

// WantError checks that a single error has every phrase.
func (r Result) WantError(phrases ...string) {
	r.t.Helper()
	if !anyHoldsAll(r.Errors, phrases) {
		r.t.Errorf("terraform %s: want one error with %q, got:\n%s", r.command, phrases, r)
	}
}

func anyHoldsAll(diagnostics []tfjson.Diagnostic, phrases []string) bool {
	return slices.ContainsFunc(diagnostics, func(d tfjson.Diagnostic) bool { return holdsAll(d.Summary+"\n"+d.Detail, phrases) })
}

// QuietExcept checks that it succeeded, and that each warning's heading holds one of the phrases.
func (r Result) QuietExcept(phrases ...string) Result {
	r.t.Helper()
	return r.OK().expect(!slices.ContainsFunc(r.Warnings, func(d tfjson.Diagnostic) bool {
		return !slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(d.Summary, phrase) })
	}), "no warning but %q", phrases)
}

// Released checks that a destroy succeeded, and warned of nothing but what its plan announces.
func (r Result) Released() Result {
	r.t.Helper()
	return r.QuietExcept("This change releases servers")
}

func holdsAll(text string, phrases []string) bool {
	return !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(text, phrase) })
}
