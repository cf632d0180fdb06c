package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/outbox"
)

// states has first those that most need a person.
var states = []string{"unresolved", "rejected", "pending", "expired", "canceled", "skipped", "accepted"}

type console struct {
	box                *outbox.Box
	json, watch, check bool
	group              string
	force              bool
	maxAge             time.Duration
	maxRejected        int
}

type command = func(context.Context) error

// choose checks a command line, before any database is opened.
func (c *console) choose(name string, args []string) (command, error) {
	switch {
	case c.watch && name != "status":
		return nil, errors.New("-watch is for status")
	case c.check && (name != "status" || c.watch):
		return nil, errors.New("-check is for status, without -watch")
	case c.group != "" && !slices.Contains([]string{"status", "list", "cancel", "erase", "pause", "resume"}, name):
		return nil, fmt.Errorf("-group is not for %s", name)
	case len(args) > 0 && (name == "status" || name == "rebind"):
		return nil, fmt.Errorf("%s takes no arguments", name)
	}
	switch name {
	case "status":
		return c.status, nil
	case "list":
		for i, state := range args {
			if args[i] = strings.ToLower(state); !slices.Contains(states, args[i]) {
				return nil, fmt.Errorf("unknown state %q", state)
			}
		}
		return func(ctx context.Context) error { return c.printList(c.entries(ctx, args)) }, nil
	case "restored":
		takenAt, err := parseTime(strings.Join(args, " "))
		return func(ctx context.Context) error { return c.thenStatus(ctx, c.box.Restored(ctx, takenAt)) }, err
	case "rebind":
		return func(ctx context.Context) error { return c.thenStatus(ctx, c.box.Rebind(ctx)) }, nil
	case "pause", "resume":
		if len(args) == 1 && c.group == "" {
			c.group, args = args[0], nil
		}
		if c.group == "" || len(args) > 0 {
			return nil, fmt.Errorf("%s takes one group", name)
		}
		return func(ctx context.Context) error { return c.onGroup(ctx, name) }, nil
	case "show", "resolve", "retry", "cancel", "erase":
		if c.group != "" && len(args) == 0 {
			return func(ctx context.Context) error { return c.onGroup(ctx, name) }, nil
		}
		if len(args) == 0 || len(args) > 1 && name != "resolve" || c.group != "" {
			return nil, fmt.Errorf("%s takes one key", name)
		}
		// No key is padded, so spaces can only come from pasting.
		return func(ctx context.Context) error { return c.onKey(ctx, name, pasted.Trim(args[0]), args[1:]) }, nil
	}
	return nil, fmt.Errorf("unknown command %q", name)
}

// parseTime takes a time as ISO 8601 has it, or as PostgreSQL and date print it.
func parseTime(text string) (time.Time, error) {
	text = pasted.Setting(text)
	for _, clock := range []string{"T15:04:05", " 15:04:05", "T15:04", " 15:04"} {
		for _, zone := range []string{"Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " Z07", " UTC"} {
			if t, err := time.Parse(time.DateOnly+clock+zone, strings.ToUpper(text)); err == nil {
				return t, nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time with its zone, such as 2026-03-01T02:00:00Z", text)
}

func (c *console) thenStatus(ctx context.Context, err error) error {
	if err != nil {
		return err
	}
	return c.status(ctx)
}

func (c *console) entries(ctx context.Context, wanted []string) iter.Seq2[*outbox.Entry, error] {
	return func(yield func(*outbox.Entry, error) bool) {
		for _, state := range states {
			if len(wanted) > 0 && !slices.Contains(wanted, state) {
				continue
			}
			entries := c.box.List(ctx, outbox.State(state))
			if c.group != "" {
				entries = c.box.ListGroup(ctx, c.group, outbox.State(state))
			}
			for entry, err := range entries {
				if !yield(entry, err) {
					return
				}
			}
		}
	}
}

func (c *console) onGroup(ctx context.Context, command string) (err error) {
	var left outbox.Counts
	switch command {
	case "pause":
		err = c.box.Pause(ctx, c.group)
	case "resume":
		err = c.box.Resume(ctx, c.group)
	case "cancel":
		left, err = c.box.CancelGroup(ctx, c.group)
	default:
		left, err = c.box.EraseGroup(ctx, c.group)
	}
	if err = c.thenStatus(ctx, err); err == nil && left.Pending > 0 {
		return fmt.Errorf("%d are in doubt, and %s applies to them when that ends", left.Pending, command)
	}
	return err
}

func (c *console) onKey(ctx context.Context, command, key string, ids []string) (err error) {
	var entry *outbox.Entry
	switch command {
	case "resolve":
		entry, err = c.box.Resolve(ctx, key, ids...)
	case "retry":
		entry, err = c.box.Retry(ctx, key)
	case "cancel":
		entry, err = c.box.Cancel(ctx, key)
	case "erase":
		entry, err = c.box.Erase(ctx, key)
	default:
		entry, err = c.box.Get(ctx, key)
	}
	if entry == nil {
		return err
	}
	delivery, deliveryErr := c.box.Delivery(ctx, key)
	chain, chainErr := c.box.Chain(ctx, key)
	if deliveryErr != nil || chainErr != nil {
		return cmp.Or(deliveryErr, chainErr)
	}
	if len(chain.Steps) == 1 {
		chain = nil
	}
	return errors.Join(c.printEntry(shown{entry, delivery, chain}), err)
}
