// Command birdsandbox serves the stand-in of package birdtest to programs in any
// language. Its first line of output is its URL. It runs until interrupted.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/pasted"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "birdsandbox:", err)
		os.Exit(1)
	}
}

func run() error {
	var (
		opts          []birdtest.Option
		script, drawn faultList
		unsubscribed  []string
		emailFates    = map[string]bird.EmailStatus{}
		digits        = map[string]string{}

		addr     = flag.String("addr", "127.0.0.1:8317", "`address` to listen on; port 0 picks a free one")
		remote   = flag.Bool("allow-remote", false, "allow an -addr that is not on loopback, as in a container; there is no login")
		rate     = flag.Float64("fault-rate", 0, "`share` of requests to spoil, from 0 to 1")
		seed     = flag.Uint64("seed", 1, "seed for -fault-rate")
		weak     = flag.Bool("weak", false, "run a request again if its answer was not stored")
		lag      = flag.Duration("list-lag", 0, "hide each new message and leg for this long")
		delivery = flag.Duration("delivery-time", 100*time.Millisecond, "time until an email or a call is final")
		hookURL  = flag.String("webhook-url", "", "post signed events to this `URL`")
		secret   = flag.String("webhook-secret", birdtest.WebhookSecret, "`secret` to sign events with")
		copies   = flag.Int("webhook-copies", 1, "send each event up to this many `times`")
		spread   = flag.Duration("webhook-spread", 0, "delay each event by up to this long, so that they come in no order")
		open     = flag.Bool("whatsapp-open", false, "take any WhatsApp content, as if every contact had just written")
		callRate = flag.Int("calls-per-second", 0, "reject the legs of any more new calls than this `many` a second")
		liveMost = flag.Int("calls-at-once", 0, "reject the legs of any more live calls than this `many`")
		memory   = flag.Int("memory", 128, "`MiB` of history to keep; the oldest messages and keys go first")
	)
	flag.Var(&script, "script", "`faults` for the first requests, in order, such as drop-after,none,status-before=503\nany of: "+faultNames)
	flag.Var(&drawn, "faults", "`faults` that -fault-rate draws from (default: drops, cuts, stalls, 5xx and 429)")
	flag.Func("quota", "a rate limit as `policy=limit/window`, such as email_send=10/60s; can be repeated", func(text string) error {
		opt, err := parseQuota(text)
		opts = append(opts, opt)
		return err
	})
	flag.Func("host", "also answer to this `name` with dots, such as host.docker.internal; can be repeated", func(name string) error {
		opts = append(opts, birdtest.WithHostName(name))
		return nil
	})
	flag.Func("origin", "let the inbox's buttons work under this `origin`, behind a proxy that changes Host; can be repeated", func(origin string) error {
		opts = append(opts, birdtest.WithTrustedOrigin(origin))
		return nil
	})
	for name, status := range map[string]bird.EmailStatus{"bounce": bird.EmailStatusBounced, "complain": bird.EmailStatusComplained} {
		flag.Func(name, "have mail to this `address` end as "+string(status)+", which suppresses it; can be repeated", func(address string) error {
			if !strings.Contains(address, "@") {
				return errors.New("it must be an email address")
			}
			emailFates[address] = status
			return nil
		})
	}
	flag.Func("unsubscribed", "reject marketing mail to this `address` after accepting it; can be repeated", func(address string) error {
		unsubscribed = append(unsubscribed, address)
		return nil
	})
	flag.Func("digit", "what someone presses when a call asks, as `number=digit`, such as +12025550178=1; can be repeated", func(text string) error {
		typed, digit, _ := strings.Cut(text, "=")
		number, err := pasted.Phone(typed)
		if digit = pasted.Trim(digit); err != nil || !strings.HasPrefix(number, "+") || digit == "" || strings.Trim(digit, "0123456789*#") != "" {
			return errors.New("it must look like +12025550178=1")
		}
		digits[number] = digit
		return nil
	})
	flag.Parse()
	listenAt, err := net.ResolveTCPAddr("tcp", *addr)
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; see -help", flag.Arg(0))
	case err != nil:
		return fmt.Errorf("-addr: %w", err)
	case !listenAt.IP.IsLoopback() && !*remote:
		return fmt.Errorf("-addr %s would let other machines read every message and code; add -allow-remote if you mean that", *addr)
	case len(drawn) > 0 && *rate == 0:
		return errors.New("-faults needs a -fault-rate; to spoil the first requests, use -script")
	}

	opts = append(opts, birdtest.WithInbox(), birdtest.WithTestKeysOnly(), birdtest.WithAddr(listenAt.String()), birdtest.WithRandomFaults(*seed, *rate, drawn...),
		birdtest.WithListLag(*lag), birdtest.WithDeliveryTime(*delivery), birdtest.WithMemoryLimit(*memory<<20), birdtest.WithCallLimits(*callRate, *liveMost))
	if *weak {
		opts = append(opts, birdtest.WithWeakIdempotency())
	}
	if *open {
		opts = append(opts, birdtest.WithOpenWhatsAppWindow())
	}
	if *hookURL != "" {
		opts = append(opts, birdtest.WithWebhookURL(*hookURL, *secret), birdtest.WithWebhookDisorder(*seed, *copies, *spread))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	srv, err := birdtest.Start(opts...)
	if err != nil {
		return err
	}
	defer srv.Close()
	srv.Inject(script...)
	for _, address := range unsubscribed {
		srv.Unsubscribe(address)
	}
	for address, status := range emailFates {
		srv.SetEmailFate(address, status)
	}
	for number, digit := range digits {
		srv.SetDigit(number, digit)
	}

	fmt.Println(srv.URL)
	fmt.Fprintf(os.Stderr, "A stand-in for Bird: nothing is delivered. Use any key like %s.\nOpen that URL in a browser to see what was sent.\n", birdtest.APIKey)
	if !listenAt.IP.IsLoopback() {
		fmt.Fprintf(os.Stderr, "Warning: anyone who can reach %s can read every message and code, and spoil requests. There is no login.\n", *addr)
	}
	<-ctx.Done()
	return nil
}

func parseQuota(text string) (birdtest.Option, error) {
	policy, rest, _ := strings.Cut(text, "=")
	count, period, _ := strings.Cut(rest, "/")
	limit, countErr := strconv.Atoi(count)
	window, periodErr := time.ParseDuration(period)
	if countErr != nil || periodErr != nil {
		return nil, errors.New("it must look like email_send=10/60s")
	}
	return birdtest.WithQuota(policy, limit, window), nil
}
