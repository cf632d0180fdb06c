// Command birdoutbox shows operators an outbox, and settles what is unresolved.
// It never calls Bird, and neither creates nor migrates a database.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/outbox/postgres"
)

const usage = `Usage: birdoutbox -db DATABASE COMMAND

Commands:
  status                 count the entries in each state, and show each lane
  status -watch          show progress until nothing is pending
  status -check          exit with 1 if a person is needed, as a health check
  list [STATE...]        list entries: unresolved, rejected, pending, expired,
                         canceled, skipped, accepted
  show KEY               show one entry, its fate and its chain
  cancel KEY             keep an entry from being sent
  erase KEY              cancel it, and remove its body, addresses and errors
  pause GROUP            hold a group's first attempts
  resume GROUP           let them go again
  resolve KEY [ID...]    record that an unresolved entry did take effect
  retry KEY              have the workers send an unresolved or rejected entry anew;
                         an unresolved one is looked for first, and can go twice
  restored TIME          put in doubt what may have gone since a backup was taken,
                         such as 2026-03-01T02:00:00Z; run it before any worker
  rebind                 free the outbox for another Bird workspace

With -group, status, list, cancel and erase are about one group.
Flags go anywhere. Put -- before a key that starts with a dash.
`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "birdoutbox:", text(withoutPasswords(strings.TrimPrefix(err.Error(), "outbox: "))))
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	var (
		c      console
		db     = flag.String("db", "", "the `database`: a SQLite file, a postgres:// URL or host=… dbname=… (default $BIRD_OUTBOX_DB)")
		schema = flag.String("schema", postgres.DefaultSchema, "the PostgreSQL `schema`")
	)
	flag.BoolVar(&c.json, "json", false, "print JSON in place of a table")
	flag.BoolVar(&c.watch, "watch", false, "with status, show progress until nothing is pending")
	flag.BoolVar(&c.check, "check", false, "with status, fail if no worker is alive, a lane is held by more than its quota,\nor an entry is unresolved, was rejected in the last hour, or has been due too long")
	flag.DurationVar(&c.maxAge, "max-age", time.Hour, "with -check, how long an entry may be due")
	flag.IntVar(&c.maxRejected, "max-rejected", 0, "with -check, how many entries may have been rejected in the last hour")
	flag.BoolVar(&c.force, "force", false, "take a group although it has no entries, as to pause it before they are added")
	flag.StringVar(&c.group, "group", "", "the `name` of a group")
	flag.Usage = func() {
		fmt.Fprint(flag.CommandLine.Output(), usage)
		flag.PrintDefaults()
	}
	words := parse(os.Args[1:])
	if len(words) == 0 {
		flag.Usage()
		os.Exit(2)
	}
	command, err := c.choose(words[0], words[1:])
	if err != nil {
		return fmt.Errorf("%w; see -help", err)
	}

	var release func()
	if c.box, release, err = open(ctx, pasted.Setting(cmp.Or(*db, os.Getenv("BIRD_OUTBOX_DB"))), pasted.Setting(*schema)); err != nil {
		return err
	}
	defer release()
	if err = c.checkGroup(ctx); err == nil {
		err = command(ctx)
	}
	return errors.Join(err, c.box.Close())
}

// parse reads the flags, and returns the words between them.
func parse(args []string) (words []string) {
	for len(args) > 0 {
		_ = flag.CommandLine.Parse(args) // it exits on an error
		rest := flag.Args()
		if used := len(args) - len(rest); len(rest) == 0 || used > 0 && args[used-1] == "--" {
			return append(words, rest...)
		}
		words, args = append(words, rest[0]), rest[1:]
	}
	return words
}
