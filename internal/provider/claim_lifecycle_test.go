package provider_test

import (
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

func TestClaim_NewServerNameOrNameReplacesIt(t *testing.T) {
	t.Parallel()
	r, n1 := newSingleServerRig(t)
	n2 := r.Add("n2", bmcsim.Machine{MemoryGiB: 256})
	r.configureClaim(bootPXE).Apply().Quiet()
	r.configureClaim(bootPXE, `server_name = "n1"`).Plan().Empty()

	r.configureClaim(bootPXE, `server_name = "n2"`).Apply().Plans(dbClaim, "replace").Warns("releases servers", "n1")
	wantWrites(t, n1, "reset GracefulShutdown")
	wantBoots(t, n2, "Pxe")
	r.wantHolders(map[string]string{"n2": "db"})

	r.configureClaim(bootPXE).Plan().Empty()
	r.configureWithServers(acctest.Resource("server_claim", "db", `name = "other"`, bootPXE)).Plan().Plans(dbClaim, "replace").Warns("releases servers", "n2")
}

func TestClaim_UnknownServerNameIsAnErrorOnlyOnceItHoldsAServer(t *testing.T) {
	t.Parallel()
	r, n1 := newSingleServerRig(t)
	config := func(trigger string) *acctest.Workspace {
		choice := acctest.Block(`resource "terraform_data" "choice"`, `input = "n1"`, `triggers_replace = "`+trigger+`"`)
		return r.configureWithServers(choice, r.claim("db", `server_name = terraform_data.choice.output`))
	}
	config("1").Apply().Quiet()

	config("2").Apply().Fails("`server_name` is unknown", "-target")
	wantWrites(t, n1)
	r.wantHolders(map[string]string{"n1": "db"})
}

func TestClaim_TakenNameIsAnErrorThatShowsTheImportBlock(t *testing.T) {
	t.Parallel()
	r, n1 := newSingleServerRig(t)
	n2 := r.Add("n2", bmcsim.Machine{MemoryGiB: 256})
	r.configureClaim(bootPXE).Apply().Quiet()
	r.Sim.ResetRecord()

	other := r.newWorkspace(acctest.Claim("db", bootPXE))
	other.Apply().Fails("db already exists", "import {", `id = "db"`)
	if state := other.State(dbClaim); state != nil {
		t.Errorf("the second workspace has the claim in its state: %v", state)
	}
	r.Plan().Empty()

	r.configureClaim(bootPXE, `server_name = "n2"`, `lifecycle { create_before_destroy = true }`).Apply().Fails("create_before_destroy")
	wantWrites(t, n1)
	wantWrites(t, n2)
	r.wantHolders(map[string]string{"n1": "db"})
}
