package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/oncebird/bird/internal/pasted"
)

// groupFlags returns those of a command that can be about one group.
func groupFlags(usage string, others ...cli.Flag) []cli.Flag {
	return append([]cli.Flag{
		&cli.StringFlag{Name: "group", Usage: usage},
		&cli.BoolFlag{Name: "force", Usage: "take a group although it has no entries"},
	}, others...)
}

const orTheArgument = "the `GROUP`, if it is not the argument"

// onOneGroup returns the job of a command that takes a group as its argument, or as its flag.
func onOneGroup(cmd *cli.Command, do func(context.Context, operator) error) (job, error) {
	if given := cmd.Args().First() + cmd.String("group"); given == "" || cmd.NArg() > 1 || cmd.NArg() == 1 && cmd.IsSet("group") {
		return job{}, fmt.Errorf("%s takes one group", cmd.Name)
	}
	return job{group: cmd.Args().First(), do: do}, nil
}

func noArguments(cmd *cli.Command) error {
	if cmd.Args().Present() {
		return fmt.Errorf("%s takes no arguments", cmd.Name)
	}
	return nil
}

// keyOf returns a command's first argument. No key is padded, so spaces can only come from pasting.
func keyOf(cmd *cli.Command) string { return pasted.Trim(cmd.Args().First()) }

// words returns the arguments as one text, since a shell takes apart a time or a number that is not quoted.
func words(cmd *cli.Command) string { return strings.Join(cmd.Args().Slice(), " ") }
