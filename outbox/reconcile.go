package outbox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/option"
)

// readPatience is how long into a doubt a resend waits for Bird's list to be
// readable. After that the key alone has to do, while it still can.
const readPatience = 15 * time.Minute

var (
	readBriefly = []option.RequestOption{option.WithMaxRetries(2), option.WithMaxElapsed(5 * time.Second)}

	errPartlyListed = errors.New("only part of the batch is listed so far")
)

// evidence is what Bird's lists show of a request.
type evidence struct {
	// ids has those of each member that is proven to have gone.
	ids map[string][]string
	// tookEffect is set if any message is listed with its key.
	tookEffect bool
	lookAlikes []string
	err        error
}

// reconcile decides on a request in doubt, or returns nil to have it resent.
func (b *Box) reconcile(ctx context.Context, c *claim, op *bird.Operation) *decision {
	if !time.Now().Before(op.ExpiresAt()) {
		return b.conclude(c, b.search(ctx, c, op), bird.ErrKeyExpired)
	}
	if op.Path != messagesPath && op.Path != batchesPath {
		return nil // nothing else can be proven
	}
	switch found := b.search(ctx, c, op); {
	case len(found.ids) == len(c.members):
		return found.accept(c.end(StateAccepted, nil))
	case found.tookEffect:
		return b.later(c, errPartlyListed, true)
	case passing(found.err) && time.Since(c.localDoubt) < readPatience:
		return b.later(c, found.err, true)
	}
	return nil
}

// conclude ends a request that will not be sent again: what is proven is
// accepted, and the rest is unresolved for a reason.
func (b *Box) conclude(c *claim, found evidence, reason error) *decision {
	switch {
	case passing(found.err):
		return b.later(c, found.err, true)
	case found.err != nil:
		reason = fmt.Errorf("%w; %w", reason, found.err)
	case len(found.lookAlikes) > 0:
		reason = fmt.Errorf("%w; Bird lists no proof, but these look like it: %s", reason, strings.Join(found.lookAlikes, " "))
	default:
		reason = fmt.Errorf("%w; Bird lists no proof that it took effect", reason)
	}
	return found.accept(c.end(StateUnresolved, failureOf(reason)))
}

// accept changes the results that are proven.
func (e evidence) accept(d *decision) *decision {
	for i, r := range d.results {
		if ids := e.ids[r.key]; ids != nil {
			d.results[i] = result{key: r.key, state: StateAccepted, ids: ids}
		}
	}
	return d
}

// passing reports whether a failed read is worth repeating.
func passing(err error) bool {
	answer, answered := errors.AsType[*bird.APIError](err)
	refused := answered && answer.StatusCode/100 == 4 && answer.StatusCode != http.StatusTooManyRequests && answer.StatusCode != http.StatusRequestTimeout
	return bird.OutcomeOf(err) == bird.OutcomeNotExecuted && !refused
}

func (b *Box) search(ctx context.Context, c *claim, op *bird.Operation) evidence {
	// References hold the entries' own keys, whatever the wire key is.
	sought := *op
	sought.Key, sought.InDoubtSince = c.members[0].key(), c.doubt
	r, err := b.client.Reconcile(ctx, &sought, readBriefly...)
	found := evidence{ids: map[string][]string{}, lookAlikes: r.IDs[:min(len(r.IDs), 10)], err: err}
	owner := func(match bird.Match) string { return c.members[min(match.Index, len(c.members)-1)].key() }
	found.tookEffect = slices.ContainsFunc(r.Matches, func(match bird.Match) bool { return match.Exact && match.Reference == owner(match) })

	switch {
	case !c.batch && r.Verdict == bird.VerdictFound:
		found.ids[sought.Key] = r.IDs
	case c.batch && found.tookEffect:
		// A batch is accepted whole, which vouches for members with references of their own.
		for _, match := range slices.Backward(r.Matches) {
			if match.Exact {
				found.ids[owner(match)] = []string{match.ID}
			}
		}
	}
	return found
}
