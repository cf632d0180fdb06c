package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/urfave/cli/v3"

	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/display"
)

func withholdingCommands() []*cli.Command {
	const category = "Hold back"
	return []*cli.Command{{
		Name: "pause", Category: category, Usage: "hold what has not been tried, of a group or of all", ArgsUsage: "GROUP",
		Description: "What is in doubt goes on, and messages still expire. With -force, a group can be paused before it has entries.",
		Flags:       groupFlags(orTheArgument, &cli.BoolFlag{Name: "all", Usage: "in place of a group, pause the whole outbox"}),
		Action:      onPause((*outbox.Box).Pause, (*outbox.Box).PauseAll),
	}, {
		Name: "resume", Category: category, Usage: "end a pause", ArgsUsage: "GROUP",
		Flags:  groupFlags(orTheArgument, &cli.BoolFlag{Name: "all", Usage: "in place of a group, end the pause of the whole outbox; those of groups stay"}),
		Action: onPause((*outbox.Box).Resume, (*outbox.Box).ResumeAll),
	}, {
		Name: "cancel", Category: category, Usage: "keep an entry from being sent, or many", ArgsUsage: "KEY",
		Description: "It exits with 1 if an entry is in doubt, or the one that it was given has gone.",
		Flags:       groupFlags("in place of a key, cancel all that is pending in this `GROUP`", addedFlags()...),
		Action: action(func(cmd *cli.Command) (job, error) {
			switch {
			case choosesAdded(cmd):
				return cancelAdded(cmd)
			case cmd.IsSet("group"):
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

func onPause(ofGroup func(*outbox.Box, context.Context, string) error, ofAll func(*outbox.Box, context.Context) error) cli.ActionFunc {
	return action(func(cmd *cli.Command) (job, error) {
		switch isNamed := cmd.Args().Present() || cmd.IsSet("group"); {
		case isNamed == cmd.Bool("all"):
			return job{}, fmt.Errorf("%s takes one group, or else -all", cmd.Name)
		case isNamed:
			return onOneGroup(cmd, func(ctx context.Context, o operator) error { return o.thenStatus(ctx, ofGroup(o.box, ctx, o.group)) })
		}
		return job{do: func(ctx context.Context, o operator) error { return o.thenStatus(ctx, ofAll(o.box, ctx)) }}, nil
	})
}

func onGroup(cmd *cli.Command, do func(*outbox.Box, context.Context, string) (outbox.Counts, error)) (job, error) {
	if cmd.Args().Present() {
		return job{}, fmt.Errorf("%s takes a key, or else -group", cmd.Name)
	}
	return job{do: func(ctx context.Context, o operator) error {
		left, err := do(o.box, ctx, o.group)
		return cmp.Or(o.thenStatus(ctx, err), leftInDoubt(cmd, left))
	}}, nil
}

// leftInDoubt is the error of a command that has withdrawn many, if any of them is still pending.
func leftInDoubt(cmd *cli.Command, left outbox.Counts) error {
	if left.Pending == 0 {
		return nil
	}
	return fmt.Errorf("%d are in doubt, and %s applies to them when that ends", left.Pending, cmd.Name)
}

func eraseAddress(cmd *cli.Command) (job, error) {
	if cmd.Args().Present() || cmd.IsSet("group") {
		return job{}, errors.New("-address goes with no key and no -group; quote an address that has spaces")
	}
	return job{do: func(ctx context.Context, o operator) error {
		n, err := o.box.EraseAddress(ctx, cmd.String("address"))
		switch {
		case err != nil && display.Total(n) == 0:
			return err
		case o.json:
			return errors.Join(printJSON("", n, "\n"), err)
		}
		fmt.Printf("erased %d\n\n", display.Total(n)-n.Pending)
		printCounts(n)
		return err
	}}, nil
}
