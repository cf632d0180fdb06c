package main

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/urfave/cli/v3"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox"
)

func runningCommands() []*cli.Command {
	const category = "Run"
	return []*cli.Command{{
		Name: "serve", Category: category, Usage: "serve the console, for a browser on this machine",
		Description: "It has no login, so it listens only on loopback. It only reads, unless -actions is given.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "addr", Value: "127.0.0.1:8026", Usage: "the loopback `ADDRESS` to listen on"},
			&cli.BoolFlag{Name: "actions", Usage: "offer retry, resolve, abandon, pause, cancel and erase"},
		},
		Action: action(serve),
	}, {
		Name: "drain", Category: category, Usage: "send through Bird until nothing is due or in doubt",
		Description: "It is a worker, with the API key in BIRD_API_KEY. It does not wait for a paused group or a later\n" +
			"start time, and leaves callbacks to your own workers. If it is stopped first, it says what\nis left, and exits with 1.",
		Flags: []cli.Flag{
			&cli.DurationFlag{Name: "timeout", Usage: "stop after so long", DefaultText: "none"},
			&cli.DurationFlag{Name: "list-lag", Usage: "what your own workers give to outbox.WithListLag", DefaultText: "that option's"},
		},
		Action: action(drain),
	}, {
		Name: "restored", Category: category, Usage: "put in doubt what may have gone since a backup was taken", ArgsUsage: "TIME",
		Description: "Give the backup's time, such as 2026-03-01T02:00:00Z, or an earlier one. Run it before any worker.",
		Action: action(func(cmd *cli.Command) (job, error) {
			takenAt, err := parseTime(words(cmd))
			return job{do: func(ctx context.Context, o operator) error { return o.thenStatus(ctx, o.box.Restored(ctx, takenAt)) }}, err
		}),
	}, {
		Name: "rebind", Category: category, Usage: "free the outbox for another Bird workspace",
		Description: "Stop the workers first. It is refused while a pending entry is in doubt.",
		Action: action(func(cmd *cli.Command) (job, error) {
			return job{do: func(ctx context.Context, o operator) error { return o.thenStatus(ctx, o.box.Rebind(ctx)) }}, noArguments(cmd)
		}),
	}}
}

func drain(cmd *cli.Command) (j job, err error) {
	if err := noArguments(cmd); err != nil {
		return j, err
	}
	timeout := cmd.Duration("timeout")
	if cmd.IsSet("timeout") && timeout <= 0 {
		return j, errors.New("-timeout needs a positive time")
	}
	if cmd.IsSet("list-lag") {
		j.options = append(j.options, outbox.WithListLag(cmd.Duration("list-lag")))
	}
	j.do = func(ctx context.Context, o operator) error {
		draining, cancel := context.WithTimeout(ctx, cmp.Or(timeout, math.MaxInt64))
		defer cancel()
		return o.thenStatus(ctx, o.box.Drain(draining))
	}
	j.client, err = bird.NewClient()
	return j, err
}
