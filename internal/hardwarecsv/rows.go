package hardwarecsv

import (
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

type row struct {
	// number is a spreadsheet's: an empty line counts, and a line break inside a cell does not.
	number int
	cells  []string
	quoted []bool
}

// rowReader adds to csv.Reader what it does not tell: row numbers, and which cells were in quotes.
type rowReader struct {
	text string
	csv  *csv.Reader
	// number is that of the row read last.
	number int
}

func newRowReader(text string, separator rune, rowsAbove int) *rowReader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord = separator, -1
	return &rowReader{text: text, csv: reader, number: rowsAbove}
}

func (r *rowReader) rest() string { return r.text[r.csv.InputOffset():] }

func (r *rowReader) next() (row, error) {
	rest := r.rest()
	source := strings.TrimLeft(rest, "\r\n")
	r.number += 1 + strings.Count(rest[:len(rest)-len(source)], "\n")
	cells, err := r.csv.Read()
	switch {
	case errors.Is(err, csv.ErrBareQuote):
		return row{}, fmt.Errorf("row %d, column %s: the cell has a quote that is not its first character. "+
			"Put the whole cell in quotes, with no space before them, and double each quote inside", r.number, columnName(len(cells)))
	case errors.Is(err, csv.ErrQuote):
		return row{}, fmt.Errorf("row %d, column %s: the cell opens a quote that does not close at its end. "+
			"Close it, and double each quote inside", r.number, columnName(len(cells)))
	case err != nil:
		return row{}, err
	}
	quoted := make([]bool, len(cells))
	line, _ := r.csv.FieldPos(0)
	for i := range cells {
		cellLine, column := r.csv.FieldPos(i)
		for ; line < cellLine; line++ {
			_, source, _ = strings.Cut(source, "\n")
		}
		quoted[i] = column <= len(source) && source[column-1] == '"'
	}
	return row{number: r.number, cells: cells, quoted: quoted}, nil
}

// Excel obeys this first line, and neither shows nor counts it.
var separatorLine = regexp.MustCompile(`^(?i)"?sep=([^"\r\n\x00\x{fffd}])"?[,;\t ]*\r?\n`)

// openAtHeader returns a reader whose next row is the header. The separator is the one that makes a header of some row.
func openAtHeader(text string) (*rowReader, error) {
	text = strings.TrimLeft(text, "\ufeff")
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n") // Excel's "CSV (Macintosh)"
	}
	separators := ",;\t|"
	if match := separatorLine.FindStringSubmatch(text); match != nil {
		text, separators = text[len(match[0]):], match[1]+separators
	}
	failure := fmt.Errorf("none of the first %d rows is a header with the columns hostname and bmc_ip. "+
		`Add one, and give the file's text, as in file("hardware.csv"), not its path`, maxTitleRows)
	for _, separator := range separators {
		rows := newRowReader(text, separator, 0)
		rows.csv.LazyQuotes = true // a title is free text
		for {
			rest, above := rows.rest(), rows.number
			r, err := rows.next()
			if err != nil || r.number > maxTitleRows {
				break
			}
			switch hasName, hasBMC := r.hasHeading(hostname), r.hasHeading(bmcIP); {
			case hasName && hasBMC:
				return newRowReader(rest, separator, above), nil
			case hasName && len(r.cells) > 1:
				failure = fmt.Errorf("row %d: the header has no column bmc_ip. Give that name to the column of BMC addresses", r.number)
			case hasBMC && len(r.cells) > 1:
				failure = fmt.Errorf("row %d: the header has no column hostname. Give that name to the column of server names", r.number)
			}
		}
	}
	return nil, failure
}

// spaced reports whether the row was typed with a space after every separator.
func (r row) spaced() bool {
	for i := 1; i < len(r.cells); i++ {
		if !r.quoted[i] && r.cells[i] != "" && r.cells[i][0] != ' ' {
			return false
		}
	}
	return true
}

// dropSpacing takes that one space from each cell.
func (r row) dropSpacing() {
	for i := 1; i < len(r.cells); i++ {
		if !r.quoted[i] {
			r.cells[i] = strings.TrimPrefix(r.cells[i], " ")
		}
	}
}

// hasHeading reports whether a cell of the row is that column's heading.
func (r row) hasHeading(column string) bool {
	return slices.ContainsFunc(r.cells, func(cell string) bool { return keyOf(cell) == column })
}
