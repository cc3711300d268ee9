// Package hardwarecsv reads the hardware.csv of EKS Anywhere and Tinkerbell.
//
// No error quotes the file: once cells have shifted, any of them may be a password, the header's too.
package hardwarecsv

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

const (
	maxBytes     = 8 << 20
	maxServers   = 10_000
	maxColumns   = 200
	maxTitleRows = 100
	maxProblems  = 10
	// Every server repeats the columns' names, so metadata can outgrow the file.
	maxTotalMetadataBytes = 2 * maxBytes
)

// Server is one row. What the row leaves out is empty.
type Server struct {
	Name string
	// Address is the BMC's, in the spelling that all equivalent ones share.
	Address string
	// Credentials names the provider's set for this BMC: Name if the row has a login, else the default set.
	Credentials        string
	Username, Password string
	// Host is IPAddress, or else Name.
	Host             string
	Labels, Metadata map[string]string

	MAC, IPAddress, Netmask, Gateway, Disk, VLANID string
	Nameservers                                    []string
}

// Parse returns the servers in the file's order, or its first problems, one a line.
func Parse(text string) ([]Server, error) {
	if len(text) > maxBytes {
		return nil, fmt.Errorf("the text is larger than %d MiB. Split it into several files", maxBytes>>20)
	}
	rows, err := openAtHeader(text)
	if err != nil {
		return nil, err
	}
	header, err := readHeader(rows)
	if err != nil {
		return nil, err
	}
	var (
		servers       []Server
		problems      []error
		metadataBytes int
		seen          = newDuplicates()
	)
	for len(problems) < maxProblems {
		r, err := rows.next()
		if errors.Is(err, io.EOF) {
			return finish(servers, problems)
		} else if err != nil {
			return finish(nil, append(problems, err))
		}
		if header.shouldSkip(r) {
			continue
		}
		server, found := header.server(r, seen)
		servers, problems = append(servers, server), append(problems, found...)
		for key, value := range server.Metadata {
			metadataBytes += len(key) + len(value)
		}
		if len(servers) > maxServers || metadataBytes > maxTotalMetadataBytes {
			return nil, fmt.Errorf("row %d: a file may have %d servers and %d MiB of metadata. Split it into several files",
				r.number, maxServers, maxTotalMetadataBytes>>20)
		}
	}
	return finish(nil, append(problems[:maxProblems], errors.New("the rest was not read")))
}

func finish(servers []Server, problems []error) ([]Server, error) {
	if len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	return servers, nil
}

// trimCell drops the spaces and invisible marks that come along when a cell is pasted.
func trimCell(cell string) string {
	return strings.Trim(cell, " \t\r\n\u00a0\u200b\u202f\u3000\ufeff")
}

// columnName names a column as a spreadsheet does: A for 0, AA for 26.
func columnName(index int) string {
	if index < 26 {
		return string("ABCDEFGHIJKLMNOPQRSTUVWXYZ"[index])
	}
	return columnName(index/26-1) + columnName(index%26)
}
