package settings

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/polltune/polltune/model"
)

const blanks = " \t\f"

var sectionPattern = regexp.MustCompile(`^\[([\w. -]+)\]\s*$`)

// parseProperties follows java.util.Properties, and keeps the line of each key.
// It also knows Spring's "#---" between documents, and the sections of an INI file.
func parseProperties(source, text string, lineOffset int) ([]*layer, error) {
	layers := []*layer{{source: source}}
	lines := strings.Split(text, "\n")
	section := ""
	for i := 0; i < len(lines); i++ {
		number, line := lineOffset+i+1, strings.TrimLeft(lines[i], blanks)
		if separator := strings.TrimRight(lines[i], blanks); separator == "#---" || separator == "!---" {
			layers = append(layers, &layer{source: source})
		}
		if line == "" || line == `\` || line[0] == '#' || line[0] == '!' || line[0] == ';' {
			continue
		}
		if match := sectionPattern.FindStringSubmatch(line); match != nil {
			section = strings.ToLower(strings.TrimSpace(match[1])) + "."
			if section == "default." || section == "consumer." || section == "kafka." {
				section = ""
			}
			continue
		}
		var whole strings.Builder
		for continues(line) {
			whole.WriteString(line[:len(line)-1])
			if line = ""; i+1 < len(lines) {
				i++
				line = strings.TrimLeft(lines[i], blanks)
			}
		}
		whole.WriteString(line)
		name, value := splitProperty(whole.String())
		name, nameOK := unescape(name)
		value, valueOK := unescape(value)
		if !nameOK || !valueOK {
			return nil, fmt.Errorf(`line %d: \u needs four hex digits; write a backslash as \\`, number)
		}
		layers[len(layers)-1].add(section+name, value, number, model.FormatProperties)
	}
	return layers, nil
}

func continues(line string) bool {
	return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1
}

func splitProperty(line string) (name, value string) {
	end := 0
	for end < len(line) && !strings.ContainsRune("=:"+blanks, rune(line[end])) {
		if line[end] == '\\' {
			end++
		}
		end++
	}
	end = min(end, len(line))
	value = strings.TrimLeft(line[end:], blanks)
	if value != "" && (value[0] == '=' || value[0] == ':') {
		value = strings.TrimLeft(value[1:], blanks)
	}
	return line[:end], value
}

func unescape(text string) (string, bool) {
	if !strings.Contains(text, `\`) {
		return text, true
	}
	var out strings.Builder
	for {
		before, after, _ := strings.Cut(text, `\`)
		out.WriteString(before)
		if after == "" {
			return out.String(), true
		}
		if after[0] != 'u' {
			if i := strings.IndexByte("tnrf", after[0]); i >= 0 {
				out.WriteByte("\t\n\r\f"[i])
			} else {
				out.WriteByte(after[0])
			}
			text = after[1:]
			continue
		}
		// A run of escapes is decoded together, since two may make one character.
		var units []uint16
		for text = text[len(before):]; strings.HasPrefix(text, `\u`); text = text[6:] {
			unit, err := strconv.ParseUint(text[2:min(6, len(text))], 16, 16)
			if err != nil || len(text) < 6 {
				return "", false
			}
			units = append(units, uint16(unit))
		}
		out.WriteString(string(utf16.Decode(units)))
	}
}
