package hardwarecsv

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

// duplicates remembers the row in which each name, BMC and system came first.
type duplicates struct {
	names, bmcs map[string]int
	systems     map[system]int
}

type system struct{ bmc, path string }

func newDuplicates() duplicates {
	return duplicates{names: map[string]int{}, bmcs: map[string]int{}, systems: map[system]int{}}
}

func (r duplicates) addName(name string, rowNumber int) error {
	if first := r.names[name]; first != 0 {
		return fmt.Errorf("repeats the hostname of row %d. Rename or remove one", first)
	}
	r.names[name] = rowNumber
	return nil
}

// addBMC lets rows share a BMC only if each names a system of its own.
func (r duplicates) addBMC(address bmc.Address, rowNumber int) error {
	// This leaves out the protocol and its usual port: one host's Redfish and IPMI are one BMC.
	_, host, _ := strings.Cut(address.Endpoint(), "://")
	first := r.bmcs[host]
	if address.SystemPath != "" {
		first = cmp.Or(r.systems[system{host, address.SystemPath}], r.systems[system{host, ""}])
	}
	if first != 0 {
		return fmt.Errorf("repeats the BMC of row %d. Correct one, or, if the BMC has several systems, end each address in /redfish/v1/Systems/ID", first)
	}
	r.bmcs[host], r.systems[system{host, address.SystemPath}] = cmp.Or(r.bmcs[host], rowNumber), rowNumber
	return nil
}
