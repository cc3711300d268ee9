package hardwarecsv

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fieldrules"
)

// DefaultCredentials is the provider's set for the rows that have no login.
const DefaultCredentials = "default"

var errSpansRows = errors.New("runs on into the next row. Look for a stray quote in it")

// server reads a row, and returns every problem in it.
func (h header) server(r row, seen duplicates) (Server, []error) {
	if err := h.checkShape(r); err != nil {
		return Server{}, []error{err}
	}
	if h.spaced && r.spaced() {
		r.dropSpacing()
	}
	s := Server{Credentials: DefaultCredentials, Labels: map[string]string{}, Metadata: map[string]string{}}
	var problems []error
	for i, c := range h.columns {
		var err error
		switch cell := trimCell(r.cells[i]); {
		case c.key == bmcPassword:
			s.Password, err = r.cells[i], checkPassword(r, i)
		case c.secret:
		case cell != "":
			err = s.set(c, cell, r.number, seen)
		case c.key == hostname || c.key == bmcIP:
			err = errors.New("is empty. Every server needs a hostname and a bmc_ip")
		}
		if err != nil {
			problems = append(problems, h.cellError(r, i, err))
		}
	}
	s.Host = cmp.Or(s.IPAddress, s.Name)
	if s.Username != "" || s.Password != "" {
		s.Credentials = s.Name
		if s.Name == DefaultCredentials {
			problems = append(problems, h.cellError(r, slices.IndexFunc(h.columns, func(c column) bool { return c.key == hostname }),
				errors.New("has the name of the shared credentials, so other BMCs would be sent this row's login. Rename the server")))
		}
	}
	return s, problems
}

// checkShape refuses a row whose cells may have shifted, since a password could then pass for metadata.
func (h header) checkShape(r row) error {
	for i, cell := range r.cells {
		if h.hasSecret && strings.Contains(cell, "\n") && strings.Count(cell, h.separator) >= len(h.columns)-1 {
			return h.cellError(r, i, errSpansRows)
		}
	}
	switch {
	case len(r.cells) < len(h.columns):
		return fmt.Errorf("row %d: it ends at column %s and the header at column %s, so it is unclear which cells are missing. Add a %q for each empty cell",
			r.number, columnName(len(r.cells)-1), columnName(len(h.columns)-1), h.separator)
	case len(r.cells) > h.width:
		return fmt.Errorf("row %d: it ends at column %s and the header at column %s. Remove the extra cells, or put quotes around a cell that holds a %q",
			r.number, columnName(len(r.cells)-1), columnName(h.width-1), h.separator)
	case r.hasHeading(hostname) && r.hasHeading(bmcIP):
		return fmt.Errorf("row %d: it is a second header, with other columns. Keep one table in a file", r.number)
	}
	for i, cell := range r.cells {
		if (i >= len(h.columns) || h.columns[i].key == "") && trimCell(cell) != "" {
			return h.cellError(r, i, errors.New("is in a column without a name. Name the column in the header, or empty it"))
		}
	}
	return nil
}

// checkPassword leaves a password as it is, but will not guess whether its spaces only line up the columns: wrong logins lock accounts.
func checkPassword(r row, index int) error {
	password := r.cells[index]
	if strings.ContainsAny(password, "\r\n") {
		return errors.New("holds a line break. Remove it")
	}
	if r.quoted[index] || trimCell(password) == password {
		return nil
	}
	var padded, bare int
	for i, cell := range r.cells {
		if i != index && trimCell(cell) != cell {
			padded++
		} else if i != index && cell != "" {
			bare++
		}
	}
	if padded >= bare {
		return errors.New("has spaces around it like the others in its row, so it is unclear whether they are part of the password. " +
			"Remove them, or put the password in quotes")
	}
	return nil
}

// set takes a cell that is neither empty nor secret.
func (s *Server) set(c column, cell string, rowNumber int, seen duplicates) (err error) {
	if strings.ContainsFunc(cell, func(r rune) bool { return unicode.IsControl(r) && (c.known || r != '\n' && r != '\t') }) {
		return errors.New("holds a line break or another control character. Remove it")
	}
	switch c.key {
	case hostname:
		s.Name = strings.ToLower(cell)
		return cmp.Or(fieldrules.Name(s.Name), seen.addName(s.Name, rowNumber))
	case bmcIP:
		address, err := parseBMC(cell)
		if err != nil {
			return err
		}
		s.Address = address.String()
		return seen.addBMC(address, rowNumber)
	case bmcUsername:
		s.Username = cell
		return nil
	case labels:
		s.Labels, err = parseLabels(cell)
		return err
	case mac:
		cell, err = parseMAC(cell)
		s.MAC = cell
	case nameservers:
		s.Nameservers, err = parseNameservers(cell)
		cell = strings.Join(s.Nameservers, listSeparator)
	case ipAddress:
		s.IPAddress, err = cell, checkIP(cell)
	case gateway:
		s.Gateway, err = cell, checkIP(cell)
	case netmask:
		s.Netmask, err = cell, checkNetmask(cell)
	case vlanID:
		s.VLANID, err = cell, checkVLAN(cell)
	case disk:
		s.Disk = cell
	}
	if err == nil && len(cell) > fieldrules.MaxMetadataBytes {
		return fmt.Errorf("is longer than the %d bytes that a metadata value may have. Shorten it", fieldrules.MaxMetadataBytes)
	}
	if cell != "" {
		s.Metadata[c.key] = cell
	}
	return err
}
