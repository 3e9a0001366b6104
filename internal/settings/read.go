package settings

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFile  = 1 << 20
	maxLog   = 32 << 20
	maxValue = 256 << 10 // room for a bundle of certificates
	maxText  = 16 << 10  // of a value that is not a security setting
	zipMagic = "PK\x03\x04"
)

var (
	errTooLarge = fmt.Errorf("too large: the limit is %d MiB for a settings file and %d MiB for a log", maxFile>>20, maxLog>>20)

	jsonStart  = regexp.MustCompile(`\A\s*(\{\s*["}]|\[\s*\{)`)
	quotedKey  = regexp.MustCompile(`(?m)^[^#!=\n]*(=\s*[\w.&(]*[{\[])?[\s{\[]*["'][a-z]+(\.[a-z]+)+(["']\s*:|=)`)
	kcatFlag   = regexp.MustCompile(`(?m)^([^#!=\n]*\s)?-X\s*["']?[a-z.]+=`)
	yamlBlock  = regexp.MustCompile(`(?m)^["']?[\w.%-]+["']?:[ \t]*(#.*)?\n(\s*(#.*)?\n)*([ \t]+\S|- )|^[ \t]*- name:`)
	envLine    = regexp.MustCompile(`(?m)^[ \t]*((export|ENV|set|-|-e|--env)[ \t]+)?["']?[A-Z][A-Z0-9]*_[A-Z0-9_-]+[ \t]*[=:]|^[^#!=\n]*\s(-e|--env)[ =]["']?[A-Z_]+=`)
	dottedLine = regexp.MustCompile(`(?m)^[ \t]*[a-z%][\w-]*\.[\w.\[\]-]+[ \t]*[=:]`)
)

// readFile reads a file that the user named. It may be a pipe, or a jar of any size.
func (r *reader) readFile(name string, stdin io.Reader) ([]*layer, error) {
	if name == "-" {
		if stdin == nil {
			return nil, errors.New("standard input is not available")
		}
		return readText("standard input", stdin)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, fileError(name, err)
	}
	defer file.Close()
	magic := make([]byte, len(zipMagic))
	_, _ = file.ReadAt(magic, 0) // fails on a pipe, which is then read as text
	if ext := path.Ext(name); string(magic) != zipMagic && ext != ".jar" && ext != ".war" {
		return readText(name, file)
	}
	jar, err := zip.OpenReader(name)
	if err != nil {
		return nil, fileError(name, err)
	}
	defer jar.Close()
	app := application{reader: r, overrides: newResolver(nil)}
	app.addJar(name, &jar.Reader)
	return app.read(), nil
}

func fileError(name string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}

func readText(source string, from io.Reader) ([]*layer, error) {
	data, err := io.ReadAll(io.LimitReader(from, maxLog+1))
	if err == nil && len(data) > maxLog {
		err = errTooLarge
	}
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil {
		return nil, fileError(source, err)
	}
	if bytes.HasPrefix(data, []byte(zipMagic)) {
		return nil, fmt.Errorf("%s: give a jar by its name, not through a pipe", source)
	}
	text := strings.ReplaceAll(strings.ReplaceAll(string(data), "\r\n", "\n"), "\r", "\n")
	layers, err := parse(source, text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return layers, nil
}

// parse picks a format by the file's extension, or else by its content.
func parse(source, text string) ([]*layer, error) {
	if layers := parseDump(source, text); len(layers) > 0 {
		return layers, nil
	}
	if len(text) > maxFile {
		return nil, errTooLarge
	}
	ext := strings.ToLower(path.Ext(source))
	if strings.Contains(text, "\x00") {
		// /proc/PID/environ and `env -0` end each variable with a NUL.
		if name, _, _ := strings.Cut(text, "="); namePattern.MatchString(name) && strings.HasSuffix(text, "\x00") && !strings.Contains(text, "\n\x00\x00") && ext != ".properties" {
			return []*layer{environment(source, strings.Split(text, "\x00"))}, nil
		}
		return nil, errors.New("not a text file: save it as UTF-8")
	}
	switch {
	case strings.HasPrefix(text, "```") && ext != ".properties":
		return nil, errors.New("starts with a Markdown fence: remove the lines of backticks")
	case ext == ".yml", ext == ".yaml":
		return parseYAML(source, text, 0)
	case ext == ".json":
		return parseJSON(source, text)
	case ext == ".xml", ext == ".toml", ext == ".java", ext == ".kt", strings.HasPrefix(text, "<"), ext == ".conf" && strings.Contains(text, "{\n"):
		return nil, errors.New("polltune does not read XML, TOML, HOCON or Java code: give the values with --set")
	case envLine.MatchString(text) && !dottedLine.MatchString(text) && !yamlBlock.MatchString(text), ext == ".env":
		return parseEnv(source, text), nil
	case ext == ".properties":
		return parseProperties(source, text, 0)
	case jsonStart.MatchString(text):
		layers, err := parseJSON(source, text)
		if err != nil && quotedKey.MatchString(text) {
			return parseDictionary(source, text), nil
		}
		return layers, err
	case ext != ".py" && yamlBlock.MatchString(text):
		return parseYAML(source, text, 0)
	case kcatFlag.MatchString(text):
		return parseCommand(source, text), nil
	case quotedKey.MatchString(text):
		return parseDictionary(source, text), nil
	}
	return parseProperties(source, text, 0)
}
