package hardwarecsv

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fieldrules"
)

const listSeparator = "|"

func splitList(cell string) (list []string) {
	for item := range strings.SplitSeq(cell, listSeparator) {
		if item = trimCell(item); item != "" {
			list = append(list, item)
		}
	}
	return list
}

func parseBMC(cell string) (bmc.Address, error) {
	if ip, err := netip.ParseAddr(cell); err == nil && ip.Is6() {
		cell = "[" + cell + "]"
	}
	address, err := bmc.ParseAddress(cell)
	if err != nil {
		return address, fmt.Errorf("is not a BMC address: %w", err)
	}
	return address, nil
}

func parseLabels(cell string) (map[string]string, error) {
	parsed := map[string]string{}
	for i, item := range splitList(cell) {
		key, value, isPair := strings.Cut(item, "=")
		key, value = trimCell(key), trimCell(value)
		if !isPair || strings.Contains(value, "=") {
			return nil, fmt.Errorf("has an item, number %d, that is not one key=value. Write labels as rack=r1|role=worker", i+1)
		}
		if err := fieldrules.LabelKey(key); err != nil {
			return nil, fmt.Errorf("has a label, number %d, whose left side %w", i+1, err)
		}
		if err := fieldrules.LabelValue(value); err != nil {
			return nil, fmt.Errorf("has a label, number %d, whose right side %w", i+1, err)
		}
		if earlier, repeated := parsed[key]; repeated && earlier != value {
			return nil, fmt.Errorf("has a label, number %d, that gives an earlier key another value. Keep one", i+1)
		}
		if parsed[key] = value; len(parsed) > fieldrules.MaxEntries {
			return nil, fmt.Errorf("has more than %d labels. Remove some", fieldrules.MaxEntries)
		}
	}
	return parsed, nil
}

func parseMAC(cell string) (string, error) {
	address, err := net.ParseMAC(cell)
	if err != nil || len(address) != 6 {
		return "", errors.New("is not a MAC address. Write six pairs of hexadecimal digits, as in 02:00:5e:10:00:01")
	}
	return address.String(), nil
}

func parseNameservers(cell string) ([]string, error) {
	list := splitList(cell)
	for i, item := range list {
		if checkIP(item) != nil {
			return nil, fmt.Errorf("has an item, number %d, that is not an IP address. Write name servers as 192.0.2.53|192.0.2.54", i+1)
		}
	}
	return list, nil
}

func checkIP(cell string) error {
	if _, err := netip.ParseAddr(cell); err != nil {
		return errors.New("is not an IP address. Write it as in 192.0.2.10 or 2001:db8::10, with no prefix length or leading zeros")
	}
	return nil
}

func checkNetmask(cell string) error {
	if length, err := strconv.ParseUint(strings.TrimPrefix(cell, "/"), 10, 8); err == nil && length <= 128 {
		return nil
	}
	mask, _ := netip.ParseAddr(cell)
	if _, bits := net.IPMask(mask.AsSlice()).Size(); bits == 0 {
		return errors.New("is not a netmask. Write it as in 255.255.255.0, or as a prefix length")
	}
	return nil
}

func checkVLAN(cell string) error {
	if id, err := strconv.ParseUint(cell, 10, 16); err != nil || id > 4094 {
		return errors.New("is not a VLAN ID. Write a whole number up to 4094, or leave it empty")
	}
	return nil
}
