package settings

import (
	"regexp"
	"slices"
	"strings"
)

// Keys that say which consumer this is, rather than how it behaves.
const (
	groupKey   = "group.id"
	brokersKey = "bootstrap.servers"
)

// namePattern matches what can be a key, and so is safe to repeat in a message.
var namePattern = regexp.MustCompile(`^[%A-Za-z_][\w.\-\[\]%",]{0,255}$`)

func isSecurity(key string) bool {
	return key == "security.protocol" || key == "enable.ssl.certificate.verification" ||
		strings.HasPrefix(key, "ssl.") || strings.HasPrefix(key, "sasl.")
}

func isSecret(name string) bool {
	return mentions(name, "sasl", "ssl", "security", "password", "secret", "jaas", "token")
}

// ofOtherClient recognises the keys of producers, brokers and the helpers of Kafka Streams.
func ofOtherClient(name string) bool {
	return mentions(name, "producer", "admin", "outgoing", "replica", "schema", "restore.consumer", "global.consumer")
}

func mentionsKafka(name string) bool { return mentions(name, "kafka", "consumer", "streams") }

func mentions(name string, words ...string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
}

// squash keeps a name's letters and digits, in lower case.
func squash(name string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case 'a' <= r && r <= 'z', '0' <= r && r <= '9':
			return r
		case 'A' <= r && r <= 'Z':
			return r - 'A' + 'a'
		}
		return -1
	}, name)
}

// nearest returns the known name that name is a slip for, or "": it differs in
// punctuation, by a letter or two, in the order of its words, or by one word at the end.
func nearest(name string, known []string) string {
	squashed := squash(name)
	best, bestDistance := "", 3
	for _, candidate := range known {
		other := squash(candidate)
		distance := bestDistance
		switch {
		case squashed == other+"config", squashed+"ms" == other, squashed == other+"ms", sameWords(name, candidate):
			distance = 1
		case len(squashed) >= 7 && max(len(squashed)-len(other), len(other)-len(squashed)) < bestDistance:
			distance = editDistance(squashed, other)
		}
		if distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

func sameWords(name, candidate string) bool {
	if len(name) != len(candidate) {
		return false
	}
	separator := func(r rune) bool { return r == '.' || r == '-' || r == '_' }
	count := map[string]int{}
	for _, word := range strings.FieldsFunc(strings.ToLower(name), separator) {
		count[word]++
	}
	for _, word := range strings.FieldsFunc(strings.ToLower(candidate), separator) {
		if count[word]--; count[word] < 0 {
			return false
		}
	}
	return true
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
