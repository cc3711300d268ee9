package provider_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

func TestVersionSkew_GivesThePreflightCondition(t *testing.T) {
	t.Parallel()
	cases := []struct{ arguments, reason, message string }{
		{`"1.31", ["v1.34.1+k3s1", "1.34.1"]`, "Passed", "No check failed"},
		{`"1.30", ["1.34"]`, "KubernetesVersionSkew", "1.31 to 1.34 would pass"},
		{`"1.35", ["1.34"]`, "KubernetesVersionSkew", "is newer than"},
		{`"1.33", ["1.33.4", "1.34.1"]`, "ControlPlaneIsStable", "middle of an upgrade"},
		{`"1.34", toset(["1.33", "1.34"])`, "KubernetesVersionSkew", "ControlPlaneIsStable"},
		{`"1.34", ["1.34", terraform_data.later.output]`, "Passed", "No check failed"},
	}
	config := []string{`resource "terraform_data" "later" { input = "1.34" }`}
	for i, c := range cases {
		config = append(config, fmt.Sprintf(`resource "terraform_data" "case%d" { input = provider::baremetal::version_skew(%s) }`, i, c.arguments))
	}
	w := acctest.NewWorkspace(t).Config(config...)
	w.Apply().OK()
	for i, c := range cases {
		got := w.State(fmt.Sprint("terraform_data.case", i))["input"].(map[string]any)["value"].(map[string]any)
		if got["ok"] != (c.reason == "Passed") || got["reason"] != c.reason || !strings.Contains(fmt.Sprint(got["message"]), c.message) {
			t.Errorf("version_skew(%s) is %v, want %s with %q", c.arguments, got, c.reason, c.message)
		}
	}
}

func TestVersionSkew_NamesTheBadArgument(t *testing.T) {
	t.Parallel()
	var calls, phrases []string
	for arguments, phrase := range map[string]string{
		`"latest", ["1.34"]`:      `"worker" parameter: "latest" is not a Kubernetes version`,
		`1.30, ["1.34"]`:          `"worker" parameter: 1.3 looks like 1.30 without quotes`,
		`"1.34", []`:              `"control_planes" parameter: the list is empty`,
		`"1.34", ["1.34", "1.x"]`: `"control_planes" parameter: in element 1, "1.x" is not`,
		`"1.34", ["1.34", null]`:  `"control_planes" parameter: element 1 is null`,
	} {
		calls, phrases = append(calls, "provider::baremetal::version_skew("+arguments+")"), append(phrases, phrase)
	}
	acctest.NewWorkspace(t).Config("locals { all = [" + strings.Join(calls, ", ") + "] }").Plan().Fails(phrases...)
}
