package traced

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

const unused = "Never shown"

var byCode = map[int]string{1: "From a map"}

type note struct{ title string }

type warner interface{ warn(title string) }

type list struct{ diag.Diagnostics }

func (l *list) warn(title string) { l.AddWarning(title, "") }

type custom struct{ diag.Diagnostic }

func (custom) Summary() string { return "From a type of its own" }

func classify() (int, string) { return 0, "From a result" }

func Report(diags *diag.Diagnostics, w warner, name string, n note) *tfprotov6.Diagnostic {
	diags.AddError("A literal", unused)
	diags.AddError(byCode[len(name)], "")
	diags.AddError("The version of "+name+" is old", "")
	n = note{"From a field"}
	n.title = fmt.Sprintf("%s (%s and %d more)", n.title, name, len(name))
	say := func(title string) { diags.Append(diag.NewWarningDiagnostic(title, "")) }
	say(n.title)
	_, title := classify()
	say(title + " (" + name + ")")
	for _, attribute := range []string{"bios", "firmware"} {
		say(attribute + " is wrong")
	}
	var ending string
	if name == "" {
		ending = " with an ending"
	}
	say("A start" + ending)
	w.warn("Through an interface")
	return &tfprotov6.Diagnostic{Summary: "On the wire"}
}
