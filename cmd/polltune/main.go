// Command polltune measures Kafka consumers and advises on their fetch settings.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/polltune/polltune/model"
)

// cli is the command line. Each command is in the file of its name.
type cli struct {
	Config  string           `help:"YAML file whose keys are flag names. A flag beats its variable, which beats this file." placeholder:"FILE"`
	Version kong.VersionFlag `help:"Print the version." env:"-"`

	Demo     demoCommand     `cmd:"" help:"Watch an embedded broker and a chatty consumer: find, advise, apply, and show before and after."`
	Run      runCommand      `cmd:"" help:"Run the sidecar: metrics, advisory logs, /advice and a status page."`
	Advise   adviseCommand   `cmd:"" help:"Print a report and exit. Without --group, rank every group by what it could save."`
	Check    checkCommand    `cmd:"" help:"Test the connection, the permissions and the sources, and say how to mend each failure."`
	Settings settingsCommand `cmd:"" help:"Print the consumer settings understood from files or a process, and where each came from."`
}

// environment is what a command gets from its process.
type environment struct {
	ctx            context.Context
	stdin          io.Reader
	stdout, stderr io.Writer
	environ        []string
}

// Exit codes.
const (
	exitFailure = 1
	exitUsage   = 2
	exitAdvice  = 3
)

// exitError ends a command with a code of its own.
type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

func usageError(err error) error { return exitError{err, exitUsage} }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := execute(&environment{ctx: ctx, stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, environ: os.Environ()}, os.Args[1:])
	stop()
	os.Exit(code)
}

func execute(env *environment, args []string) int {
	err := dispatch(env, args)
	if err == nil {
		return 0
	}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		fmt.Fprintln(env.stderr, "polltune: "+model.Printable(line))
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	return exitFailure
}

func dispatch(env *environment, args []string) error {
	if len(args) == 0 {
		args = []string{"--help"}
	}
	answered := false
	parser, err := kong.New(&cli{},
		kong.Name("polltune"),
		kong.Description("Measures Kafka consumers and advises on their fetch settings. It only reads.\n\nStart with: polltune demo"),
		kong.DefaultEnvars("POLLTUNE"),
		kong.Resolvers(&configFile{}),
		kong.Vars{"version": versionText()},
		kong.Writers(env.stdout, env.stderr),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 110}),
		kong.Exit(func(int) { answered = true }),
	)
	if err != nil {
		return err
	}
	command, err := parser.Parse(args)
	if answered {
		return nil
	}
	if err != nil {
		return usageError(fmt.Errorf("%w (see polltune --help)", err))
	}
	return command.Run(env)
}
