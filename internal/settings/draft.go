package settings

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/polltune/polltune/internal/dialect"
	"github.com/polltune/polltune/model"
)

// draft is a consumer whose values are chosen but not yet read.
type draft struct {
	client  model.Client
	basis   string
	guessed bool
	// flexible is set when the keys do not fix the client, so that --client may.
	flexible bool
	values   map[string]value
	// implied holds the framework's defaults where they are not the client's.
	implied       map[model.Key]string
	security      model.Security
	fallbackGroup string
	scope         string
	anyGroup      bool
	// shared is set when other consumers may take their settings from the same keys.
	shared bool
	// commitsApart is set when commits do not follow polls one for one.
	commitsApart bool
	// effective marks a log of what is in effect, and overlay a file of bare keys.
	// Both may describe a consumer that another file describes too.
	effective, overlay bool

	// prefix, variablePrefix and custom are those of the place for new settings.
	prefix, variablePrefix string
	custom                 bool
	// anchor is an entry of the source for new settings, when the values do not show it.
	anchor        *entry
	fallbackPlace model.Place
	// unplaced is set when the files are not ones that the client reads.
	unplaced bool
	notes    []string
}

func (d *draft) clone() *draft {
	c := *d
	c.values, c.notes = maps.Clone(d.values), slices.Clone(d.notes)
	return &c
}

func (d *draft) tuned() bool { return slices.ContainsFunc(sortedKeys(d.values), isTuning) }

// setPrefix replaces the name of the consumer's own bucket with the prefix that it stands for.
func (d *draft) setPrefix(prefix string) {
	for key, v := range d.values {
		v.prefix = strings.Replace(v.prefix, d.prefix, prefix, 1)
		d.values[key] = v
	}
	d.prefix = prefix
}

func (d *draft) takeSecretsLiterally() {
	for key, v := range d.values {
		v.literal = true
		d.values[key] = v
	}
}

func (d *draft) placeOf(e *entry, prefix string) model.Place {
	place := model.Place{Source: e.layer.source, Format: e.format, Rank: e.layer.rank, Within: e.layer.within, Prefix: prefix, Custom: d.custom}
	if e.variable {
		place.VariablePrefix = d.variablePrefix
		if !isEnv(place.Format) {
			place.Format = model.FormatEnv
		}
	}
	return place
}

// place picks the source for new settings: the last one that tunes the consumer or names its group.
func (d *draft) place() model.Place {
	if d.unplaced || d.fallbackPlace.Format != "" {
		return d.fallbackPlace
	}
	best, bestScore := d.anchor, 0
	for _, key := range sortedKeys(d.values) {
		v := d.values[key]
		if v.format == "" || v.format == model.FormatListener || d.anchor != nil && v.movable {
			continue
		}
		score := v.layer.rank
		if isTuning(key) || key == groupKey {
			score += 1 << 24
		}
		if !v.variable && d.scope != "" { // a variable cannot spell every binding's name
			score += 1 << 25
		}
		if score > bestScore {
			best, bestScore = v.entry, score
		}
	}
	if best == nil {
		return model.Place{}
	}
	return d.placeOf(best, d.prefix)
}

// finish reads a draft's values. A value that the client would refuse is unknown, and a problem.
func (s *store) finish(d *draft) (consumer model.Consumer, problems []error) {
	consumer = model.Consumer{
		Group: d.fallbackGroup, Client: d.client, ClientBasis: d.basis, ClientGuessed: d.guessed,
		Settings: dialect.Defaults(d.client), Described: true, AnyGroup: d.anyGroup,
		Scope: d.scope, Place: d.place(), Security: model.Security{}, Notes: slices.Clone(d.notes),
	}
	maps.Copy(consumer.Security, d.security)
	for key, text := range d.implied {
		consumer.Settings[key] = model.Setting{Text: text, Basis: model.Default}
	}
	for _, key := range sortedKeys(d.values) {
		if err := s.read(&consumer, d, key); err != nil {
			v := d.values[key]
			problems = append(problems, fmt.Errorf("%s: %s %w", v.origin(), v.name, err))
		}
	}
	consumer.CommitsEveryPoll = commitsEveryPoll(d.client, consumer.Settings) && !d.commitsApart
	return consumer, problems
}

func (s *store) read(consumer *model.Consumer, d *draft, key string) error {
	v := d.values[key]
	r := s.resolve(v.entry)
	note := func(text string) { consumer.Notes = append(consumer.Notes, v.origin()+": "+v.name+" "+text) }
	if isSecurity(key) {
		switch {
		case v.literal && !strings.Contains(v.value, "${env:") && !v.elsewhere:
			consumer.Security[key] = strings.TrimSpace(v.value)
		case r.missing != "":
			note("is unknown: it holds a placeholder with no value")
		default:
			consumer.Security[key] = strings.TrimSpace(r.text)
		}
		return nil
	}
	text := strings.TrimSpace(r.text)
	err := checkText(text)
	if r.missing != "" {
		note("is unknown: it depends on " + r.missing)
	}
	if r.missing != "" || err != nil {
		text = ""
	}
	switch _, has := consumer.Settings[v.field.Key]; {
	case key == groupKey:
		consumer.Group = text
		if r.assumed != "" && text != "" {
			note("is assumed: " + r.assumed + " is not set")
		}
		if len(text) > 1 && strings.ContainsAny(text[:1], `"'`) || strings.Contains(text, " #") {
			note("keeps its quotes or comment, which the client takes as part of the name")
		}
	case key == brokersKey:
		consumer.Brokers = brokers(text)
	case v.field.Key == "":
	case !has:
		note(fmt.Sprintf("is ignored: %s has no such setting", d.client))
	case text == "" && r.missing == "" && err == nil && (v.field.Unit == dialect.Text || v.prefix == dialect.SpringPrefix || d.custom || d.scope != ""):
		// An empty value leaves the default.
	default:
		setting := model.Setting{Basis: model.Unknown}
		if r.missing == "" && err == nil {
			setting, err = readSetting(v, text, r)
		}
		setting.Origin = describe(v, r)
		if at := cmp.Or(v.replaces, &v); !at.movable && at.format != "" && !d.unplaced {
			place := d.placeOf(at.entry, at.prefix)
			place.Name = at.spelling
			setting.Place = &place
		}
		setSetting(consumer, v.field.Key, setting)
	}
	return err
}

// checkText refuses what would be misread, or would show a secret.
func checkText(text string) error {
	switch {
	case !utf8.ValidString(text):
		return errors.New(`is not UTF-8: save the file as UTF-8, or use \u escapes`)
	case strings.Contains(text, "=") && isSecret(text):
		return errors.New("runs on into a security setting: check the end of its line")
	}
	return nil
}

func readSetting(v value, text string, r resolved) (model.Setting, error) {
	setting, err := v.field.Read(text)
	switch {
	case err != nil && v.format == model.FormatProperties && (strings.Contains(text, " #") || strings.Contains(text, " ;")):
		return model.Setting{Basis: model.Unknown}, fmt.Errorf("%w: in this format a comment needs a line of its own", err)
	case err != nil:
		return model.Setting{Basis: model.Unknown}, err
	case r.assumed != "":
		setting.Basis = model.Assumed
	}
	return setting, nil
}

// setSetting stores a value. kafka-go has one name for both of Java's size limits.
func setSetting(consumer *model.Consumer, key model.Key, setting model.Setting) {
	consumer.Settings[key] = setting
	if consumer.Client == model.KafkaGo && (key == model.FetchMaxBytes || key == model.MaxPartitionFetchBytes) {
		consumer.Settings[model.FetchMaxBytes], consumer.Settings[model.MaxPartitionFetchBytes] = setting, setting
	}
}

func describe(v value, r resolved) string {
	origin := v.origin()
	if v.line == 0 && v.variable {
		origin = v.name + " in " + origin
	}
	switch {
	case r.missing != "":
		return origin + ", which depends on " + r.missing
	case r.assumed != "":
		return origin + ", as " + r.assumed + " is not set"
	case r.via != nil:
		return origin + ", from " + r.via.name + " in " + r.via.origin()
	}
	return origin
}

// brokers splits a list of addresses, dropping schemes and any user name and password.
func brokers(list string) []string {
	var addresses []string
	for _, address := range splitList(list[strings.LastIndex(list, "@")+1:]) {
		_, bare, _ := strings.Cut(address, "://")
		addresses = append(addresses, strings.Trim(cmp.Or(bare, address), `"'`))
	}
	return addresses
}
