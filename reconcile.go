package bird

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/lookup"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/option"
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

// Match is a listed message or call that resembles the one in an operation.
type Match struct {
	// Index is the place in the batch of the message that it resembles.
	Index int
	// ID is the message's or the call's. LegID is set for a call.
	ID        string
	LegID     string
	Reference string
	CreatedAt time.Time
	// Exact means that it agrees with the message in all that is compared, and is
	// from the time of the doubt. That is proof if the reference is unique to it.
	Exact bool
}

// Reconcile looks for op in Bird's lists. It only reads. Use it when an
// operation is in doubt and can no longer be resent.
//
// Proof is a listed message that carries the key, was created in the 3 hours from op's
// doubt, and differs in nothing that can be compared: its recipients, and an email's
// sender and subject. Times go by Bird's clock, give or take 3 seconds. A key that the
// client made is proof by itself. A batch needs all of its messages listed. A call has
// candidates at best, and so has an operation that met a key conflict.
//
// It returns an error if there is too much to read, and for any other operation one that
// matches errors.ErrUnsupported. Its errors are about the reading, not about op.
func (c *Client) Reconcile(ctx context.Context, op *Operation, opts ...option.RequestOption) (Reconciliation, error) {
	s, err := c.settingsFor(settings.Submit, opts)
	if op == nil {
		op, err = &Operation{}, errors.New("the operation is nil")
	}
	if err != nil {
		return Reconciliation{}, cannotTell(op, err)
	}
	sought, err := op.sought()
	if err != nil {
		return Reconciliation{}, cannotTell(op, err)
	}
	// An operation that is free of doubt here may have been sent from a copy.
	known := op.known().MayHaveGoneAt(s.InDoubtSince)
	if !known.InDoubt() {
		known = known.MayHaveGoneAt(op.CreatedAt)
	}
	if known.InDoubt() {
		sought.Doubt = periodOf(known, time.Now())
	}
	sought.Contested = known.Conflict
	if !op.hasMadeKey() {
		history := c.keys.History(c.account.Name, op.request())
		sought.Contested, sought.Others = sought.Contested || history.Contested, history.Others
	}

	found, err := lookup.ReadAll(ctx, channel.RouteOf(op.request()).List(), sought, c.retryingReader(s))
	if _, ofARead := asError(err); ofARead {
		return Reconciliation{}, err
	}
	if err != nil && !found.Proven() {
		return Reconciliation{}, cannotTell(op, err)
	}

	var r Reconciliation
	for _, m := range found.Matches {
		r.Matches = append(r.Matches, Match{Index: m.Index, ID: m.ID, LegID: m.LegID, Reference: m.Reference, CreatedAt: m.CreatedAt, Exact: m.Exact})
	}
	if found.Proven() {
		r.Verdict = VerdictFound
		for _, listed := range found.Proof {
			r.IDs = append(r.IDs, listed.ID)
		}
		return r, nil
	}
	for _, match := range found.Matches {
		r.Verdict, r.IDs = VerdictCandidates, append(r.IDs, match.ID)
	}
	return r, nil
}

// retryingReader reads each page as a call of its own, with the retries and the waits of s.
func (c *Client) retryingReader(s *settings.Settings) lookup.Reader {
	own := *s
	own.ResponseInto = nil
	return func(ctx context.Context, path string, _ time.Duration) lookup.Reply {
		read, err := c.run(ctx, &Operation{Method: http.MethodGet, Path: path}, &own, pageReading)
		return lookup.Reply{Response: read.answer, Err: err}
	}
}

func cannotTell(op *Operation, why error) error {
	return unknownError(op, fmt.Errorf("cannot tell whether it took effect: %w", why))
}
