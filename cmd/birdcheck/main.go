// Command birdcheck tries, against Bird itself, the facts that this library's safety
// rests on and that Bird's documents leave open. It sends email only to Bird's sandbox, and
// places a call only with -call.
//
// It exits with 1 if a fact that the library relies on is false, and with 2 if one
// could not be checked.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/option"
)

func main() {
	status, err := run()
	if err != nil {
		fmt.Fprintln(os.Stderr, "birdcheck:", err)
		status = exitUnchecked
	}
	os.Exit(status)
}

func run() (status int, err error) {
	var (
		asJSON   = flag.Bool("json", false, "print JSON in place of a table")
		dryRun   = flag.Bool("dry-run", false, "say what would be sent, and stop")
		from     = flag.String("from", "onboarding@messagebird.dev", "the sender's `address`")
		patience = flag.Duration("wait", 30*time.Second, "how long to wait for the list to show an email")
		callee   = flag.String("call", "", "also place one real call, to this `number` of yours")
		caller   = flag.String("call-from", "", "the `number` to call from, which the workspace may present")
	)
	flag.Parse()
	if flag.NArg() > 0 {
		return 0, errors.New("it takes no arguments, and reads the key from BIRD_API_KEY; see -help")
	}
	call, err := callTo(*callee, *caller)
	if err != nil {
		return 0, err
	}
	fmt.Fprintf(os.Stderr, "This makes up to %d send requests, which is within Bird's base quota. They come to 3 emails if Bird keeps its word.\n"+
		"All go to %s, which reaches no inbox. It also reads the email list and the workspace.\n", maxSends, sandbox)
	if call != nil {
		fmt.Fprintf(os.Stderr, "It then places one real call, from %s to %s, which Bird charges for. Answer it, listen to the end, and press %s.\n", call.From, call.To, wantedDigit)
	}
	if *dryRun {
		return 0, nil
	}
	// A retry or a look-up would hide what is being checked.
	client, err := bird.NewClient(option.WithMaxRetries(0), option.WithoutLookup(), option.WithTimeout(20*time.Second))
	if err != nil {
		return 0, err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	found := check(ctx, client, *from, *patience)
	if call != nil {
		checkCall(ctx, found, client, *call)
	}
	if *asJSON {
		out := json.NewEncoder(os.Stdout)
		out.SetIndent("", "  ")
		return found.exitStatus(), out.Encode(found)
	}
	return found.exitStatus(), found.print(os.Stdout)
}
