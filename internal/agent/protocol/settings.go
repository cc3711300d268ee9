package protocol

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// The ISO has a file of SlotBytes for the settings. It starts with SlotMarker and the agent's Version on a line, and is padded with spaces.
const (
	SlotFile   = "settings"
	SlotMarker = "baremetal-agent-settings "
	SlotBytes  = 4096
	// VolumeLabel is the ISO's.
	VolumeLabel = "BAREMETAL_AGENT"

	isoSectorBytes = 2048
)

// Settings tell one start of the agent how to reach the provider.
type Settings struct {
	// URL takes the reports. Its path is the token.
	URL string `json:"url"`
	// CertificateSHA256 is the hex digest of the only certificate that the agent accepts.
	CertificateSHA256 string `json:"certificate_sha256"`
	// Network is nil for DHCP.
	Network *Network `json:"network,omitempty"`
}

// Network is a static address.
type Network struct {
	MAC string `json:"mac"`
	// Address has a prefix length, as in 192.0.2.10/24.
	Address     string   `json:"address"`
	Gateway     string   `json:"gateway,omitempty"`
	VLAN        int      `json:"vlan,omitempty"`
	Nameservers []string `json:"nameservers,omitempty"`
}

// ErrNoSettings is for an ISO that no provider has served.
var ErrNoSettings = errors.New("the ISO has no settings, so it was not served by a provider")

func slotHeader() []byte { return fmt.Appendf(nil, "%s%d\n", SlotMarker, Version) }

// EmptySlot returns the file that a new ISO has.
func EmptySlot() []byte { return pad(slotHeader()) }

func pad(text []byte) []byte { return append(text, bytes.Repeat([]byte(" "), SlotBytes-len(text))...) }

// Slot returns the file with these settings.
func (s Settings) Slot() ([]byte, error) {
	text, err := json.Marshal(s)
	if text = append(slotHeader(), text...); err == nil && len(text) > SlotBytes {
		err = fmt.Errorf("the agent's settings have %d bytes, and its ISO has room for %d. List fewer name servers", len(text), SlotBytes)
	}
	if err != nil {
		return nil, err
	}
	return pad(text), nil
}

// ParseSlot reads the file.
func ParseSlot(slot []byte) (settings Settings, err error) {
	text, ok := bytes.CutPrefix(slot, slotHeader())
	if !ok {
		return settings, fmt.Errorf("the ISO's settings are not for version %d of the protocol", Version)
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return settings, ErrNoSettings
	}
	return settings, json.Unmarshal(text, &settings)
}

// FindSlot returns where in an ISO the file is. It fails for what is not an agent's ISO of this Version.
func FindSlot(iso io.Reader) (offset int64, err error) {
	sector := make([]byte, isoSectorBytes)
	for ; ; offset += isoSectorBytes {
		if _, err := io.ReadFull(iso, sector); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return 0, errors.New("it is not the agent's ISO")
		} else if err != nil {
			return 0, err
		}
		var version int
		if !bytes.HasPrefix(sector, []byte(SlotMarker)) {
			continue
		}
		if _, err := fmt.Sscanf(string(sector), SlotMarker+"%d\n", &version); err == nil {
			return offset, CheckVersion(version)
		}
	}
}

// CheckVersion fails unless an agent's version is this one.
func CheckVersion(agent int) error {
	if agent != Version {
		return fmt.Errorf("its agent speaks version %d of the protocol, and this provider version %d", agent, Version)
	}
	return nil
}
