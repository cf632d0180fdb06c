package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/urfave/cli/v3"

	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/display"
	"github.com/oncebird/bird/outbox/internal/hidden"
	"github.com/oncebird/bird/outbox/internal/slice"
	"github.com/oncebird/bird/outbox/internal/wait"
)

// report is what status prints.
type report struct {
	outbox.Counts
	outbox.Stats
	// PausedBy is that of the group, if there is one.
	PausedBy string `json:"group_paused_by,omitempty"`
}

func (o operator) counts(ctx context.Context) (outbox.Counts, error) {
	if o.group != "" {
		return o.box.GroupCounts(ctx, o.group)
	}
	return o.box.Counts(ctx)
}

func status(cmd *cli.Command) (job, error) {
	switch {
	case cmd.Bool("watch") && cmd.Bool("check"):
		return job{}, errors.New("-check does not go with -watch")
	case cmd.Bool("watch"):
		return job{do: func(ctx context.Context, o operator) error { return o.follow(ctx) }}, noArguments(cmd)
	case cmd.Bool("check"):
		limits := []outbox.HealthOption{outbox.MaxAge(cmd.Duration("max-age")), outbox.MaxRejected(cmd.Int("max-rejected"))}
		return job{do: func(ctx context.Context, o operator) error { return o.check(ctx, limits) }}, noArguments(cmd)
	}
	return job{do: func(ctx context.Context, o operator) error { return o.thenStatus(ctx, nil) }}, noArguments(cmd)
}

// thenStatus prints the status, unless what came before has failed.
func (o operator) thenStatus(ctx context.Context, err error) error {
	if err != nil {
		return err
	}
	stats, err := o.box.Stats(ctx)
	if err == nil {
		_, err = o.report(ctx, stats)
	}
	return err
}

// report prints the status, and returns it.
func (o operator) report(ctx context.Context, stats outbox.Stats) (report, error) {
	r := report{Counts: stats.Entries, Stats: stats}
	if o.group != "" {
		g, _, err := hidden.Of(o.box).Group(ctx, o.box, o.group)
		if err != nil {
			return r, err
		}
		r.Counts, r.PausedBy = g.Counts, g.PausedBy
	}
	return r, o.printReport(r)
}

func (o operator) check(ctx context.Context, limits []outbox.HealthOption) error {
	health, err := o.box.Health(ctx, limits...)
	if err != nil {
		return err
	}
	r, err := o.report(ctx, health.Stats)
	if o.group != "" { // the unresolved entries of other groups do not count
		health.Problems = slice.Filter(health.Problems, func(p outbox.Problem) bool { return p.Kind != outbox.ProblemUnresolved })
		if r.Unresolved > 0 {
			health.Problems = append(health.Problems, outbox.Problem{Kind: outbox.ProblemUnresolved, Text: fmt.Sprint(r.Unresolved, " unresolved")})
		}
	}
	return cmp.Or(err, health.Err())
}

func printCounts(n outbox.Counts) {
	fmt.Printf("pending     %d\naccepted    %d\nrejected    %d\nunresolved  %d\n", n.Pending, n.Accepted, n.Rejected, n.Unresolved)
	if n.Expired+n.Canceled > 0 {
		fmt.Printf("expired     %d\ncanceled    %d\n", n.Expired, n.Canceled)
	}
	if n.Skipped > 0 {
		fmt.Printf("skipped     %d\n", n.Skipped)
	}
	if n.Abandoned > 0 {
		fmt.Printf("abandoned   %d\n", n.Abandoned)
	}
}

func (o operator) printReport(r report) error {
	if o.json {
		return printJSON("", r, "\n")
	}
	if r.Paused {
		fmt.Print("PAUSED: the whole outbox holds what it has not tried, until resume -all.\n\n")
	}
	if r.PausedBy != "" {
		fmt.Printf("PAUSED: this group is held by the pause of %s.\n\n", text(r.PausedBy))
	}
	printCounts(r.Counts)
	if len(r.Lanes) == 0 {
		return nil
	}
	fmt.Println()
	t := newTable()
	t.row("LANE", "BACKLOG", "IN DOUBT", "PAUSED", "WAITING", "POSTPONED", "OLDEST DUE", "WORKER SEEN", "HELD")
	for _, l := range r.Lanes {
		t.row(l.Lane, strconv.Itoa(l.Backlog), strconv.Itoa(l.InDoubt), strconv.Itoa(l.Paused), strconv.Itoa(l.Waiting), strconv.Itoa(l.Postponed),
			l.OldestDue.Round(time.Second).String(), cmp.Or(moment(l.WorkerSeenAt), "never"), strings.TrimSpace(string(l.Held)+" "+l.HeldBy))
	}
	return t.Flush()
}

// follow shows progress until nothing is pending. Off a terminal it prints a line for each change.
func (o operator) follow(ctx context.Context) error {
	terminal := isatty.IsTerminal(os.Stdout.Fd()) && !o.json
	if terminal {
		defer fmt.Println()
	}
	var first, last outbox.Counts
	for start, round := time.Now(), 0; ; round++ {
		n, err := o.counts(ctx)
		if err != nil {
			return err
		}
		if round == 0 {
			first = n
		}
		switch line := progress(first, n, time.Since(start)); {
		case o.json:
			err = printJSON("", n, "\n")
		case terminal:
			_, err = fmt.Printf("\r%-79s", line)
		case round == 0 || n != last:
			_, err = fmt.Println(line)
		}
		if err != nil || n.Pending == 0 || !wait.Sleep(ctx, 500*time.Millisecond) {
			return err
		}
		last = n
	}
}

func settled(n outbox.Counts) int { return display.Total(n) - n.Pending }

// progress guesses the time left from the rate since the first counts.
func progress(first, now outbox.Counts, watched time.Duration) string {
	const width = 20
	done, filled := settled(now), width
	if now.Pending > 0 {
		filled = width * done / (done + now.Pending)
	}
	line := fmt.Sprintf("[%-*s] %d/%d, %d rejected, %d unresolved", width, strings.Repeat("#", filled), done, done+now.Pending, now.Rejected, now.Unresolved)
	if gained := done - settled(first); gained > 0 && now.Pending > 0 {
		line += fmt.Sprintf(", %v left", (watched / time.Duration(gained) * time.Duration(now.Pending)).Round(time.Second))
	}
	return line
}
