package redfish_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

// refusingInserts is a BMC with one empty CD slot, which answers every write with this error.
func refusingInserts(status int, message string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method != http.MethodGet:
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(map[string]any{"error": map[string]any{"message": message}})
		case r.URL.Path == "/media":
			_, _ = w.Write([]byte(`{"Members":[{"@odata.id":"/cd"}]}`))
		case r.URL.Path == "/cd":
			_, _ = w.Write([]byte(`{"@odata.id":"/cd","MediaTypes":["CD","USBStick"],"Inserted":false,"Actions":{"#VirtualMedia.InsertMedia":{"target":"/insert"}}}`))
		default:
			_, _ = w.Write([]byte(`{"PowerState":"Off","Boot":{"BootSourceOverrideTarget":"None"},"VirtualMedia":{"@odata.id":"/media"}}`))
		}
	}
}

func TestSetBoot_ReadsARefusedInsertInAnyWording(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		status  int
		message string
		fault   bmc.Fault
	}{
		"not found, as 500": {500, "Unable to locate the file on the share.", bmc.ImageRefused},
		"not found, as 404": {404, "Nothing is at " + signedImage, bmc.ImageRefused},
		"URL escaped":       {400, "Bad value " + url.QueryEscape(signedImage), bmc.ImageRefused},
		"URL in parts":      {400, "User fetcher with s3cr/t was denied t0ken", bmc.ImageRefused},
		"URL cut short":     {400, strings.Repeat("x", 490) + signedImage, bmc.Refused},
		"own error":         {500, "Internal error while handling " + signedImage, bmc.Refused},
		"no reason":         {400, "The request failed.", bmc.Refused},
		"bad parameter":     {400, "The value for the parameter Image is of a different format.", bmc.ImageRefused},
		"no download":       {502, "Cannot download virtual media: got error 500 from the server", bmc.ImageRefused},
		"slot in use":       {400, "The virtual drive is in use.", bmc.Refused},
		"dead action":       {404, "No such action.", bmc.Refused},
		"no licence":        {400, "iLO.2.14.LicenseKeyRequired", bmc.Unsupported},
		"no rights":         {403, "Insufficient privilege.", bmc.LoginRefused},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			target := scripted(t, refusingInserts(test.status, test.message))
			err := setUpBoot(t.Context(), open(target), fromCD)
			wantFault(t, err, test.fault, "insert the boot image")
			wantNoImageSecret(t, err)
		})
	}
}
