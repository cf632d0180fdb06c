package bird

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/lookup"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/option"
)

// This file is the client's side of package bridge.

// door has an unexported name, so that embedding it adds no field to the public API.
type door = bridge.Door[Sendable]

// inside is what the door leads to.
type inside struct{ client *Client }

func (in inside) Call(ctx context.Context, r request, opts []option.RequestOption) error {
	op, s, err := in.client.freeze(settings.Call, r, opts)
	if err != nil {
		return err
	}
	_, err = in.client.run(ctx, op, s, typedReading(r))
	return err
}

func (inside) Fail(r request, cause error) error {
	e := newError(&Operation{Method: r.Method, Path: r.Path}, cause)
	e.Attempts = 1
	return e
}

func (in inside) Freeze(message Sendable, opts ...option.RequestOption) (wire.Request, error) {
	r := request{Err: errors.New("the message is nil")}
	if v := reflect.ValueOf(message); v.IsValid() && (v.Kind() != reflect.Pointer || !v.IsNil()) {
		r = message.sendRequest()
	}
	op, err := in.client.prepare(r, opts)
	if err != nil {
		return wire.Request{}, err
	}
	return op.request(), nil
}

func (in inside) Courier(opts ...option.RequestOption) (bridge.Courier, error) {
	s, err := in.client.settingsFor(settings.Submit, opts)
	switch {
	case err != nil:
		return nil, fmt.Errorf("bird: %w", err)
	case s.NoResend:
		return nil, errors.New("bird: a queue resends what is in doubt, which option.WithoutResend forbids")
	}
	return courier{in.client, s}, nil
}

type courier struct {
	client   *Client
	settings *settings.Settings
}

// turnPatience is the longest that a courier waits at the rate limit. A queue spends
// a longer wait better with the request at rest.
const turnPatience = 2 * time.Second

func (c courier) Attempt(ctx context.Context, r wire.Request, known doubt.State, earlier int) (trial bridge.Trial, err error) {
	s := *c.settings
	s.MaxElapsed, s.MaxRetries = turnPatience, 0
	op := operationOf(r)
	op.InDoubtSince = known.Since
	call, err := c.client.newCall(op, &s, rawReading(r.Method, nil))
	if err != nil {
		return bridge.Trial{InDoubt: known.InDoubt()}, err
	}
	call.attempts, call.doubt = earlier, known
	err = call.observed(ctx, func(ctx context.Context) (err error) {
		trial, err = c.try(ctx, &call)
		return err
	})
	trial.InDoubt = call.doubt.InDoubt()
	return trial, err
}

func (c courier) try(ctx context.Context, call *call) (bridge.Trial, error) {
	result := call.attempt(ctx, 0)
	if result.NotMade != nil {
		return bridge.Trial{Wait: max(time.Until(call.retryAt), 0)}, call.giveUp(ctx, result.NotMade)
	}
	trial, report := bridge.Trial{Made: true}, call.Report(call.attempts, &result)
	defer func() { call.Tell(ctx, report) }()

	switch result.Verdict.Effect {
	case verdict.Accepted:
		trial.Receipts = call.Route.Receipts(result.Response.Body)
		return trial, nil
	case verdict.Refused, verdict.AccountRefused, verdict.RefusedBefore, verdict.Limited:
		trial.Refusal = &bridge.Refusal{Status: result.Response.Status, Code: result.Unexpected.Code, Replayed: result.Response.Replayed}
	case verdict.Maybe, verdict.Nothing, verdict.Conflict:
	}
	if call.wasInDoubt {
		trial.InDoubtUntil = call.doubt.Until
	}
	failed := call.conclude(ctx, result.Verdict)
	if failed.Outcome == OutcomeRejected && trial.Refusal.AccountTrouble() {
		failed.Outcome = OutcomeNotExecuted
	}
	if failed.Outcome == OutcomeNotExecuted || failed.Outcome == OutcomeUnknown {
		trial.Wait = max(c.Backoff(call.attempts), time.Until(call.retryAt))
		report.Retry, report.Wait = true, trial.Wait
	}
	return trial, failed
}

func (c courier) OpenSearch(r wire.Request) (*lookup.Search, error) {
	// The queue repeats a search that fails, so each read gets only a few quick retries.
	s := *c.client.settings
	s.MaxRetries, s.MaxElapsed = 2, settings.Default().MaxElapsed
	return c.client.openSearch(operationOf(r), &s)
}

func operationOf(r wire.Request) *Operation {
	return &Operation{Key: r.Key, Method: r.Method, Path: r.Path, ContentType: r.ContentType, Body: r.Body}
}

func (c courier) Backoff(failures int) (wait time.Duration) {
	const enough = 64 // doublings to reach any maximum
	waits := backoffOf(c.settings)
	for range min(max(failures, 1), enough) {
		wait = waits.Next()
	}
	return wait
}

func (c courier) Room(lane string) (room int, refill time.Time, limited bool) {
	method, path, _ := strings.Cut(lane, " ")
	return c.client.sender.Pacer.Room(method, path)
}
