package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/wire"
)

// listPatience is how long a resend waits for a list that is down. After that the
// key alone has to do, while it still can.
const listPatience = 15 * time.Minute

var (
	errPartlyListed = errors.New("it is not resent, as Bird lists its key on messages that do not prove all of it")
	errOtherWireKey = errors.New("it was restored from a backup, and may have gone under another wire key")
	errUnwanted     = errors.New("it was canceled or expired while in doubt, so it is not resent")
	errRestOfBatch  = errors.New("another message of its batch has settled or is gone, so it is not resent")
)

// lookUp decides on a request in doubt, or returns nil to have it resent. cleared is
// then set if Bird's list has had its lag, and shows nothing of the request.
func (l *lane) lookUp(ctx context.Context, c *claim, op wire.Request) (d *decision, cleared bool) {
	clearAt := l.clearAt(c)
	if !time.Now().Before(c.earliestLocal(c.doubtSince).Add(wire.ResendWindow)) {
		return l.conclude(c, l.search(ctx, c, op, true), bird.ErrKeyExpired), false
	}
	if c.probe && c.now < clearAt && c.batch { // an early look would cost pages, and probe nothing
		return c.keep(millis(clearAt-c.now), nil), false
	}

	found := l.search(ctx, c, op, c.mayHaveMoved())
	if c.mayHaveMoved() && (found.State != bridge.ListHasNothing || !found.Provable) {
		return l.conclude(c, found, errOtherWireKey), false
	}
	switch found.State {
	case bridge.ListProves:
		return l.conclude(c, found, errPartlyListed).signaling(signalWorks), false
	case bridge.ListHasKey:
		return l.lookAgain(c, found, errPartlyListed), false
	case bridge.ListHasNothing:
		if c.now < clearAt {
			return l.lookAgain(c, found, nil), false
		}
		c.listDownSince = 0
		return nil, true
	case bridge.ListBusy, bridge.ListDown:
		if found.State == bridge.ListBusy || c.listDownSince == 0 || millis(c.now-c.listDownSince) < listPatience {
			return l.lookAgain(c, found, found.Err), false
		}
	case bridge.ListCannotProve, bridge.ListRefused:
	}
	return nil, false
}

// unlessWanted decides on a request that is about to be resent, unless that is still
// wanted. It reads the ledger again, since the look-up can have taken long.
func (l *lane) unlessWanted(ctx context.Context, c *claim, op wire.Request) *decision {
	var wanted []int
	err := l.read(ctx, func(s session) (err error) {
		wanted, err = query(ctx, s, scanOne[int], `
			SELECT CASE WHEN `+unwanted+` THEN 0 ELSE 1 END FROM {entries} WHERE `+unsettled+` AND wire_key = $1 AND state NOT IN ('canceled', 'expired')`, c.wireKey)
		return err
	})
	switch {
	case err != nil, len(wanted) != len(c.members): // an event has settled one
		return c.keep(l.courier.Backoff(c.attempts), err)
	case !slices.Contains(wanted, 1):
		return l.conclude(c, l.search(ctx, c, op, true), errUnwanted)
	}
	return nil
}

// clearAt is when Bird's list should show the request, if it took effect.
func (l *lane) clearAt(c *claim) int64 { return c.doubtUntil + l.config.listLag.Milliseconds() }

// mayHaveMoved reports whether the ledger can have lost track of the request's wire key.
func (c *claim) mayHaveMoved() bool { return c.restoredAt != 0 && (c.batch || c.packing != frozen) }

func (l *lane) search(ctx context.Context, c *claim, op wire.Request, lookAlikes bool) bridge.Finding {
	// References hold the entries' own keys, whatever the wire key is.
	sought := bridge.Sought{
		Keys: pluck(c.members, member.key), Since: timeOf(c.doubtSince), Until: timeOf(c.doubtUntil),
		NotBefore: c.latestLocal(min(l.clearAt(c), c.now)), Apart: c.restoredAt != 0, LookAlikes: lookAlikes,
	}
	return bridge.Search(ctx, l.courier, op, sought)
}

// lookAgain keeps a request in doubt for another look-up.
func (l *lane) lookAgain(c *claim, found bridge.Finding, why error) *decision {
	// The wait grows with the doubt's age, since a look-up is no attempt.
	wait := max(l.courier.Backoff(c.attempts), min(millis(c.now-c.doubtUntil)/2, l.config.backoffMax))
	if untilClear := millis(l.clearAt(c) - c.now); found.Err == nil && untilClear > 0 {
		wait = min(max(wait, l.config.listLag, time.Second), untilClear)
	}
	d := c.keep(max(wait, min(time.Until(found.RetryAt), maxToldWait)), why)
	switch {
	case found.State == bridge.ListDown:
		d.signal, d.listDownSince = signalListDown, cmp.Or(c.listDownSince, c.now)
	case found.Err == nil:
		d.signal, d.listDownSince = signalListUp, 0
	}
	return d
}

// conclude ends a request that will not be sent again. What is proven is accepted,
// and the rest is unresolved for a reason, once the list has had its chance.
func (l *lane) conclude(c *claim, found bridge.Finding, reason error) *decision {
	mayYetShow := c.now < l.clearAt(c) && (found.State == bridge.ListHasKey || found.State == bridge.ListHasNothing)
	switch {
	case found.State == bridge.ListBusy, found.State == bridge.ListDown, mayYetShow:
		return l.lookAgain(c, found, found.Err)
	case found.Err != nil:
		reason = fmt.Errorf("%w; %w", reason, found.Err)
	case len(found.LookAlikes) > 0:
		reason = fmt.Errorf("%w; Bird lists no proof, but these look like it: %s", reason, strings.Join(found.LookAlikes[:min(len(found.LookAlikes), 10)], " "))
	default:
		reason = fmt.Errorf("%w; Bird lists no proof that it took effect", reason)
	}

	d := c.end(StateUnresolved, reason)
	for i, m := range c.members {
		if ids := c.idsOf(i, found.IDs); len(ids) > 0 && !slices.Contains(ids, "") {
			d.results[i] = newResult(m, StateAccepted, nil)
			for place, repeats := range found.Repeats {
				if place == i || !c.batch {
					ids = slices.Concat(ids, repeats)
				}
			}
			d.results[i].setIDs(ids)
		}
	}
	return d
}

// salvage deals with a request whose bytes cannot be rebuilt, as a member is damaged
// or an event has settled it. Damaged members are left unresolved, and do not hold up
// the sound ones.
func (l *lane) salvage(ctx context.Context, c *claim) *decision {
	sound := *c
	sound.members = slices.DeleteFunc(slices.Clone(c.members), member.damaged)
	d, reason := sound.end(StateUnresolved, errDamaged), errDamaged
	if len(sound.members) == len(c.members) && c.batch {
		reason = errRestOfBatch
	}
	if op, err := sound.operation(); err == nil && c.inDoubt() {
		if d = l.conclude(&sound, l.search(ctx, &sound, op, true), reason); d.kept {
			return d
		}
	} else if err == nil {
		d.results, d.successors = nil, sound.anew(sound.members)
	}
	for _, m := range c.members {
		if m.damaged() {
			d.results = append(d.results, newResult(m, StateUnresolved, failureOf(errDamaged)))
		}
	}
	d.claim, sound.members = c, nil
	return d
}
