package hardwarecsv

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fieldrules"
)

const (
	hostname    = "hostname"
	bmcIP       = "bmc_ip"
	bmcUsername = "bmc_username"
	bmcPassword = "bmc_password"
	mac         = "mac"
	ipAddress   = "ip_address"
	netmask     = "netmask"
	gateway     = "gateway"
	nameservers = "nameservers"
	labels      = "labels"
	disk        = "disk"
	vlanID      = "vlan_id"
)

// knownColumns is keyed by name without underscores, so that "Host Name" and "BmcIp" are found.
var knownColumns = func() map[string]string {
	known := map[string]string{}
	for _, name := range []string{hostname, bmcIP, bmcUsername, bmcPassword, mac, ipAddress, netmask, gateway, nameservers, labels, disk, vlanID} {
		known[withoutUnderscores(name)] = name
	}
	return known
}()

func withoutUnderscores(key string) string { return strings.ReplaceAll(key, "_", "") }

// keyOf spells a heading as a key: "Asset Tag" is asset_tag.
func keyOf(heading string) string {
	heading = strings.ToLower(trimCell(heading))
	key := strings.Join(strings.FieldsFunc(heading, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.M, unicode.N) }), "_")
	if known := knownColumns[withoutUnderscores(key)]; known != "" {
		return known
	} else if key == "" {
		return heading
	}
	return key
}

var (
	secretPart = regexp.MustCompile(`passw|passphrase|passcode|pwd|secret|token|credential|(api|access|priv|private)key|kennwort|motdepasse|contraseña`)
	secretWord = regexp.MustCompile(`(pass|pw|key)s?\d*(_|$)|(^|_)(psk|pin|creds|community)(_|$)`)
	notSecret  = regexp.MustCompile(`bypass|(pub|public|authorized)_?keys?`)
)

// isSecret errs towards yes: a column that is dropped is missed at once, and one that is stored cannot be taken back.
func isSecret(key string) bool {
	return secretPart.MatchString(withoutUnderscores(key)) || secretWord.MatchString(notSecret.ReplaceAllString(key, ""))
}

type column struct {
	// key is empty for a column without a heading.
	key           string
	known, secret bool
}

type header struct {
	// columns ends at the last heading, and width counts the empty cells after it too.
	columns   []column
	width     int
	separator string
	hasSecret bool
	spaced    bool
}

func readHeader(rows *rowReader) (header, error) {
	r, err := rows.next()
	if err != nil {
		return header{}, err
	}
	h := header{width: len(r.cells), separator: string(rows.csv.Comma), spaced: r.spaced() && strings.HasPrefix(r.cells[1], " ")}
	columnByKey := map[string]int{}
	for i, heading := range r.cells {
		key := keyOf(heading)
		if key == "" {
			continue
		}
		if i >= maxColumns {
			return header{}, fmt.Errorf("row %d: the header has more than %d columns. Remove some", r.number, maxColumns)
		}
		c := column{key: key, known: knownColumns[withoutUnderscores(key)] != "", secret: isSecret(key)}
		h.columns = append(append(h.columns, make([]column, i-len(h.columns))...), c)
		h.hasSecret = h.hasSecret || c.secret
		switch first, repeated := columnByKey[key]; {
		case repeated:
			return header{}, h.cellError(r, i, fmt.Errorf("has the same name as column %s. Rename or remove one", columnName(first)))
		case len(key) > fieldrules.MaxMetadataKeyBytes:
			return header{}, h.cellError(r, i, fmt.Errorf("is longer than %d bytes. Shorten it", fieldrules.MaxMetadataKeyBytes))
		case strings.Contains(heading, "\n") && strings.Contains(heading, h.separator):
			return header{}, h.cellError(r, i, errSpansRows)
		}
		columnByKey[key] = i
	}
	return h, nil
}

// shouldSkip reports whether a row is empty, commented out, or the header again, as where files were joined.
func (h header) shouldSkip(r row) bool {
	if !slices.ContainsFunc(r.cells, func(cell string) bool { return trimCell(cell) != "" }) {
		return true
	}
	if h.columns[0].key == hostname && !r.quoted[0] && strings.HasPrefix(trimCell(r.cells[0]), "#") {
		return true
	}
	return slices.EqualFunc(h.columns, r.cells[:min(len(r.cells), len(h.columns))], func(c column, cell string) bool { return c.key == keyOf(cell) })
}

// cellError puts the row and column before an error that lacks a subject. Only the names of known columns are safe to show.
func (h header) cellError(r row, index int, err error) error {
	position := columnName(index)
	if index < len(h.columns) && h.columns[index].known {
		position += " (" + h.columns[index].key + ")"
	}
	return fmt.Errorf("row %d, column %s: the cell %w", r.number, position, err)
}
