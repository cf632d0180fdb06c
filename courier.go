package bird

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/option"
)

// Courier takes the steps of the retry loop one at a time, for a durable queue
// that keeps the state between them. It is what package outbox is built on.
// Applications use that package, or [Client.Submit]. It is safe for concurrent use.
type Courier struct {
	client   *Client
	settings *settings.Settings
}

// Courier returns a courier that works under the client's options and opts. The
// queue decides on resends and look-ups, so a client with [option.WithoutResend]
// is refused, and [option.WithLookupBeforeResend] has no effect.
func (c *Client) Courier(opts ...option.RequestOption) (*Courier, error) {
	s, err := c.settingsFor(settings.Submit, opts)
	switch {
	case err != nil:
		return nil, fmt.Errorf("bird: %w", err)
	case s.NoResend:
		return nil, errors.New("bird: a queue resends what is in doubt, which option.WithoutResend forbids")
	}
	return &Courier{c, s}, nil
}

// History is what a queue remembers of an operation, besides its InDoubtSince.
type History struct {
	// Attempts counts the earlier ones.
	Attempts int
	// SoleRun is set if the doubt is that of one attempt, with no refusal since.
	SoleRun bool
	// Cleared is set if a search has found nothing, after the list has had its lag.
	Cleared bool
}

// Trial is what came of [Courier.Attempt].
type Trial struct {
	// IDs has Bird's id for each accepted message. LegID is set for a call.
	IDs   []string
	LegID string

	// Made is false if the rate limit or the context kept the attempt from being made.
	Made bool
	// InDoubtUntil is set if this attempt failed but may have taken effect. It is
	// when Bird must have finished running it.
	InDoubtUntil time.Time
	// Refusal is set if Bird, or something before it, answered with a 4xx that ran nothing.
	Refusal *APIError
	// AccountTrouble is set if Refusal is about the account or the deployment, and
	// not the message. The outcome is then never rejected.
	AccountTrouble bool
	// Wait is the backoff before the next attempt, or as long as Bird asked for.
	Wait time.Duration
}

// turnPatience is the longest that Attempt waits at the rate limit. A queue spends
// a longer wait better with the operation at rest.
const turnPatience = 2 * time.Second

// Attempt sends op once, and updates its InDoubtSince, as Submit does. The hook
// and the logger are told of it as one more attempt of the same call.
func (c *Courier) Attempt(ctx context.Context, op *Operation, h History) (Trial, error) {
	s := *c.settings
	s.MaxElapsed = turnPatience
	var answer RawBody
	call, err := c.client.newCall(op, &s, rawReader{op: op, out: &answer})
	if err != nil {
		return Trial{}, err
	}
	call.attempts, call.doubt.Cleared = h.Attempts, h.Cleared
	if h.SoleRun {
		call.doubt.Inherited, call.doubt.Runs = false, 1
	}
	var trial Trial
	err = call.observe(ctx, func(ctx context.Context) (err error) {
		trial, err = c.try(ctx, &call, &answer)
		return err
	})
	return trial, err
}

func (c *Courier) try(ctx context.Context, call *call, answer *RawBody) (Trial, error) {
	if err := call.awaitTurn(ctx, 0); err != nil {
		return Trial{Wait: max(time.Until(call.retryAt), 0)}, call.giveUp(ctx, err)
	}

	v, report := call.observedAttempt(ctx)
	if v.Effect == verdict.Accepted {
		call.report(ctx, report, nil)
		return acceptedTrial(call.route, answer.Data), nil
	}
	trial, failed := Trial{Made: true}, call.conclude(ctx, v)
	if call.wasInDoubt {
		trial.InDoubtUntil = call.doubt.Until
	}
	if v.Effect == verdict.Refused || v.Effect == verdict.AccountRefused || v.Effect == verdict.RefusedBefore || v.Effect == verdict.Limited {
		trial.Refusal, trial.AccountTrouble = call.apiErr, isAccountTrouble(call.apiErr)
	}
	if trial.AccountTrouble && failed.Outcome == OutcomeRejected {
		failed.Outcome = OutcomeNotExecuted
	}
	if failed.Outcome == OutcomeNotExecuted || failed.Outcome == OutcomeUnknown {
		trial.Wait = max(c.Backoff(call.attempts), time.Until(call.retryAt))
		report.Retry, report.Wait = true, trial.Wait
	}
	call.report(ctx, report, nil)
	return trial, failed
}

func acceptedTrial(r route, body []byte) Trial {
	var answer struct {
		created
		LegID string    `json:"initial_leg_id"`
		Data  []created `json:"data"`
	}
	if jsondec.CheckSize(body) == nil {
		jsondec.Lenient(body, &answer)
	}
	if r.kind() != sendBatch && answer.ID != "" {
		answer.Data = []created{answer.created}
	}
	trial := Trial{Made: true, LegID: answer.LegID}
	for _, item := range answer.Data {
		trial.IDs = append(trial.IDs, item.ID)
	}
	return trial
}

func isAccountTrouble(refusal *APIError) bool {
	switch refusal.StatusCode {
	case http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusForbidden, http.StatusMisdirectedRequest, http.StatusTooManyRequests:
		return true
	}
	return refusal.Code == "" // it is not Bird's
}

// Backoff returns a jittered wait to follow so many failures.
func (c *Courier) Backoff(failures int) (wait time.Duration) {
	const enough = 64 // doublings to reach any maximum
	waits := newBackoff(c.settings)
	for range min(max(failures, 1), enough) {
		wait = nextWait(waits, c.settings)
	}
	return wait
}

// Room returns how many more requests of a lane Bird's answers have left room for.
// limited is false if they name no limit. With no room, there is some again at refill.
func (c *Courier) Room(lane string) (room int, refill time.Time, limited bool) {
	method, path, _ := strings.Cut(lane, " ")
	return c.client.pacer.Room(method, path)
}
