package outbox

import (
	"context"
	"fmt"
	"slices"

	"github.com/oncebird/bird/outbox/internal/follow"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

// Cancel keeps an entry from being sent. A nil error means that it never took effect,
// and never will. With [ErrInDoubt] or [ErrWrongState] it also returns the entry.
//
// ErrInDoubt means that the entry is being sent, or may have been. It is not resent for
// its own sake, but is if it is in a batch with others that are wanted. It ends accepted
// if it went, canceled if it provably did not, and otherwise unresolved. ErrWrongState
// means that it is accepted, unresolved or abandoned. An accepted call is then not placed again, if Bird
// turns it away.
//
// Once a message is canceled, the fallbacks after it are skipped.
func (b *Box) Cancel(ctx context.Context, key string) (*Entry, error) {
	s, err := b.withdrawOne(ctx, canceling, key)
	switch e := s.Entry; {
	case err != nil:
		return nil, err
	case e.State == model.Pending:
		err = fmt.Errorf("%w, so it is canceled only if it turns out not to have gone", ErrInDoubt)
	case e.State == model.Accepted, e.WasUnresolved:
		err = fmt.Errorf("%w: it is %s, and has or may have taken effect", ErrWrongState, e.State)
	}
	return entryOf(s), keyError(key, err)
}

// withdrawal is what happens to the chosen entries of a parcel that are canceled, erased, paused or resumed.
type withdrawal struct {
	change func(p model.Parcel, chosen map[string]bool, m plan.Moment) []model.Parcel
	erases bool
}

var (
	canceling = withdrawal{change: plan.Cancel}
	erasing   = withdrawal{change: plan.Erase, erases: true}
	tidying   = withdrawal{change: func(p model.Parcel, _ map[string]bool, m plan.Moment) []model.Parcel { return plan.Tidy(p, m) }}
)

// withdraw applies one to those of some keys that a search finds, and returns them as they then are.
func (b *Box) withdraw(tx *ledger.Tx, w withdrawal, s search, keys []string) []model.Entry {
	if w.erases && len(keys) > 0 {
		tx.BeginErasure()
	}
	chosen := map[string]bool{}
	for _, key := range keys {
		chosen[key] = true
	}
	after := tx.Change(tx.LockEntries(keys), func(p model.Parcel) []model.Parcel {
		for _, e := range p.Entries {
			chosen[e.Key] = chosen[e.Key] && s.finds(e)
		}
		return w.change(p, chosen, b.moment(tx))
	})
	return slices.DeleteFunc(model.EntriesOf(after), func(e model.Entry) bool { return !chosen[e.Key] })
}

// withdrawOne applies one to an entry, and returns that as it then is.
func (b *Box) withdrawOne(ctx context.Context, w withdrawal, key string) (s model.Standing, err error) {
	err = b.ledger.Write(ctx, func(tx *ledger.Tx) {
		b.withdraw(tx, w, search{}, []string{key})
		s = tx.Get(key)
	})
	if err == nil {
		err = follow.SkipAfter(ctx, b.ledger, b.rules, s.Entry)
	}
	return s, keyError(key, err)
}

// withdrawAll applies one to all entries of a search, some in each transaction. then is given each
// transaction's entries after its commit, and can be nil.
func (b *Box) withdrawAll(ctx context.Context, w withdrawal, s search, then func([]model.Entry) error) error {
	var found, changed []model.Entry
	for after, err := (ledger.Place{}), s.refusal; ; after = s.listing.PlaceOf(found[len(found)-1]) {
		if err == nil {
			err = b.ledger.Write(ctx, func(tx *ledger.Tx) {
				found = tx.Skim(s.listing, after, ledger.Chunk)
				changed = b.withdraw(tx, w, s, model.KeysOf(found))
			})
		}
		if err == nil && then != nil {
			err = then(changed)
		}
		if err != nil || len(found) < ledger.Chunk {
			return err
		}
	}
}
