package main

import (
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func TestVersion_IsPrintedAndNoCommandRuns(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.claim("db", "n1", store.ReleasePowerOff)
	for _, args := range [][]string{{"version"}, {"--version"}, {"release", "--version"}, {"release", "db", "--yes", "--version"}, {"--version", "release", "db", "--yes"}} {
		equal(t, "the output", r.run(args...).ends(0).stdout, "baremetalctl dev\n")
	}
	r.run("servers").ends(0, "n1 reserved db")
	equal(t, "as JSON", decoded[map[string]string](r.run("version", "--json")), map[string]string{"version": "dev"})
}
