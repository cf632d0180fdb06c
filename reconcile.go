package bird

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/option"
)

const (
	// clockAllowance is how far this machine's clock may be ahead of Bird's.
	clockAllowance = 2 * time.Minute
	// maxLookup bounds the rows read for one filter.
	maxLookup = 10 * maxPageSize
)

// Verdict is what Bird's lists show of an operation.
type Verdict int

const (
	// VerdictNotFound means that nothing like it is listed. Lists can lag, so
	// that is no proof that nothing was sent.
	VerdictNotFound Verdict = iota
	// VerdictCandidates means that there are look-alikes for a person to judge.
	VerdictCandidates
	// VerdictFound is proof that the operation took effect.
	VerdictFound
)

// String returns not_found, candidates or found.
func (v Verdict) String() string {
	return enumName([]string{"not_found", "candidates", "found"}, int(v))
}

// MarshalText returns the same as String.
func (v Verdict) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// Reconciliation is the result of [Client.Reconcile].
type Reconciliation struct {
	Verdict Verdict
	// IDs are one per message, in the order of the request, for VerdictFound,
	// and otherwise those of the look-alikes.
	IDs []string
	// Matches are all that was listed, by Index and then oldest first. Two exact
	// ones with the same Index mean that Bird ran the request twice.
	Matches []Match
}

// Match is a listed email or call that resembles the one in an operation.
type Match struct {
	// Index is the place in the batch of the message that it resembles.
	Index int
	// ID is the message's or the call's. LegID is set for a call.
	ID        string
	LegID     string
	Reference string
	CreatedAt time.Time
	// Exact means that it has the message's reference and its recipients, and is
	// not older than the doubt. That is proof if the reference is unique to it.
	Exact bool
}

// Reconcile looks for op in Bird's lists. It only reads. Use it when an
// operation is in doubt and can no longer be resent.
//
// Proof needs the key in the email's reference ([option.WithKeyAsReference]),
// the same recipients, and a creation time no earlier than op's doubt, less
// 2 minutes for the clocks. A batch needs all of its messages listed. A call
// has candidates at best.
//
// For any other operation it cannot tell, and returns an error that matches
// errors.ErrUnsupported. Its errors are about the reading, not about op.
func (c *Client) Reconcile(ctx context.Context, op *Operation, opts ...option.RequestOption) (Reconciliation, error) {
	s, err := c.settingsFor(settings.Submit, opts)
	if op == nil {
		op, err = &Operation{}, errors.New("the operation is nil")
	}
	if err != nil {
		return Reconciliation{}, cannotTell(op, err)
	}
	search := search{client: c, op: op, opts: opts}
	if since := earliest(op.InDoubtSince, s.InDoubtSince); !since.IsZero() || !op.CreatedAt.IsZero() {
		search.since = cmp.Or(since, op.CreatedAt).Add(-clockAllowance)
	}
	switch op.Method + " " + op.endpoint() {
	case http.MethodPost + " " + messagesPath, http.MethodPost + " " + batchesPath:
		return search.emails(ctx)
	case http.MethodPost + " " + callsPath:
		return search.calls(ctx)
	}
	return Reconciliation{}, cannotTell(op, fmt.Errorf("%w: only emails, batches and calls are listed", errors.ErrUnsupported))
}

func cannotTell(op *Operation, why error) error {
	e := newError(op, fmt.Errorf("cannot tell whether it took effect: %w", why))
	e.Outcome, e.expires = OutcomeUnknown, time.Time{}
	return e
}

// search is one run of Reconcile.
type search struct {
	client *Client
	op     *Operation
	opts   []option.RequestOption
	// since is zero if op has no times, and then nothing is proof.
	since time.Time
}

func (s search) calls(ctx context.Context) (Reconciliation, error) {
	var sent struct {
		From string `json:"from"`
		To   string `json:"to"`
	}
	if json.Unmarshal(s.op.Body, &sent) != nil || sent.From == "" || sent.To == "" {
		return Reconciliation{}, cannotTell(s.op, errors.New("the body is not a call"))
	}
	params := VoiceLegsListParams{Limit: maxPageSize, Direction: "outbound", From: sent.From, To: sent.To, StartedAfter: s.since}
	var matches []Match
	rows := 0
	for leg, err := range s.client.Voice.Legs.List(ctx, params, s.opts...) {
		if err != nil {
			return Reconciliation{}, err
		}
		if leg.From == sent.From && leg.To == sent.To && !s.tooOld(leg.StartedAt) {
			matches = append(matches, Match{ID: cmp.Or(leg.CallID, leg.ID), LegID: leg.ID, CreatedAt: leg.StartedAt})
		}
		if rows++; rows == maxLookup {
			break
		}
	}
	return lookAlikes(matches), nil
}

// tooOld is false for an unreadable time, which makes a look-alike but no proof.
func (s search) tooOld(t time.Time) bool { return !t.IsZero() && t.Before(s.since) }

func lookAlikes(matches []Match) Reconciliation {
	slices.SortStableFunc(matches, func(a, b Match) int { return cmp.Or(a.Index-b.Index, a.CreatedAt.Compare(b.CreatedAt)) })
	r := Reconciliation{Matches: matches}
	for _, match := range matches {
		r.Verdict, r.IDs = VerdictCandidates, append(r.IDs, match.ID)
	}
	return r
}
