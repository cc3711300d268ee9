package bmcsim

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// The agent's protocol is written out again here, so that a change to the product's side of it fails a test.

const (
	slotMarker  = "baremetal-agent-settings "
	slotBytes   = 4096
	sectorBytes = 2048
)

var errWithdrawn = errors.New("the job is withdrawn")

type agentSettings struct {
	URL     string        `json:"url"`
	Pin     string        `json:"certificate_sha256"`
	Network *AgentNetwork `json:"network"`
}

// AgentNetwork is the static address in an agent's settings.
type AgentNetwork struct {
	MAC         string   `json:"mac"`
	Address     string   `json:"address"`
	Gateway     string   `json:"gateway"`
	VLAN        int      `json:"vlan"`
	Nameservers []string `json:"nameservers"`
}

type agentReport struct {
	Version int    `json:"version"`
	BootID  string `json:"boot_id"`
	Machine struct {
		UUID    string   `json:"uuid,omitempty"`
		Serials []string `json:"serials,omitempty"`
	} `json:"machine"`
	Disks      []blockDevice `json:"disks"`
	Step       string        `json:"step"`
	DoneBytes  int64         `json:"done_bytes,omitempty"`
	TotalBytes int64         `json:"total_bytes,omitempty"`
	Error      string        `json:"error,omitempty"`
	Warnings   []string      `json:"warnings,omitempty"`
	Wiped      []wipeOutcome `json:"wiped,omitempty"`
}

type blockDevice struct {
	Path        string   `json:"path"`
	Links       []string `json:"links,omitempty"`
	Serial      string   `json:"serial,omitempty"`
	WWN         string   `json:"wwn,omitempty"`
	Model       string   `json:"model,omitempty"`
	Bytes       int64    `json:"bytes"`
	SectorBytes int64    `json:"sector_bytes"`
	Media       string   `json:"media"`

	drives  []*drive
	serials []string // Of the drives.
}

type wipeOutcome struct {
	Path   string `json:"path"`
	Method string `json:"method,omitempty"`
	Error  string `json:"error,omitempty"`
}

type agentReply struct {
	Version int         `json:"version"`
	Refusal string      `json:"refusal"`
	Install *installJob `json:"install"`
	Wipe    *wipeJob    `json:"wipe"`
	Commit  bool        `json:"commit"`
}

type installJob struct {
	Disk        string `json:"disk"`
	ImageURL    string `json:"image_url"`
	ImageBytes  int64  `json:"image_bytes"`
	StreamBytes int64  `json:"stream_bytes"`
	Seed        []byte `json:"seed"`
}

type wipeJob struct {
	Quick bool `json:"quick"`
}

// settingsSlot is the agent's settings file, or the start of a sector that may turn out to be it.
type settingsSlot []byte

// scan takes the next bytes of an image, which begin at offset.
func (s *settingsSlot) scan(offset int64, p []byte) {
	for len(p) > 0 && !s.found() {
		n := int(-offset & (sectorBytes - 1))
		if len(*s) > 0 || n == 0 {
			if n = slotBytes - len(*s); len(*s) < len(slotMarker) {
				n = len(slotMarker) - len(*s)
			}
			*s = append(*s, p[:min(n, len(p))]...)
		}
		if len(*s) == len(slotMarker) && string(*s) != slotMarker {
			*s = (*s)[:0]
		}
		offset, p = offset+int64(n), p[min(n, len(p)):]
	}
}

func (s *settingsSlot) found() bool { return len(*s) == slotBytes }

// parse returns the version of the agent on the image, and its settings.
func (s *settingsSlot) parse() (version int, settings agentSettings, err error) {
	line, rest, _ := strings.Cut(string((*s)[len(slotMarker):]), "\n")
	if version, err = strconv.Atoi(line); err != nil {
		return 0, settings, errors.New("the settings have no version")
	}
	if strings.TrimSpace(rest) == "" {
		return version, settings, errors.New("there are no settings")
	}
	if err := json.Unmarshal([]byte(rest), &settings); err != nil {
		return version, settings, fmt.Errorf("the settings are not JSON: %w", err)
	}
	return version, settings, checkAgentURL(settings.URL)
}

func checkAgentURL(rawURL string) error {
	if !fetchable(rawURL) || !strings.HasPrefix(rawURL, "https://") {
		return errors.New("the URL is not HTTPS on loopback")
	}
	return nil
}

// newPinnedFetcher accepts one certificate. The faults of virtual media are not those of the host's network.
func newPinnedFetcher(pin string) fetcher {
	client := newFetcher(Faults{})
	client.Transport.(*http.Transport).TLSClientConfig.VerifyConnection = func(state tls.ConnectionState) error {
		if sum := sha256.Sum256(state.PeerCertificates[0].Raw); !strings.EqualFold(hex.EncodeToString(sum[:]), pin) {
			return errors.New("the server's certificate is not the pinned one")
		}
		return nil
	}
	return client
}

func (f fetcher) postReport(ctx context.Context, rawURL string, report agentReport) (answer agentReply, err error) {
	body, err := json.Marshal(report)
	if err != nil {
		return answer, err
	}
	response, err := f.send(ctx, http.MethodPost, rawURL, http.Header{"Content-Type": {"application/json"}}, bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		err = json.NewDecoder(response.Body).Decode(&answer)
		return answer, err
	case http.StatusNotFound:
		return answer, errWithdrawn
	}
	return answer, fmt.Errorf("the server answered POST with %d", response.StatusCode)
}
