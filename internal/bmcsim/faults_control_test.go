package bmcsim_test

import (
	"maps"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

func init() { maps.Copy(symptoms, controlSymptoms) }

func refusesOneReset(status int) func(client) {
	return func(c client) { reset(c, "On", status, bmcsim.Off); reset(c, "On", 204, bmcsim.On) }
}

var controlSymptoms = map[string]func(c client){
	"reset-conflicts":  refusesOneReset(409),
	"resets-not-ready": refusesOneReset(400),
	"resets-busy":      refusesOneReset(500),
}
