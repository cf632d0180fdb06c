package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/display"
)

// addedFlags choose entries by when they were added.
func addedFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "since", Usage: "take what was added since a `TIME`, such as 2026-03-01T02:00:00Z or 20m"},
		&cli.StringFlag{Name: "until", Usage: "with -since, take only what was added until a `TIME`"},
		&cli.StringFlag{Name: "channel", Usage: fmt.Sprint("with -since, take only one `CHANNEL` of ", channel.Names)},
	}
}

func choosesAdded(cmd *cli.Command) bool {
	return slices.ContainsFunc([]string{"since", "until", "channel"}, cmd.IsSet)
}

func addedOf(cmd *cli.Command) (outbox.Added, error) {
	switch {
	case !cmd.IsSet("since"):
		return outbox.Added{}, errors.New("give -since, to say from when")
	case cmd.Args().Present():
		return outbox.Added{}, errors.New("-since goes with no key; quote a time that has spaces")
	}
	for _, name := range []string{"until", "channel"} {
		if cmd.IsSet(name) && pasted.Setting(cmd.String(name)) == "" { // an empty variable must not widen the choice
			return outbox.Added{}, fmt.Errorf("-%s is empty", name)
		}
	}
	return display.ParseAdded(cmd.String("since"), cmd.String("until"), cmd.String("channel"), cmd.String("group"))
}

func countAdded(cmd *cli.Command) (job, error) {
	added, err := addedOf(cmd)
	return job{do: func(ctx context.Context, o operator) error {
		n, err := o.box.CountAdded(ctx, added)
		if err != nil {
			return err
		}
		return o.printCounts(n)
	}}, err
}

func cancelAdded(cmd *cli.Command) (job, error) {
	added, err := addedOf(cmd)
	return job{do: func(ctx context.Context, o operator) error {
		n, err := o.box.CancelAdded(ctx, added)
		if err != nil {
			return err
		}
		return errors.Join(o.printCounts(n), leftInDoubt(cmd, n))
	}}, err
}
