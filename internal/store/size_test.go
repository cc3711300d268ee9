package store_test

import (
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

func TestSize_CopyAndImportRefuseAServerWithNoRoomToGrow(t *testing.T) {
	t.Parallel()
	from, to := stock(t, newStore(t)), openPlace(t, teststores.Kubernetes(t))
	large := &store.Server{Name: "large", Declared: store.Declared{Metadata: map[string]string{"notes": strings.Repeat("x", 1000<<10)}}}
	must(t, store.NewDB(from).Servers.Create(t.Context(), large))
	before := allRecords(t, from, to)

	export, _, err := store.NewDB(from).Export(t.Context())
	must(t, err)
	_, err = store.NewDB(to).Import(t.Context(), export)
	fails(t, err, "server large takes 1000 KiB")
	fails(t, move(t, from, to), "server large takes 1000 KiB")
	equal(t, "the stores", allRecords(t, from, to), before)
}
