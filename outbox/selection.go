package outbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

// Selection chooses many unresolved entries. It needs a Group, a Since, or both, so that an empty
// variable cannot choose them all.
type Selection struct {
	Group string
	// Since and Until bound the time at which an entry came into its state, by the database's clock.
	// Each is included, and can be zero.
	Since, Until time.Time
	// Rejected chooses the rejected entries that were not canceled, in place of the unresolved ones. It is for [Box.RetryAll].
	Rejected bool
}

// CountAll returns how many entries a selection has now.
func (b *Box) CountAll(ctx context.Context, s Selection) (int, error) {
	chosen, err := b.selected(ctx, s)
	return len(chosen), errorAbout("counting", err)
}

// RetryAll is [Box.Retry] for each entry that a selection has now, and returns how many it has
// retried. Unlike Retry, it has each fallback wait for its chain again, and it leaves alone the entries
// that were canceled. It passes over those that have no body to send, and then also returns [ErrWrongState].
//
// It works in small transactions, so after another error some are retried. To go on without
// retrying those twice, set Until to a time before the first call.
func (b *Box) RetryAll(ctx context.Context, s Selection) (int, error) {
	return b.changeAll(ctx, "retrying", s, b.retryingOfMany())
}

func (b *Box) retryingOfMany() decision {
	retry := b.retrying(model.Waiting)
	return func(tx *ledger.Tx, p model.Parcel, e model.Entry) ([]model.Parcel, error) {
		if e.CancelWanted && !e.Erased {
			return nil, errLeftAlone
		}
		return retry(tx, p, e)
	}
}

// ResolveAll is [Box.Resolve], with no ids, in the way of [Box.RetryAll].
func (b *Box) ResolveAll(ctx context.Context, s Selection) (int, error) {
	return b.changeAll(ctx, "resolving", s, b.resolve)
}

// AbandonAll is [Box.Abandon] in the way of [Box.RetryAll].
func (b *Box) AbandonAll(ctx context.Context, s Selection) (int, error) {
	return b.changeAll(ctx, "abandoning", s, b.abandon)
}

func (s Selection) state() model.State {
	if s.Rejected {
		return model.Rejected
	}
	return model.Unresolved
}

func (b *Box) selected(ctx context.Context, s Selection) (chosen []ledger.Arrival, err error) {
	if s.Group != "" {
		err = checkGroup(s.Group)
	} else if s.Since.IsZero() {
		err = errors.New("a selection needs a group, or a time since when")
	}
	if err != nil {
		return nil, queryError{err}
	}
	return ledger.Query(ctx, b.ledger, func(tx *ledger.Tx) []ledger.Arrival {
		if err := checkIsPast(tx, s.Since); err != nil {
			tx.Fail(queryError{err})
		}
		all := tx.Entered(s.state(), s.Group, model.Span{Since: s.Since, Until: s.Until})
		return slices.DeleteFunc(all, func(a ledger.Arrival) bool { return s.Rejected && a.IsCanceled })
	})
}

// changeAll chooses the entries first, so that one which a worker makes unresolved again meanwhile
// is not taken twice.
func (b *Box) changeAll(ctx context.Context, doing string, s Selection, decide decision) (int, error) {
	chosen, err := b.selected(ctx, s)
	if err != nil {
		return 0, errorAbout(doing, err)
	}
	return b.changeChosen(ctx, doing, chosen, decide)
}

func (b *Box) changeChosen(ctx context.Context, doing string, chosen []ledger.Arrival, decide decision) (changed int, err error) {
	var passedOver []string
	for _, chunk := range inWholeChains(chosen) {
		var done, bodiless []string
		err = b.ledger.Write(ctx, func(tx *ledger.Tx) {
			done, bodiless = changeEach(tx, chunk, decide)
		})
		if err != nil {
			break
		}
		changed, passedOver = changed+len(done), append(passedOver, bodiless...)
	}
	if err == nil && len(passedOver) > 0 {
		err = fmt.Errorf("%w: %d were passed over, as they are erased, invalid or damaged, such as %.300q", ErrWrongState, len(passedOver), slices.Min(passedOver))
	}
	return changed, errorAbout(doing, err)
}

// inWholeChains parts some entries for small transactions. Those of one chain stay together, or a fallback
// that is retried could go before the message that it is for has been.
func inWholeChains(chosen []ledger.Arrival) (chunks [][]ledger.Arrival) {
	const enough = 100
	slices.SortFunc(chosen, func(a, b ledger.Arrival) int { return strings.Compare(a.Head, b.Head) })
	for i, one := range chosen {
		if i == 0 || len(chunks[len(chunks)-1]) >= enough && one.Head != chosen[i-1].Head {
			chunks = append(chunks, nil)
		}
		chunks[len(chunks)-1] = append(chunks[len(chunks)-1], one)
	}
	return chunks
}

// errLeftAlone is a decision's word for an entry of a selection that it does not apply to.
var errLeftAlone = errors.New("it is left alone")

// changeEach applies a decision to those of some entries that are still as they were chosen.
func changeEach(tx *ledger.Tx, chosen []ledger.Arrival, decide decision) (done, bodiless []string) {
	byKey := map[string]ledger.Arrival{}
	for _, one := range chosen {
		byKey[one.Key] = one
	}
	for _, p := range tx.LockEntries(slices.Collect(maps.Keys(byKey))) {
		if p.HasRequest() {
			continue
		}
		e := p.Entries[0]
		if was := byKey[e.Key]; e.State != was.State || !e.StateSince.Equal(was.At) {
			continue
		}
		after, err := decide(tx, p, e)
		switch {
		case errors.Is(err, errLeftAlone):
		case errors.Is(err, plan.ErrNoBody):
			bodiless = append(bodiless, e.Key)
		default:
			tx.Fail(err)
			tx.Save([]model.Parcel{p}, after) // each by itself, so that only one body is in memory
			done = append(done, e.Key)
		}
	}
	return done, bodiless
}
