package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/hostname"
	"github.com/oncebird/bird/internal/webpage"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/console"
	"github.com/oncebird/bird/outbox/internal/display"
	"github.com/oncebird/bird/outbox/internal/hidden"
)

func runningCommands() []*cli.Command {
	const category = "Run"
	return []*cli.Command{{
		Name: "serve", Category: category, Usage: "serve the console, for a browser on this machine",
		Description: "It has no login, so it listens only on loopback. It only reads, unless -actions is given.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "addr", Value: "127.0.0.1:8026", Usage: "the loopback `ADDRESS` to listen on"},
			&cli.BoolFlag{Name: "actions", Usage: "offer retry, resolve, abandon, pause, cancel and erase"},
			&cli.StringFlag{Name: "origin", Usage: "let the buttons work under this `URL`, behind a proxy that changes Host"},
		},
		Action: action(serve),
	}, {
		Name: "drain", Category: category, Usage: "send through Bird until nothing is due or in doubt",
		Description: "It is a worker, with the API key in BIRD_API_KEY. It does not wait for what is paused or has a later\n" +
			"start time, and leaves callbacks to your own workers. If it is stopped first, it says what\nis left, and exits with 1.",
		Flags: []cli.Flag{
			&cli.DurationFlag{Name: "timeout", Usage: "stop after so long", DefaultText: "none"},
			&cli.DurationFlag{Name: "list-lag", Usage: "what your own workers give to outbox.WithListLag", DefaultText: "that option's"},
			&cli.BoolFlag{Name: "without-guards", Usage: "send although your application has guards, which this command cannot ask"},
		},
		Action: action(drain),
	}, {
		Name: "migrate", Category: category, Usage: "create the outbox, or bring its tables up to date",
		Description: "Stop the processes of an earlier release first. It changes nothing in an outbox that is up to date.",
		Action:      action(func(cmd *cli.Command) (job, error) { return job{migrates: true, do: migrated}, noArguments(cmd) }),
	}, {
		Name: "restored", Category: category, Usage: "put in doubt what may have gone since a backup was taken", ArgsUsage: "TIME",
		Description: "Give the backup's time, such as 2026-03-01T02:00:00Z, or an earlier one. Run it before any worker.",
		Action: action(func(cmd *cli.Command) (job, error) {
			takenAt, err := display.ParseTime(words(cmd))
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

// migrated follows the opening of the outbox, which has done the work.
func migrated(ctx context.Context, o operator) error {
	stats, err := o.box.Stats(ctx)
	if err != nil {
		return err
	}
	if !o.json {
		fmt.Printf("The outbox in %s is up to date.\n\n", text(stats.Location))
	}
	_, err = o.report(ctx, stats)
	return err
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
		header, err := hidden.Of(o.box).Header(ctx, o.box)
		if err != nil {
			return err
		}
		if header.IsGuarded && !cmd.Bool("without-guards") {
			return errors.New("this outbox has been opened with guards, which drain cannot ask; run a worker of your own, or add -without-guards to send what they would stop")
		}
		draining, cancel := context.WithTimeout(ctx, cmp.Or(timeout, math.MaxInt64))
		defer cancel()
		return o.thenStatus(ctx, o.box.Drain(draining))
	}
	j.client, err = bird.NewClient()
	return j, err
}

func serve(cmd *cli.Command) (job, error) {
	at, err := net.ResolveTCPAddr("tcp", cmd.String("addr"))
	if err != nil {
		return job{}, fmt.Errorf("-addr: %w", err)
	} else if !at.IP.IsLoopback() {
		return job{}, fmt.Errorf("-addr %s is not on loopback, and the console has no login; use an SSH tunnel, or mount console.Handler behind your own", cmd.String("addr"))
	}
	var opts []console.Option
	if cmd.Bool("actions") {
		opts = append(opts, console.WithActions())
	}
	if origin := cmd.String("origin"); cmd.IsSet("origin") {
		if err := new(webpage.Origins).Add(origin); err != nil {
			return job{}, fmt.Errorf("-origin: %w", err)
		}
		opts = append(opts, console.WithTrustedOrigin(origin))
	}
	return job{do: func(ctx context.Context, o operator) error {
		listener, err := net.ListenTCP("tcp", at)
		if err != nil {
			return err
		}
		fmt.Printf("http://%s/\n", listener.Addr())
		fmt.Fprintln(os.Stderr, "Open that in a browser. Anyone on this machine can, as there is no login. Ctrl-C stops it.")
		server := &http.Server{Handler: byLocalName(console.Handler(o.box, opts...)), ReadHeaderTimeout: time.Minute}
		defer context.AfterFunc(ctx, func() { server.Close() })()
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	}}, noArguments(cmd)
}

// byLocalName keeps out a web site whose own name was pointed at this machine, and which could then
// read the console as its own.
func byLocalName(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !hostname.IsLocal((&url.URL{Host: r.Host}).Hostname()) {
			http.Error(w, "This console answers only by a name such as localhost or 127.0.0.1.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
