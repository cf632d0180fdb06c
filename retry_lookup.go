package bird

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/pace"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/internal/wire"
)

// Why a look-up does not allow a resend.
var (
	errShortOfProof = errors.New("it is not resent, as Bird lists its key on messages that do not prove all of it")
	errLagNotOver   = errors.New("it is not resent, as Bird's list may not show it yet")
)

// mustLook reports whether the list has to be read before another attempt.
func (c *call) mustLook() bool {
	if !c.Settings.Lookup || c.Settings.NoResend || !c.doubt.InDoubt() || c.doubt.Cleared {
		return false
	}
	if c.search == nil {
		c.search, _ = c.client.newSearch(c.op, lookupSettings(c.Settings), c.doubt.Since)
	}
	return c.search != nil && c.search.provable()
}

// lookUntilClear reads the list, first after pause, until it has proof or until a
// resend is safe. It returns an error if it can get to neither.
func (c *call) lookUntilClear(ctx context.Context, pause time.Duration) (proven bool, err error) {
	lag := c.Settings.LookupLag
	// From listedAt the list should show an attempt that Bird has finished, and
	// from clearAt also one that it went on running.
	listedAt, clearAt := c.doubt.Ended.Add(lag), c.doubt.Until.Add(lag)
	next := wire.Earliest(time.Now().Add(pause), listedAt)
	notBefore := next

	var obstacle error // to a resend, after the last look
	for {
		if err := c.limitReached(ctx, c.place.Start, time.Until(next)); err != nil {
			return false, cmp.Or(causesOf(obstacle, c.stopCause(ctx, err)), err)
		}
		pace.Sleep(ctx, time.Until(next))
		proven, obstacle = c.look(ctx, notBefore)
		var unreadable *unreadableList
		switch now := time.Now(); {
		case proven:
			return true, nil
		case obstacle == nil && !notBefore.Before(clearAt):
			c.doubt.Cleared = true
			return false, nil
		case errors.As(obstacle, &unreadable) && unreadable.state(ctx) == bridge.ListRefused:
			return false, obstacle
		case unreadable != nil:
			// The same notBefore, so that a shared scan goes on where it failed.
			next = now.Add(max(c.backoff.Next(), time.Until(unreadable.retryAt())))
			if !next.Before(clearAt) {
				notBefore = wire.Latest(notBefore, clearAt)
			}
			continue
		case notBefore.Before(listedAt):
			next = listedAt
		case notBefore.Before(clearAt):
			next = wire.Earliest(now.Add(max(lag, c.Settings.BackoffMax)), clearAt)
		default:
			next = now.Add(c.backoff.Next())
		}
		if notBefore = next; obstacle == nil {
			obstacle = errLagNotOver
		}
	}
}

// lookOnce gives a call that will not be resent a last chance of proof.
func (c *call) lookOnce(ctx context.Context) (proven bool) {
	listedAt := c.doubt.Ended.Add(c.Settings.LookupLag)
	if c.limitReached(ctx, c.place.Start, time.Until(listedAt)) != nil {
		return false
	}
	pace.Sleep(ctx, time.Until(listedAt))
	proven, _ = c.look(ctx, listedAt)
	return proven
}

// look reads the list once. With proof it ends the call as accepted. With neither
// proof nor an obstacle, the list shows nothing of the operation.
func (c *call) look(ctx context.Context, notBefore time.Time) (proven bool, obstacle error) {
	found, complete, err := c.search.run(ctx, notBefore)
	switch {
	case err != nil:
		return false, &unreadableList{err}
	case found.Proven():
		c.answer = c.Route.ListedAnswer(found.Proof)
		if c.Decode != nil {
			c.Decode(c.answer.Body)
		}
		return true, nil
	case found.KeyListed:
		return false, errShortOfProof
	case !complete:
		return false, &unreadableList{errTooManyRows}
	}
	return false, nil
}

// unreadableList is a failed look-up. It does not unwrap to the read's own error,
// whose outcome and status would be taken for those of the send.
type unreadableList struct{ read error }

func (e *unreadableList) Error() string {
	cause := e.read
	if failed, ok := asError(cause); ok {
		cause = causesOf(failed.causes...)
	}
	return fmt.Sprintf("it is not resent, as Bird's list could not be read: %v", cause)
}

// state says whether the list may be readable later.
func (e *unreadableList) state(ctx context.Context) bridge.ListState {
	failed, ok := asError(e.read)
	var answer *APIError
	switch {
	case errors.Is(e.read, ErrRateLimited), ctx.Err() != nil:
		return bridge.ListBusy
	case ok && !failed.transient && errors.As(failed, &answer) && answer.StatusCode/100 == 4 && answer.Code != wire.CodeInvalidCursor:
		return bridge.ListRefused
	}
	return bridge.ListDown
}

func (e *unreadableList) retryAt() time.Time {
	if failed, ok := asError(e.read); ok {
		return failed.RetryAt
	}
	return time.Time{}
}

// lookupSettings give each read of a look-up a few retries of its own. The look-up
// itself is repeated for as long as the call's limits allow.
func lookupSettings(s *settings.Settings) *settings.Settings {
	own := *s
	own.MaxRetries = 2
	return &own
}
