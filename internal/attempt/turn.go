package attempt

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oncebird/bird/internal/pace"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/transport"
)

// ErrRateLimited is matched by the error for a turn at the rate limit that did not come.
var ErrRateLimited = errors.New("rate limited")

var (
	errTurnTooLate  = fmt.Errorf("%w: its turn at the quota is too far off", ErrRateLimited)
	errStillWaiting = fmt.Errorf("%w: it was still waiting for its turn", ErrRateLimited)
)

// Place is where a call stands at the rate limit. Each attempt is given the one that the
// last returned, so that a retry goes before calls that came later.
type Place struct {
	// Start is what WithMaxElapsed counts from: the call's start, or the last success of
	// a line that it had to wait in.
	Start time.Time
	pace.Standing

	turn pace.Turn
}

// Waited returns the time that the call has spent in line.
func (p *Place) Waited() time.Duration { return p.turn.Waited }

// awaitTurn waits for the pause between attempts and for the rate limit. After a nil
// error, endTurn must follow.
func awaitTurn(ctx context.Context, r *Request, p Plan, obstacle Obstacle) (_ Place, comeBack time.Time, err error) {
	// A call that a spent quota refused spends its pause in the line, or later ones
	// would get ahead of it.
	if p.Pause > 0 && p.Place.Ordered {
		notBefore := time.Now().Add(p.Pause)
		if p.Place, comeBack, err = waitInLine(ctx, r, p, obstacle); err != nil {
			return p.Place, comeBack, err
		}
		if p.Pause = time.Until(notBefore); p.Pause <= 0 {
			return p.Place, time.Time{}, nil
		}
		p.Place = endTurn(r, p.Place, transport.Response{}, 0) // a turn that it slept on would hold up others
	}
	pace.Sleep(ctx, p.Pause)
	if err := obstacle(p.Place.Start, r.Pacer == nil); err != nil || r.Pacer == nil {
		return p.Place, time.Time{}, err
	}
	return waitInLine(ctx, r, p, obstacle)
}

func waitInLine(ctx context.Context, r *Request, p Plan, obstacle Obstacle) (place Place, comeBack time.Time, _ error) {
	place = p.Place
	limits := pace.Limits{Since: place.Start, Patience: r.Settings.MaxElapsed}
	limits.Deadline, _ = ctx.Deadline()
	if !p.DoubtSince.IsZero() {
		limits.Deadline = wire.Earliest(limits.Deadline, p.DoubtSince.Add(wire.ResendWindow))
	}
	ok, comeBack := r.Pacer.Wait(ctx, &place.turn, r.Method, r.Endpoint(), limits)
	switch {
	case !ok && ctx.Err() != nil:
		return place, comeBack, errStillWaiting
	case !ok:
		return place, comeBack, errTurnTooLate
	}

	place.Start = wire.Latest(place.Start, place.turn.LineMoved)
	keepsTurn := false
	defer func() { // the turn goes back also if a guard panics
		if !keepsTurn {
			place = endTurn(r, place, transport.Response{}, 0)
		}
	}()
	err := obstacle(place.Start, true)
	keepsTurn = err == nil
	return place, time.Time{}, err
}

func endTurn(r *Request, place Place, answer transport.Response, retryAfter time.Duration) Place {
	if r.Pacer != nil {
		place.Standing = r.Pacer.Done(&place.turn, answer.Status, answer.Header, retryAfter)
		place.Start = wire.Latest(place.Start, place.turn.LineMoved)
	}
	return place
}
