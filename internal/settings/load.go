// Package settings reads an application's consumer settings from where people keep them.
package settings

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/magiconair/properties"

	"github.com/polltune/polltune/internal/dialect"
	"github.com/polltune/polltune/model"
)

// Request says where to look for settings.
type Request struct {
	// Files are read in order, and later ones win; "-" is Stdin.
	Files []string
	Stdin io.Reader
	// PID is a process to read the settings of, or 0. Files win over it.
	PID int
	// Set holds key=value pairs, which win over everything.
	Set    []string
	Client string
	// Environ, as from os.Environ, fills placeholders when there is no PID.
	Environ []string
}

// FlagError is a mistake in Set or Client, which reading again cannot mend.
type FlagError struct{ error }

// Load returns the consumers that the request describes. With an error other
// than a FlagError it still returns what it could read.
func Load(request Request) ([]model.Consumer, error) {
	consumer := guess()
	if request.Client != "" {
		client, err := dialect.Parse(request.Client)
		if err != nil {
			return nil, FlagError{fmt.Errorf("--client: %w", err)}
		}
		setClient(&consumer, client, clientFlag)
	}
	var problems []error
	for _, file := range request.Files {
		loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
		read, err := loader.LoadFile(file)
		if err != nil {
			problems = append(problems, err)
			continue
		}
		consumer.Described = true
		consumer.Security = model.Security{}
		for name, value := range read.Map() {
			switch field, _, ok := findField(name, consumer.Client); {
			case name == groupKey:
				consumer.Group = value
			case name == brokersKey:
				consumer.Brokers = strings.Split(value, ",")
			case isSecurity(name):
				consumer.Security[name] = value
			case ok:
				consumer.Settings[field.Key], err = field.Read(value)
				problems = append(problems, err)
			}
		}
	}
	consumers := []model.Consumer{consumer}
	if err := applySet(consumers, request.Set); err != nil {
		return nil, FlagError{err}
	}
	return consumers, errors.Join(problems...)
}
