package group

import (
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Pattern is a regular expression that matches anywhere in a name. An empty
// one, as an unset template value gives, counts as not given.
type Pattern struct{ expression *regexp.Regexp }

// UnmarshalText compiles the pattern.
func (p *Pattern) UnmarshalText(text []byte) (err error) {
	if len(text) == 0 {
		return nil
	}
	p.expression, err = regexp.Compile(string(text))
	if err != nil && (strings.Contains(string(text), "(?!") || strings.Contains(string(text), "(?<!")) {
		return fmt.Errorf("%q looks ahead or behind, which Go's regular expressions cannot: name what to leave out with --group-exclude or --topic-exclude", text)
	}
	return err
}

// Filter passes the names that match an Include, or all if there is none, and match no Exclude.
type Filter struct{ Include, Exclude []Pattern }

func (p Pattern) given() bool { return p.expression != nil }

// Narrows reports whether the filter has any pattern.
func (f Filter) Narrows() bool {
	return slices.ContainsFunc(f.Include, Pattern.given) || slices.ContainsFunc(f.Exclude, Pattern.given)
}

func (f Filter) passes(name string) bool {
	matches := func(p Pattern) bool { return p.given() && p.expression.MatchString(name) }
	return (!slices.ContainsFunc(f.Include, Pattern.given) || slices.ContainsFunc(f.Include, matches)) && !slices.ContainsFunc(f.Exclude, matches)
}

// Shard is one of Count shares of the groups. The zero value holds them all.
type Shard struct{ Index, Count uint32 }

// UnmarshalText reads I/N. Shard N is shard 0, so numbering from 0 or from 1 covers every group once.
func (s *Shard) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		return nil
	}
	before, after, _ := strings.Cut(string(text), "/")
	index, indexErr := strconv.ParseUint(before, 10, 32)
	count, countErr := strconv.ParseUint(after, 10, 32)
	if errors.Join(indexErr, countErr) != nil || count == 0 || index > count {
		return fmt.Errorf("%q is not a shard: write I/N, such as 0/3, 1/3 and 2/3 for three instances", text)
	}
	*s = Shard{Index: uint32(index % count), Count: uint32(count)}
	return nil
}

func (s Shard) holds(group string) bool {
	return s.Count <= 1 || crc32.ChecksumIEEE([]byte(group))%s.Count == s.Index
}
