package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/display"
	"github.com/oncebird/bird/outbox/internal/slice"
)

func readingCommands() []*cli.Command {
	const category = "Look"
	return []*cli.Command{{
		Name: "status", Category: category, Usage: "count the entries in each state, and show each lane",
		Description: "With -check it exits with 1 if all is paused, no worker is alive, a lane is held by more than its rate limit,\n" +
			"or an entry is unresolved, was rejected in the last hour, or has been due for too long.",
		Flags: groupFlags("count only the entries of this `GROUP`",
			&cli.BoolFlag{Name: "watch", Usage: "show progress until nothing is pending"},
			&cli.BoolFlag{Name: "check", Usage: "exit with 1 if a person is needed, as a health check"},
			&cli.DurationFlag{Name: "max-age", Value: time.Hour, Usage: "with -check, how long an entry may be due"},
			&cli.IntFlag{Name: "max-rejected", Usage: "with -check, how many may have been rejected in the last hour"},
		),
		Action: action(status),
	}, {
		Name: "find", Category: category, Usage: "list the entries for an email address or a number, newest first", ArgsUsage: "ADDRESS",
		Description: "Write the address as you have it. A number needs its + and country code.",
		Action:      action(find),
	}, {
		Name: "list", Category: category, Usage: "list the entries in some states, or in all", ArgsUsage: "[STATE...]",
		Description: fmt.Sprint("The states are ", strings.Trim(fmt.Sprint(display.States), "[]"), "."),
		Flags:       groupFlags("list only the entries of this `GROUP`"),
		Action:      action(list),
	}, {
		Name: "show", Category: category, Usage: "show one entry, its attempts, its delivery status and its chain", ArgsUsage: "KEY",
		Action: action(func(cmd *cli.Command) (job, error) { return onKey(cmd, (*outbox.Box).Get) }),
	}, {
		Name: "groups", Category: category, Usage: "list the groups with their counts", ArgsUsage: "[PREFIX]",
		Description: "Undelivered entries were accepted by Bird, and then failed for a recipient, as by a bounce.",
		Action:      action(groups),
	}, {
		Name: "failures", Category: category, Usage: "list the people whom a group's messages did not reach, and why", ArgsUsage: "GROUP",
		Description: "It has the bounces and other failed deliveries, and then the entries that were rejected or have expired.",
		Flags:       groupFlags(orTheArgument, &cli.BoolFlag{Name: "csv", Usage: "print CSV, in which an apostrophe keeps a spreadsheet from taking text for a formula or a number"}),
		Action:      action(failures),
	}, {
		Name: "count", Category: category, Usage: "count the entries that were added between two times",
		Description: "It counts what cancel would take with the same flags.",
		Flags:       groupFlags("count only the entries of this `GROUP`", addedFlags()...),
		Action:      action(countAdded),
	}}
}

func list(cmd *cli.Command) (job, error) {
	var wanted []outbox.State
	for _, word := range cmd.Args().Slice() {
		state := outbox.State(strings.ToLower(word))
		if !slices.Contains(display.States, state) {
			return job{}, fmt.Errorf("unknown state %q", word)
		}
		wanted = append(wanted, state)
	}
	wanted = slice.Filter(display.States, func(state outbox.State) bool { return len(wanted) == 0 || slices.Contains(wanted, state) })
	heads := []string{"KEY", "STATE", "SINCE", "TO", "ATTEMPTS", "IDS OR ERROR"}
	cells := func(e *outbox.Entry) []string {
		return []string{e.Key, string(e.State), moment(e.ChangedAt), display.SomeOf(e.Recipients), strconv.Itoa(e.Attempts), idsOrError(e)}
	}
	return job{do: func(ctx context.Context, o operator) error {
		return printRows(o, heads, cells, func(show func(*outbox.Entry)) (err error) {
			for i := 0; i < len(wanted) && err == nil; i++ {
				err = o.eachIn(ctx, wanted[i], show)
			}
			return err
		})
	}}, nil
}

// eachIn goes through the entries in a state, or only the group's.
func (o operator) eachIn(ctx context.Context, state outbox.State, do func(*outbox.Entry)) error {
	if o.group != "" {
		return o.browse(ctx, outbox.Query{Group: o.group, State: state}, func(e shown) { do(e.Entry) })
	}
	for entry, err := range o.box.List(ctx, state) {
		if err != nil {
			return err
		}
		do(entry)
	}
	return nil
}

// browse goes through all pages of a query.
func (o operator) browse(ctx context.Context, q outbox.Query, do func(shown)) error {
	q.Size = 500
	for more := true; more; more = q.After != "" {
		page, err := o.box.Browse(ctx, q)
		if err != nil {
			return err
		}
		for i, entry := range page.Entries {
			do(shown{Entry: entry, Delivery: page.Deliveries[i]})
		}
		q.After = page.Next
	}
	return nil
}

func find(cmd *cli.Command) (job, error) {
	if !cmd.Args().Present() {
		return job{}, errors.New("find takes an email address or a number")
	}
	heads := []string{"KEY", "STATE", "DELIVERY", "ENQUEUED", "TO", "IDS OR ERROR"}
	cells := func(e shown) []string {
		return []string{e.Key, string(e.State), string(e.Delivery.Status), moment(e.CreatedAt), display.SomeOf(e.Recipients), idsOrError(e.Entry)}
	}
	return job{do: func(ctx context.Context, o operator) error {
		return printRows(o, heads, cells, func(show func(shown)) error { return o.browse(ctx, outbox.Query{Address: words(cmd)}, show) })
	}}, nil
}

type keyMethod func(*outbox.Box, context.Context, string) (*outbox.Entry, error)

// onKey returns the job of a command that takes one key, and then shows its entry.
func onKey(cmd *cli.Command, do keyMethod) (job, error) {
	if cmd.NArg() != 1 {
		return job{}, fmt.Errorf("%s takes one key", cmd.Name)
	}
	return showing(keyOf(cmd), do), nil
}

func showing(key string, do keyMethod) job {
	return job{do: func(ctx context.Context, o operator) error {
		entry, err := do(o.box, ctx, key)
		if errors.Is(err, outbox.ErrNotFound) && (strings.Contains(key, "@") || strings.HasPrefix(key, "+")) {
			return fmt.Errorf("%w; for an address, use find or erase -address", err)
		} else if entry == nil {
			return err
		}
		chain, chainErr := o.box.Chain(ctx, key)
		if chainErr != nil {
			return chainErr
		}
		delivery := display.StepOf(chain, key).Delivery
		if len(chain.Steps) == 1 {
			chain = nil
		}
		return errors.Join(o.printEntry(shown{entry, delivery, chain}), err)
	}}
}
