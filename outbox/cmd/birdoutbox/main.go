// Command birdoutbox shows operators an outbox, and settles what is unresolved. Only its
// migrate creates or changes tables, and only its drain calls Bird.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v3"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/postgres"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	root := program()
	err := root.Run(ctx, commandFirst(root, os.Args))
	stop()
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "birdoutbox:", text(withoutPasswords(strings.TrimPrefix(err.Error(), "outbox: "))))
	if _, mistyped := errors.AsType[usageError](err); mistyped {
		os.Exit(2)
	}
	os.Exit(1)
}

// usageError is a command line that the library could not read.
type usageError struct{ error }

func onUsageError(_ context.Context, cmd *cli.Command, err error, _ bool) error {
	return usageError{seeHelp(cmd, err)}
}

func seeHelp(cmd *cli.Command, err error) error {
	return fmt.Errorf("%w; see %s -help", err, cmd.FullName())
}

func program() *cli.Command {
	root := &cli.Command{
		Name:  "birdoutbox",
		Usage: "see what an outbox has sent, and settle what it cannot",
		Description: "Only migrate creates or changes tables, and only drain calls Bird.\n" +
			"A group that ends in / stands for all groups under it.\n" +
			"Flags go anywhere, with one dash or two. Put -- before a key that starts with a dash.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "db", Usage: "the `DATABASE`: a SQLite file, a postgres:// URL or host=… dbname=…; or set BIRD_OUTBOX_DB"},
			&cli.StringFlag{Name: "schema", Value: postgres.DefaultSchema, Usage: "the PostgreSQL `SCHEMA`"},
			&cli.BoolFlag{Name: "json", Usage: "print JSON in place of a table"},
		},
		Commands:       slices.Concat(readingCommands(), settlingCommands(), withholdingCommands(), runningCommands()),
		OnUsageError:   onUsageError,
		ExitErrHandler: func(context.Context, *cli.Command, error) {}, // main prints it, without passwords
		Action: func(_ context.Context, root *cli.Command) error {
			if root.Args().Present() {
				return seeHelp(root, fmt.Errorf("unknown command %q", root.Args().First()))
			}
			return errors.Join(cli.ShowRootCommandHelp(root), usageError{errors.New("name a command")})
		},
	}
	refuseRepeats(root.Flags)
	for _, cmd := range root.Commands {
		refuseRepeats(cmd.Flags)
		cmd.OnUsageError = onUsageError
		cmd.HideHelpCommand = true // a key can be "help"
	}
	return root
}

// refuseRepeats is for the flags that take a value. Of two values, the library would silently keep the last.
func refuseRepeats(flags []cli.Flag) {
	for _, flag := range flags {
		switch flag := flag.(type) {
		case *cli.StringFlag:
			flag.OnlyOnce = true
		case *cli.DurationFlag:
			flag.OnlyOnce = true
		case *cli.IntFlag:
			flag.OnlyOnce = true
		}
	}
}

// commandFirst moves the command to the front of a command line, so that its own flags can stand before it too.
func commandFirst(root *cli.Command, args []string) []string {
	flags := root.Flags
	for _, cmd := range root.Commands {
		flags = slices.Concat(flags, cmd.Flags)
	}
	for i := 1; i < len(args) && args[i] != "--"; i++ {
		name := strings.TrimLeft(args[i], "-")
		if name == args[i] {
			return slices.Concat(args[:1], args[i:i+1], args[1:i], args[i+1:])
		}
		if slices.ContainsFunc(flags, func(f cli.Flag) bool { return f.Names()[0] == name && f.(cli.DocGenerationFlag).TakesValue() }) {
			i++
		}
	}
	return args
}

// operator is one command at work on an open outbox.
type operator struct {
	box  *outbox.Box
	json bool
	// group is empty unless the command is about one.
	group string
}

// job is a command line that has been checked.
type job struct {
	do    func(context.Context, operator) error
	group string
	// These are set for one that sends.
	client  *bird.Client
	options []outbox.Option
	// migrates is set for the one that may create and change tables.
	migrates bool
}

// action checks a command line before any database is opened, and then does its job.
func action(check func(*cli.Command) (job, error)) cli.ActionFunc {
	return func(ctx context.Context, cmd *cli.Command) error {
		j, err := check(cmd)
		if err == nil && j.group == "" && cmd.IsSet("group") {
			if j.group = cmd.String("group"); j.group == "" {
				err = errors.New("-group is empty")
			}
		}
		if err != nil {
			return seeHelp(cmd, err)
		}
		if !j.migrates {
			j.options = append(j.options, outbox.WithoutMigration())
		}
		location := pasted.Setting(cmp.Or(cmd.String("db"), os.Getenv("BIRD_OUTBOX_DB")))
		box, release, err := open(ctx, location, pasted.Setting(cmd.String("schema")), j.client, j.options)
		if err != nil {
			return err
		}
		defer release()
		o := operator{box: box, json: cmd.Bool("json"), group: j.group}
		if o.group != "" && !cmd.Bool("force") {
			err = o.checkGroup(ctx)
		}
		if err == nil {
			err = j.do(ctx, o)
		}
		return errors.Join(err, box.Close())
	}
}
