package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/urfave/cli/v3"

	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/display"
)

func settlingCommands() []*cli.Command {
	const category = "Settle what is unresolved"
	flags := func(others ...cli.Flag) []cli.Flag {
		return groupFlags("in place of a key, take all that is unresolved in this `GROUP`", append([]cli.Flag{
			&cli.StringFlag{Name: "since", Usage: "in place of a key, take all that became unresolved since a `TIME`, such as 2026-03-01T02:00:00Z or 2h"},
		}, others...)...)
	}
	return []*cli.Command{{
		Name: "resolve", Category: category, Usage: "record that an entry did take effect", ArgsUsage: "KEY [ID...]",
		Description: "The entry becomes accepted, with any of Bird's ids that you give. Nothing is sent.",
		Flags:       flags(),
		Action: action(func(cmd *cli.Command) (job, error) {
			if choosesMany(cmd) {
				return onMany(cmd, "resolved", (*outbox.Box).ResolveAll)
			} else if !cmd.Args().Present() {
				return job{}, errors.New("resolve takes one key")
			}
			return showing(keyOf(cmd), func(box *outbox.Box, ctx context.Context, key string) (*outbox.Entry, error) {
				return box.Resolve(ctx, key, cmd.Args().Tail()...)
			}), nil
		}),
	}, {
		Name: "retry", Category: category, Usage: "have the workers send an entry anew", ArgsUsage: "KEY",
		Description: "An unresolved entry is first looked for in Bird's list. If it did go and the list cannot\n" +
			"show that, it goes twice. A rejected entry never went, so it cannot.",
		Flags:  flags(&cli.BoolFlag{Name: "rejected", Usage: "with -group or -since, take the rejected entries in place of the unresolved"}),
		Action: onKeyOrMany("retried", (*outbox.Box).Retry, (*outbox.Box).RetryAll),
	}, {
		Name: "abandon", Category: category, Usage: "give up on an entry", ArgsUsage: "KEY",
		Description: "It may have gone, and is not sent. Its body is dropped, so it cannot be retried.",
		Flags:       flags(),
		Action:      onKeyOrMany("abandoned", (*outbox.Box).Abandon, (*outbox.Box).AbandonAll),
	}}
}

func choosesMany(cmd *cli.Command) bool { return cmd.IsSet("group") || cmd.IsSet("since") }

func onKeyOrMany(done string, one keyMethod, many selectionMethod) cli.ActionFunc {
	return action(func(cmd *cli.Command) (job, error) {
		if choosesMany(cmd) {
			return onMany(cmd, done, many)
		}
		return onKey(cmd, one)
	})
}

type selectionMethod func(*outbox.Box, context.Context, outbox.Selection) (int, error)

func onMany(cmd *cli.Command, done string, do selectionMethod) (_ job, err error) {
	if cmd.Args().Present() {
		return job{}, fmt.Errorf("%s takes a key, or else -group or -since", cmd.Name)
	}
	selection := outbox.Selection{Group: cmd.String("group"), Rejected: cmd.Bool("rejected")}
	if cmd.IsSet("since") {
		selection.Since, err = display.ParseTimeOrAgo(cmd.String("since"))
	}
	return job{do: func(ctx context.Context, o operator) error {
		n, err := do(o.box, ctx, selection)
		switch {
		case n == 0 && err != nil:
		case o.json:
			fmt.Printf("{%q:%d}\n", done, n)
		default:
			fmt.Println(done, n)
		}
		return err
	}}, err
}
