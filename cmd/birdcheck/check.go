package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/oncebird/bird"
)

const subject = "birdcheck"

var (
	// The pacer needs a policy's name, what is left of it, and when it resets.
	stateHeader  = regexp.MustCompile(`^"?[\w.-]+"?.*(;\s*r=\d+.*;\s*t=\d+|;\s*t=\d+.*;\s*r=\d+)`)
	policyHeader = regexp.MustCompile(`^"?[\w.-]+"?.*(;\s*q=\d+.*;\s*w=\d+|;\s*w=\d+.*;\s*q=\d+)`)
)

// check makes at most maxSends sends.
func check(ctx context.Context, client *bird.Client, from string, patience time.Duration) *report {
	var (
		r = new(report)

		accepts   = r.fact("send", "A send is accepted, with an id", false)
		replay    = r.fact("replay", "The same key and body give the same id", true)
		header    = r.fact("replay_header", "A replay has Idempotency-Replay: true", true)
		conflict  = r.fact("changed_body", "The same key with another body gives E01005", true)
		stored    = r.fact("stored_refusal", "A refusal is stored under its key", false)
		long      = r.fact("long_key", "A key of 255 characters is replayed", true)
		nonASCII  = r.fact("non_ascii_key", "A key that is not ASCII is replayed", true)
		limits    = r.fact("rate_limit_headers", "RateLimit has r and t, and its policy q and w", true)
		clock     = r.fact("clock", "This machine's clock is within a minute of Bird's", true)
		workspace = r.fact("workspace", "The API key may read its workspace", false)
		watch     = listWatch{
			prober: prober{client, from}, patience: patience,
			allowed:  r.fact("list", "The API key may list emails", false),
			echoes:   r.fact("list_echo", "The list shows an email with its reference", true),
			metadata: r.fact("list_metadata", "The list shows an email with its metadata", true),
			filters:  r.fact("list_filter", "The list filters by reference", true),
		}
	)
	p, key := watch.prober, "birdcheck/"+rand.Text()

	read := p.request(ctx, http.MethodGet, "/v1/workspace", nil)
	workspace.settle(read, read.body.ID != "")

	first := p.send(ctx, key, key, subject)
	if accepts.settle(first, !first.failed); first.failed {
		return r
	}
	watch.await(ctx, first, key)
	limits.settle(first, stateHeader.MatchString(first.Header.Get("RateLimit")) && policyHeader.MatchString(first.Header.Get("RateLimit-Policy")))
	checkClock(clock, first)

	again := p.send(ctx, key, key, subject)
	replay.settle(again, again.body.ID == first.body.ID)
	header.settle(again, again.Replayed && !first.Replayed)
	changed := p.send(ctx, key, key, subject+", changed")
	conflict.settle(changed, changed.code == "E01005")

	refused := p.send(ctx, key+"/refused", key+"/refused", "")
	if !refused.inconclusive() {
		refused = p.send(ctx, key+"/refused", key+"/refused", "")
	}
	stored.settle(refused, refused.failed && refused.Replayed)

	checkKey := func(f *fact, oddKey string) {
		sent := p.send(ctx, oddKey, key+"/"+f.Name, subject)
		if f.settle(sent, false); !sent.failed {
			watch.await(ctx, sent, key+"/"+f.Name)
			again := p.send(ctx, oddKey, key+"/"+f.Name, subject)
			f.settle(again, again.body.ID == sent.body.ID)
		}
	}
	checkKey(long, key+strings.Repeat("x", 255-len(key)))
	checkKey(nonASCII, key+"/zoë/注文")

	watch.checkFilter(ctx, key+"/unused")
	r.ListLag, r.Lag = watch.advice()
	return r
}

func checkClock(f *fact, by answer) {
	date, err := http.ParseTime(by.Header.Get("Date"))
	if err != nil {
		f.Detail = "no Date header"
		return
	}
	apart := by.at.Sub(date).Abs().Truncate(time.Second)
	f.settle(by, apart < time.Minute)
	f.Detail = fmt.Sprint(apart, " apart")
}
