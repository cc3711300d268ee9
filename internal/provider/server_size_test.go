package provider_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

// metadataOfKiB uses a character that takes six bytes in JSON.
func metadataOfKiB(kib int) []string {
	return []string{fmt.Sprintf(`metadata = { for i in range(%d) : i => "%s" }`, kib/12, strings.Repeat("<", 2048))}
}

func TestServer_ThatLeavesNoRoomInAConfigMapIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	r.On(teststores.Kubernetes(t))
	r.Add("large", bmcsim.Machine{})
	r.Add("full", bmcsim.Machine{})
	r.declared["large"], r.declared["full"] = metadataOfKiB(880), metadataOfKiB(1020)
	r.configureWithServers().Apply().WantError("", "full takes", "metadata")
	if r.Record("full") != nil {
		t.Fatal("the server was registered")
	}

	r.declared["large"], r.declared["full"] = metadataOfKiB(1020), nil
	r.configureWithServers().Apply().WantError("", "large takes", "metadata")
	if got := len(r.Record("large").Declared.Metadata); got != 880/12 {
		t.Errorf("the record has %d entries of metadata", got)
	}
}
