package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/outbox"
)

// states has first those that most need a person.
var states = []string{"unresolved", "rejected", "pending", "accepted"}

type console struct {
	box         *outbox.Box
	json, watch bool
}

// choose checks a command line, before any database is opened.
func (c *console) choose(name string, args []string) (func(context.Context) error, error) {
	if c.watch && name != "status" {
		return nil, errors.New("-watch is for status")
	}
	switch name {
	case "status":
		if len(args) > 0 {
			return nil, errors.New("status takes no arguments")
		}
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
		if len(args) > 0 {
			return nil, errors.New("rebind takes no arguments: the next worker binds the outbox to its own workspace")
		}
		return func(ctx context.Context) error { return c.thenStatus(ctx, c.box.Rebind(ctx)) }, nil
	case "show", "resolve", "retry":
		if len(args) == 0 || len(args) > 1 && name != "resolve" {
			return nil, fmt.Errorf("%s takes one key", name)
		}
		// No key is padded, so spaces can only come from pasting.
		return func(ctx context.Context) error { return c.one(ctx, name, strings.TrimSpace(args[0]), args[1:]) }, nil
	}
	return nil, fmt.Errorf("unknown command %q", name)
}

// parseTime takes a time as RFC 3339 has it, or as PostgreSQL prints it.
func parseTime(text string) (time.Time, error) {
	text = strings.TrimSpace(text)
	for _, layout := range []string{time.RFC3339, "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z07", "2006-01-02 15:04:05 -0700", "2006-01-02 15:04:05 UTC"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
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

func (c *console) status(ctx context.Context) error {
	for {
		counts, err := c.box.Counts(ctx)
		if err != nil {
			return err
		}
		if err := c.printCounts(counts); err != nil || !c.watch {
			return err
		}
		if counts.Pending > 0 {
			select {
			case <-time.After(500 * time.Millisecond):
				continue
			case <-ctx.Done():
			}
		}
		if !c.json {
			fmt.Println()
		}
		return nil
	}
}

func (c *console) entries(ctx context.Context, wanted []string) iter.Seq2[*outbox.Entry, error] {
	return func(yield func(*outbox.Entry, error) bool) {
		for _, state := range states {
			if len(wanted) > 0 && !slices.Contains(wanted, state) {
				continue
			}
			for entry, err := range c.box.List(ctx, outbox.State(state)) {
				if !yield(entry, err) {
					return
				}
			}
		}
	}
}

func (c *console) one(ctx context.Context, command, key string, ids []string) (err error) {
	var entry *outbox.Entry
	switch command {
	case "resolve":
		entry, err = c.box.Resolve(ctx, key, ids...)
	case "retry":
		entry, err = c.box.Retry(ctx, key)
	default:
		entry, err = c.box.Get(ctx, key)
	}
	if err != nil {
		return err
	}
	return c.printEntry(entry)
}
