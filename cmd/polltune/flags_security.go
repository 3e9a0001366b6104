package main

import (
	"errors"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/polltune/polltune/internal/kafka"
	"github.com/polltune/polltune/internal/settings"
	"github.com/polltune/polltune/model"
)

// securityFlags give polltune a principal of its own.
type securityFlags struct {
	KafkaConfig string `help:"TLS and SASL settings for polltune's own principal, in any format of --consumer-config. They replace the consumer's." placeholder:"FILE"`
}

// ownConnection reads --kafka-config.
func (f securityFlags) ownConnection(env *environment) (model.Consumer, error) {
	switch f.KafkaConfig {
	case "":
		return model.Consumer{}, nil
	case "-":
		return model.Consumer{}, usageError(errors.New("--kafka-config is read again when secrets change, so it must be a file"))
	}
	found, err := settings.Load(settings.Request{Files: []string{f.KafkaConfig}, Environ: env.environ})
	if err != nil {
		err = fmt.Errorf("--kafka-config: %w", err)
	}
	return connectionOf(found, nil), err
}

// load is settingsFlags.load, with what is wrong with --kafka-config.
func (f *watchFlags) load(env *environment) ([]model.Consumer, error) {
	consumers, err := f.settingsFlags.load(env)
	_, ownErr := f.ownConnection(env)
	return consumers, errors.Join(err, ownErr)
}

// kafkaConfig says where to connect and as whom. Once --kafka-config
// is given, the application's credentials are never used, even if it is unreadable.
func (f *watchFlags) kafkaConfig(env *environment, consumers []model.Consumer, log *zap.Logger) kafka.Config {
	application := connectionOf(consumers, f.Group)
	own, _ := f.ownConnection(env) // load has reported the error
	config := kafka.Config{Log: log}
	for _, brokers := range [][]string{f.Brokers, own.Brokers, application.Brokers} {
		if len(config.Brokers) == 0 {
			for _, broker := range brokers {
				config.Brokers = append(config.Brokers, kafka.WithPort(bareAddress(broker)))
			}
		}
	}
	reload := func() (model.Security, error) { return f.rereadSecurity(env) }
	switch {
	case f.KafkaConfig != "":
		config.Access = kafka.NewAccess(own.Security, reload, log)
	case slices.Contains(f.ConsumerConfig, "-"):
		config.Access = kafka.NewAccess(application.Security, nil, log)
	default:
		config.Access = kafka.NewAccess(application.Security, reload, log)
	}
	return config
}

func (f *watchFlags) rereadSecurity(env *environment) (model.Security, error) {
	connection, err := f.ownConnection(env)
	if f.KafkaConfig == "" {
		var consumers []model.Consumer
		consumers, err = f.settingsFlags.load(env)
		connection = connectionOf(consumers, f.Group)
	}
	// A mistake in some other setting must not hold up a new password.
	if connection.Security["security.protocol"] != "" {
		return connection.Security, nil
	}
	return connection.Security, err
}
