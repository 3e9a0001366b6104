// Package report writes the advisor's report for a terminal, and reads saved ones.
package report

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/polltune/polltune/model"
)

const width = 100

// page builds text in which nothing from Kafka or a user can act on the terminal.
type page struct{ strings.Builder }

func (p *page) line(text string) {
	p.WriteString(strings.TrimRight(model.Printable(text), " ") + "\n")
}

// paragraph wraps text, with lead before its first line and as much space before the others.
func (p *page) paragraph(lead, text string) {
	line, empty := lead, true
	for word := range strings.FieldsSeq(model.Printable(text)) {
		if !empty && utf8.RuneCountInString(line)+1+utf8.RuneCountInString(word) > width {
			p.line(line)
			line, empty = strings.Repeat(" ", utf8.RuneCountInString(lead)), true
		}
		if !empty {
			line += " "
		}
		line, empty = line+word, false
	}
	p.line(line)
}

// block writes lines to be pasted, so it neither indents nor wraps them.
func (p *page) block(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		p.line(line)
	}
}

func (p *page) table(indent string, rows [][]string) {
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = model.Printable(cell)
		}
		fmt.Fprintln(columns, indent+strings.Join(cells, "\t"))
	}
	columns.Flush()
	p.block(strings.TrimSuffix(aligned.String(), "\n"))
}
