package acctest

import "testing"

func TestRequireTerraform_AcceptsOnlyThatReleaseAndLaterOnes(t *testing.T) {
	for release, want := range map[string]bool{
		"Terraform v1.14.0":       true,
		"Terraform v1.15.5":       true,
		"Terraform v1.16.0-beta1": true,
		"Terraform v2.0.0":        true,
		"Terraform v1.13.9":       false,
		"Terraform v1.9.8":        false,
		"OpenTofu v1.15.0":        false,
	} {
		if got := isTerraformFrom(release, "1.14"); got != want {
			t.Errorf("%s: got %t, want %t", release, got, want)
		}
	}
}
