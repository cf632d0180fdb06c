package bird

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/internal/account"
	"github.com/oncebird/bird/internal/attempt"
	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/lookup"
	"github.com/oncebird/bird/internal/observe"
	"github.com/oncebird/bird/internal/pace"
	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/option"
)

// queueSender is the [bridge.Sender] of a client.
type queueSender struct {
	client   *Client
	settings *settings.Settings
	account  *account.Account
}

const (
	// turnPatience is the longest that a sender waits at the rate limit. A queue spends
	// a longer wait better with the request at rest.
	turnPatience = 2 * time.Second
	// readPatience bounds each of its reads.
	readPatience = 10 * time.Second
)

func (c queueSender) Looks() bool   { return !c.settings.NoLookup }
func (c queueSender) Resends() bool { return !c.settings.NoResend }

func (c queueSender) Guards() []guard.Func { return c.settings.Guards }
func (c queueSender) RotatesKey() bool     { return c.settings.RotatingKey }

func (c queueSender) WithCurrentKey(ctx context.Context) (bridge.Sender, bridge.Credential, error) {
	s := *c.settings
	key, err := s.APIKey(ctx)
	if err != nil {
		return nil, bridge.Credential{}, fmt.Errorf("getting the API key: %w", err)
	}
	s.APIKey, s.RotatingKey = func(context.Context) (string, error) { return key, nil }, false
	pinned, name := queueSender{c.client, &s, c.account}, account.NameOf(key, s.WorkspaceID)
	if c.settings.RotatingKey { // the next key may be another workspace's, whose list shows nothing of this one's
		pinned.account = c.client.others.Get(name, func() *account.Account { return c.client.newAccount(&s, c.account.Pacer) })
	}
	return pinned, bridge.Credential(name), nil
}

func (c queueSender) Aside() bridge.Sender {
	s := *c.settings
	s.AttemptHook, s.Logger, s.Observer, s.Header = nil, nil, nil, c.headerSaying(wire.AsideAgent)
	return queueSender{c.client, &s, c.account}
}

// headerSaying returns the client's headers, with a purpose at the end of the User-Agent.
func (c queueSender) headerSaying(purpose string) http.Header {
	header := http.Header{}
	maps.Copy(header, c.settings.Header)
	header.Set("User-Agent", cmp.Or(header.Get("User-Agent"), attempt.UserAgent)+purpose)
	return header
}

func (c queueSender) ReadOption() option.RequestOption {
	return func(s *settings.Settings) error {
		s.APIKey, s.RotatingKey = c.settings.APIKey, c.settings.RotatingKey
		s.Header = c.headerSaying(wire.LookupAgent)
		s.MaxRetries, s.MaxElapsed, s.Timeout = 0, 2*turnPatience, c.readTimeout()
		return nil
	}
}

func (c queueSender) readTimeout() time.Duration {
	return min(cmp.Or(c.settings.Timeout, readPatience), readPatience)
}

func (c queueSender) Attempt(ctx context.Context, order bridge.Order) (trial bridge.Trial, err error) {
	s := *c.settings
	s.MaxElapsed, s.MaxRetries, s.Guards = turnPatience, 0, nil
	op := operationOf(order.Request)
	op.InDoubtSince = order.Known.Since
	if err := op.Validate(); err != nil { // an earlier release may have taken what this one refuses
		refusal := doubt.Attempt{Verdict: verdict.Verdict{Effect: verdict.Refused}, Began: time.Now(), Ended: time.Now()}
		return bridge.Trial{Made: true, Attempt: refusal}, invalidCall(op, &s, err)
	}
	call, err := c.client.newCall(op, &s, rawReading(op.Method, nil))
	if err != nil {
		return bridge.Trial{Wait: c.Backoff(order.Earlier)}, err
	}
	call.account, call.permit = c.account, order.Permit
	call.attempts, call.doubt = order.Earlier, order.Known
	err = call.observed(ctx, func(ctx context.Context) (err error) {
		trial, err = c.try(ctx, &call)
		if failed, ok := asError(err); ok {
			failed.expires = time.Time{} // resending it is the queue's task, and no advice
		}
		return err
	})
	return trial, err
}

func (c queueSender) try(ctx context.Context, call *call) (bridge.Trial, error) {
	result := call.attempt(ctx, 0)
	told := max(time.Until(call.retryAt), 0)
	if result.NotMade != nil {
		return bridge.Trial{Unsafe: errors.Is(result.NotMade, ErrUnsafeToResend), Told: told, Wait: told}, call.giveUp(ctx, result.NotMade)
	}
	trial := bridge.Trial{
		Made: true, Attempt: call.ended(&result), Status: result.Response.Status, Code: result.Unexpected.Code,
	}
	report := call.Report(call.attempts, &result)
	defer func() { call.Tell(ctx, report) }()
	if trial.Effect == verdict.Accepted {
		trial.Receipts = call.Route.Receipts(result.Response.Body)
		return trial, nil
	}

	if err := call.unsafeToResend(0); err != nil {
		trial.Unsafe = true
		return trial, call.giveUp(ctx, err)
	}
	failed := call.conclude(ctx, result.Verdict)
	if failed.Outcome == OutcomeRejected && trial.AccountTrouble() {
		failed.Outcome = OutcomeNotExecuted
	}
	if failed.Outcome == OutcomeNotExecuted || failed.Outcome == OutcomeUnknown {
		trial.Told, trial.Wait = told, max(c.Backoff(call.attempts), told)
		report.Retry, report.Wait = true, trial.Wait
	}
	return trial, failed
}

func (c queueSender) Search(list *channel.List, sought proof.Sought) *lookup.Search {
	search := c.account.Lists.Watcher(list).Search(sought)
	search.Tell = teller(c.settings)
	return search
}

// readPage makes one attempt, on the caller's goroutine.
func (c queueSender) readPage(ctx context.Context, path string, _ time.Duration) lookup.Reply {
	reply := c.client.pageReader(c.settings)(ctx, path, c.readTimeout())
	teller(c.settings)(ctx, reply.Report)
	return reply
}

func (c queueSender) ReadAll(ctx context.Context, list *channel.List, sought proof.Sought) (proof.Evidence, error) {
	return lookup.ReadAll(ctx, list, sought, c.readPage)
}

func (c queueSender) Searching(ctx context.Context, r wire.Request) (context.Context, func(bool)) {
	if c.settings.Observer == nil {
		return ctx, func(bool) {}
	}
	return c.settings.Observer.Search(ctx, observe.Call{Method: r.Method, Path: r.Endpoint(), Key: r.Key})
}

func (c queueSender) LastPage(ctx context.Context, list *channel.List, span wire.Span) (channel.MarkedPage, doubt.Sight) {
	reply := c.readPage(ctx, list.PagePath(channel.CreatedIn(span), ""), 0)
	if reply.Err != nil {
		return channel.MarkedPage{}, reply.Sight
	}
	return list.Marks(reply.Body), doubt.Nothing
}

func (c queueSender) Workspace(ctx context.Context) (string, error) {
	var workspace struct {
		ID string `json:"id"`
	}
	reading := attempt.Reading{Expect: channel.Item, Decode: bridge.Into(&workspace)}
	read, result := c.client.readOnce(ctx, "/v1/workspace", c.settings, reading, c.readTimeout())
	if result.Verdict.Effect != verdict.Accepted {
		return "", read.fail(ctx, result.NotMade)
	}
	return workspace.ID, nil
}

func operationOf(r wire.Request) *Operation {
	return &Operation{Key: r.Key, Method: r.Method, Path: r.Path, ContentType: r.ContentType, Body: r.Body}
}

func (c queueSender) Backoff(failures int) (wait time.Duration) {
	const enough = 64 // doublings to reach any maximum
	waits := backoffOf(c.settings)
	for range min(max(failures, 1), enough) {
		wait = waits.Next()
	}
	return wait
}

func (c queueSender) Room(lane string) pace.Room {
	method, path, _ := strings.Cut(lane, " ")
	return c.account.Pacer.Room(method, path)
}
