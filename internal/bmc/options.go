package bmc

import (
	"errors"
	"regexp"
	"slices"
)

var bootTargetName = regexp.MustCompile(`^[A-Z][A-Za-z0-9]{0,63}$`)

// CheckCDBootTarget returns why a text cannot be the Redfish boot target of a virtual CD, if it cannot.
func CheckCDBootTarget(target string) error {
	if !bootTargetName.MatchString(target) || slices.Contains([]string{"None", "Hdd", "Pxe", "UefiHttp", "BiosSetup"}, target) {
		return errors.New("it must be the Redfish boot target that starts virtual media, spelled as the BMC lists it, such as Cd or UsbCd")
	}
	return nil
}
