package model

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// invalidByteMark opens the escape of a byte that is not UTF-8.
const invalidByteMark = string(utf8.RuneError)

// Label makes a name from Kafka valid UTF-8 and keeps different names
// different. An invalid byte becomes U+FFFD and two hex digits; so do the
// three bytes of a real U+FFFD. Every other name is unchanged.
func Label(name string) string {
	if !strings.ContainsRune(name, utf8.RuneError) {
		return name
	}
	var label strings.Builder
	for len(name) > 0 {
		r, size := utf8.DecodeRuneInString(name)
		if r == utf8.RuneError {
			for _, b := range []byte(name[:size]) {
				fmt.Fprintf(&label, "%s%02x", invalidByteMark, b)
			}
		} else {
			label.WriteRune(r)
		}
		name = name[size:]
	}
	return label.String()
}

// Printable escapes what a terminal would act on, line breaks included.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range strings.ToValidUTF8(text, invalidByteMark) {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		}
	}
	return out.String()
}
