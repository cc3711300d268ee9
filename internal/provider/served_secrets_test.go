package provider_test

import (
	"archive/zip"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// savedPlanText returns all that the saved plan holds, uncompressed.
func (r *testRig) savedPlanText() string {
	r.t.Helper()
	archive, err := zip.OpenReader(filepath.Join(r.Dir, "tfplan"))
	if err != nil {
		r.t.Fatal(err)
	}
	defer archive.Close()
	var all strings.Builder
	for _, entry := range archive.File {
		file, err := entry.Open()
		if err == nil {
			_, err = io.Copy(&all, file)
		}
		if err != nil {
			r.t.Fatal(err)
		}
	}
	return all.String()
}

func TestUserDataStaysSecret(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		line      string
		writeOnly bool
	}{
		"user_data":    {`user_data = file("secret")`, false},
		"files":        {`seed = { label = "cidata", files = { user-data = file("secret") } }`, false},
		"user_data_wo": {`user_data_wo = file("secret")`, true},
		"files_wo":     {`seed = { label = "cidata", files_wo = { user-data = file("secret") } }`, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, bmcs := newServedRig(t, 1)
			r.Env = append(r.Env, "TF_LOG_PROVIDER=trace", "TF_LOG_SDK=trace", "TF_LOG_PATH="+filepath.Join(r.Dir, "log"))
			text := "#cloud-config\npassword: " + secretText + "\nruncmd: ['curl {{baremetal.phone_home_url}}']\n"
			r.File("secret", text)
			places := map[string]string{}
			note := func(what string, result acctest.Result) { places[what] = result.Stdout + result.Stderr }

			r.configureServed(bootFile("1"), c.line, phoneHome)
			if c.writeOnly && acctest.TerraformBefore(t, "1.11") {
				r.Plan().Fails("Terraform 1.11")
				return
			}
			note("the plan's output", r.Plan().OK())
			plan := r.savedPlanText()
			note("the apply's output", r.Apply("tfplan").OK())
			wantFileHas(t, bmcs[0], "user-data", secretText)
			state := r.Read("terraform.tfstate")

			bmcs[0].SetFaults(bmcsim.Faults{NeverPhonesHome: true})
			note("a failed apply's output", r.configureServed(bootFile("2"), c.line, `phone_home = { timeout = "2s" }`).Apply().Fails("nothing called back"))
			r.File("secret", text+"{{baremetal.typo}}")
			note("a failed validation's output", r.Plan().Fails("no placeholder"))

			for key, record := range r.RawRecords() {
				places[key] = string(record.Data)
			}
			r.Baremetalctl("export", filepath.Join(r.Dir, "export.json"))
			places["the export"], places["the log"] = r.Read("export.json"), r.Read("log")
			if !strings.Contains(places["the log"], "insert_seed") {
				t.Error("the log does not have the provider's steps")
			}
			for what, text := range places {
				if strings.Contains(text, secretText) || strings.Contains(text, "os.iso") && strings.Contains(what, "/") {
					t.Errorf("%s has the user data or the local path", what)
				}
			}
			if inPlan, inState := strings.Contains(plan, secretText), strings.Contains(state, secretText); inPlan == c.writeOnly || inState == c.writeOnly {
				t.Errorf("the user data is in the plan: %t, and in the state: %t", inPlan, inState)
			}
		})
	}
}
