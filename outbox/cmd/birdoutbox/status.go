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

	"github.com/oncebird/bird/outbox"
)

// report is what status prints.
type report struct {
	outbox.Counts
	outbox.Stats
}

func (c *console) counts(ctx context.Context) (outbox.Counts, error) {
	if c.group != "" {
		return c.box.GroupCounts(ctx, c.group)
	}
	return c.box.Counts(ctx)
}

func (c *console) status(ctx context.Context) (err error) {
	if c.watch {
		return c.follow(ctx)
	}
	var r report
	if r.Counts, err = c.counts(ctx); err != nil {
		return err
	}
	if r.Stats, err = c.box.Stats(ctx); err != nil {
		return err
	}
	if err := c.printReport(r); err != nil || !c.check {
		return err
	}
	if problems := r.problems(c.maxAge, c.maxRejected); len(problems) > 0 {
		return errors.New("not healthy: " + strings.Join(problems, "; "))
	}
	return nil
}

// problems are what needs a person. A spent quota does not, unless it makes entries old.
func (r report) problems(maxAge time.Duration, maxRejected int) (found []string) {
	if r.Now.Sub(r.WorkerSeenAt) > time.Minute {
		found = append(found, "no worker has been alive in the last minute")
	}
	if r.Unresolved > 0 {
		found = append(found, fmt.Sprint(r.Unresolved, " unresolved"))
	}
	if r.RecentlyRejected > maxRejected {
		found = append(found, fmt.Sprint(r.RecentlyRejected, " rejected in the last hour"))
	}
	for _, lane := range r.Lanes {
		if lane.Held != "" && lane.Held != outbox.HoldQuota {
			found = append(found, fmt.Sprintf("%s is held: %s (%s)", lane.Lane, lane.Held, lane.HeldBy))
		}
		if lane.OldestDue > maxAge {
			found = append(found, fmt.Sprintf("%s has an entry that has been due for %v", lane.Lane, lane.OldestDue.Round(time.Second)))
		}
	}
	return found
}

func (c *console) printReport(r report) error {
	if c.json {
		return printJSON("", r, "\n")
	}
	fmt.Printf("pending     %d\naccepted    %d\nrejected    %d\nunresolved  %d\n", r.Pending, r.Accepted, r.Rejected, r.Unresolved)
	if r.Expired+r.Canceled > 0 {
		fmt.Printf("expired     %d\ncanceled    %d\n", r.Expired, r.Canceled)
	}
	if r.Skipped > 0 {
		fmt.Printf("skipped     %d\n", r.Skipped)
	}
	if len(r.Lanes) == 0 {
		return nil
	}
	fmt.Println()
	t := newTable()
	t.row("LANE", "BACKLOG", "IN DOUBT", "PAUSED", "WAITING", "OLDEST DUE", "WORKER SEEN", "HELD")
	for _, l := range r.Lanes {
		t.row(l.Lane, strconv.Itoa(l.Backlog), strconv.Itoa(l.InDoubt), strconv.Itoa(l.Paused), strconv.Itoa(l.Waiting), l.OldestDue.Round(time.Second).String(),
			cmp.Or(moment(l.WorkerSeenAt), "never"), strings.TrimSpace(string(l.Held)+" "+l.HeldBy))
	}
	return t.Flush()
}

// follow shows progress until nothing is pending. Off a terminal it prints a line for each change.
func (c *console) follow(ctx context.Context) error {
	terminal := isatty.IsTerminal(os.Stdout.Fd()) && !c.json
	if terminal {
		defer fmt.Println()
	}
	var first, last outbox.Counts
	for start, round := time.Now(), 0; ; round++ {
		n, err := c.counts(ctx)
		if err != nil {
			return err
		}
		if round == 0 {
			first = n
		}
		switch line := progress(first, n, time.Since(start)); {
		case c.json:
			err = printJSON("", n, "\n")
		case terminal:
			_, err = fmt.Printf("\r%-79s", line)
		case round == 0 || n != last:
			_, err = fmt.Println(line)
		}
		if last = n; err != nil || n.Pending == 0 {
			return err
		}
		select {
		case <-time.After(500 * time.Millisecond):
		case <-ctx.Done():
			return nil
		}
	}
}

func settled(n outbox.Counts) int {
	return n.Accepted + n.Rejected + n.Unresolved + n.Expired + n.Canceled + n.Skipped
}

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
