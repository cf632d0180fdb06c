package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/urfave/cli/v3"

	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/health"
)

func withholdingCommands() []*cli.Command {
	const category = "Hold back"
	return []*cli.Command{{
		Name: "pause", Category: category, Usage: "hold a group's first attempts", ArgsUsage: "GROUP",
		Description: "What is in doubt goes on, and messages still expire. With -force, a group can be paused before it has entries.",
		Flags:       groupFlags("the `GROUP`, if it is not the argument"),
		Action:      action(func(cmd *cli.Command) (job, error) { return onPause(cmd, (*outbox.Box).Pause) }),
	}, {
		Name: "resume", Category: category, Usage: "end a group's pause", ArgsUsage: "GROUP",
		Flags:  groupFlags("the `GROUP`, if it is not the argument"),
		Action: action(func(cmd *cli.Command) (job, error) { return onPause(cmd, (*outbox.Box).Resume) }),
	}, {
		Name: "cancel", Category: category, Usage: "keep an entry from being sent", ArgsUsage: "KEY",
		Description: "It exits with 1 if an entry has gone or may have.",
		Flags:       groupFlags("in place of a key, cancel all that is pending in this `GROUP`"),
		Action: action(func(cmd *cli.Command) (job, error) {
			if cmd.IsSet("group") {
				return onGroup(cmd, (*outbox.Box).CancelGroup)
			}
			return onKey(cmd, (*outbox.Box).Cancel)
		}),
	}, {
		Name: "erase", Category: category, Usage: "cancel an entry, and remove its body, recipients and errors", ArgsUsage: "KEY",
		Description: "Keys, backups and Bird's own copy stay. It exits with 1 if an entry is in doubt, as that is\nerased only when it settles.",
		Flags: groupFlags("in place of a key, erase all of this `GROUP`",
			&cli.StringFlag{Name: "address", Usage: "in place of a key, erase all for this email `ADDRESS` or number"}),
		Action: action(func(cmd *cli.Command) (job, error) {
			switch {
			case cmd.IsSet("address"):
				return eraseAddress(cmd)
			case cmd.IsSet("group"):
				return onGroup(cmd, (*outbox.Box).EraseGroup)
			}
			return onKey(cmd, (*outbox.Box).Erase)
		}),
	}}
}

func onPause(cmd *cli.Command, do func(*outbox.Box, context.Context, string) error) (job, error) {
	if given := cmd.Args().First() + cmd.String("group"); given == "" || cmd.NArg() > 1 || cmd.NArg() == 1 && cmd.IsSet("group") {
		return job{}, fmt.Errorf("%s takes one group", cmd.Name)
	}
	return job{group: cmd.Args().First(), do: func(ctx context.Context, o operator) error {
		return o.thenStatus(ctx, do(o.box, ctx, o.group))
	}}, nil
}

func onGroup(cmd *cli.Command, do func(*outbox.Box, context.Context, string) (outbox.Counts, error)) (job, error) {
	if cmd.Args().Present() {
		return job{}, fmt.Errorf("%s takes a key, or else -group", cmd.Name)
	}
	return job{do: func(ctx context.Context, o operator) error {
		left, err := do(o.box, ctx, o.group)
		if err = o.thenStatus(ctx, err); err == nil && left.Pending > 0 {
			return fmt.Errorf("%d are in doubt, and %s applies to them when that ends", left.Pending, cmd.Name)
		}
		return err
	}}, nil
}

func eraseAddress(cmd *cli.Command) (job, error) {
	if cmd.Args().Present() || cmd.IsSet("group") {
		return job{}, errors.New("-address goes with no key and no -group; quote an address that has spaces")
	}
	return job{do: func(ctx context.Context, o operator) error {
		n, err := o.box.EraseAddress(ctx, cmd.String("address"))
		switch {
		case err != nil && health.Total(n) == 0:
			return err
		case o.json:
			return errors.Join(printJSON("", n, "\n"), err)
		}
		fmt.Printf("erased %d\n\n", health.Total(n)-n.Pending)
		printCounts(n)
		return err
	}}, nil
}
