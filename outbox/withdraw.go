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

// Cancel keeps an entry from being sent. A nil error means that it never took effect, and
// never will, unless you retry or replace that very key. [Box.RetryAll] passes over it. With [ErrInDoubt] or [ErrWrongState] it also returns the entry.
//
// ErrInDoubt means that the entry is being sent, or may have been. It is not resent for
// its own sake, but is if it is in a batch with others that are wanted. It ends accepted
// if it went, canceled if it provably did not, and otherwise unresolved. ErrWrongState
// means that it is accepted, unresolved or abandoned, so that it has or may have gone. It still does not go
// again: a pending retry is taken back, and so is a call that Bird turns away.
//
// Once a message is canceled, the fallbacks after it are skipped. So are those of one that was rejected or has expired.
func (b *Box) Cancel(ctx context.Context, key string) (*Entry, error) { return b.cancel(ctx, nil, key) }

// CancelTx is [Box.Cancel] inside tx, so a rollback leaves the entry as it was. Until tx ends, no worker sends
// it or records a result for it, so keep tx short. ErrInDoubt and ErrWrongState leave tx usable, and what they say holds once it commits.
func (b *TxBox[Tx]) CancelTx(ctx context.Context, tx Tx, key string) (*Entry, error) {
	return b.cancel(ctx, b.inside(tx), key)
}

func (b *Box) cancel(ctx context.Context, inside writer, key string) (*Entry, error) {
	var wasPending bool
	noting := withdrawal{change: func(p model.Parcel, chosen map[string]bool, m plan.Moment) []model.Parcel {
		wasPending = p.HasRequest()
		return plan.Cancel(p, chosen, m)
	}}
	s, err := b.withdrawOne(ctx, inside, noting, key)
	switch e := s.Entry; {
	case err != nil:
		return nil, err
	case e.State == model.Pending:
		err = fmt.Errorf("%w, so it is canceled only if it turns out not to have gone", ErrInDoubt)
	case e.WasUnresolved && wasPending:
		err = model.ErrRetryCanceled
	case e.State == model.Accepted, e.WasUnresolved:
		err = fmt.Errorf("%w: it is %s, and has or may have taken effect", ErrWrongState, e.State)
	}
	return entryOf(s), keyError(key, err)
}

// withdrawal is what happens to the chosen entries of a parcel that are canceled, erased, paused or resumed.
type withdrawal struct {
	change func(p model.Parcel, chosen map[string]bool, m plan.Moment) []model.Parcel
	erases bool
	// Of a group it takes the entries in some states, and with takesCalls the calls that may be turned away.
	states     []model.State
	takesCalls bool
}

var (
	canceling = withdrawal{change: plan.Cancel, states: []model.State{model.Pending, model.Rejected, model.Expired, model.Unresolved}, takesCalls: true}
	erasing   = withdrawal{change: plan.Erase, states: model.States, erases: true}
	bypassing = withdrawal{change: plan.EraseAndBypass, erases: true}
	tidying   = withdrawal{change: tidy, states: []model.State{model.Pending}}
)

func tidy(p model.Parcel, _ map[string]bool, m plan.Moment) []model.Parcel { return plan.Tidy(p, m) }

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

// withdrawOne applies one to an entry, and returns that as it then is. inside is nil unless it is in a transaction of the caller's.
func (b *Box) withdrawOne(ctx context.Context, inside writer, w withdrawal, key string) (s model.Standing, err error) {
	apply := func(tx *ledger.Tx) {
		b.withdraw(tx, w, search{}, []string{key})
		s = tx.Get(key)
	}
	isCanceled := func() bool { return s.Entry.CancelWanted && s.Entry.State != model.Pending }
	skipFallbacks := func(tx *ledger.Tx) { follow.SkipAfter(tx, s.Entry, b.moment(tx)) }
	if inside != nil {
		err = inside(ctx, func(tx *ledger.Tx) {
			apply(tx)
			if isCanceled() {
				skipFallbacks(tx)
			}
		})
		return s, keyError(key, err)
	}
	// Two transactions keep to the order of locks.
	if err = b.ledger.Write(ctx, apply); err == nil && isCanceled() {
		err = b.ledger.Write(ctx, skipFallbacks)
	}
	return s, keyError(key, err)
}

// withdrawAll applies one to the entries of a group or of an address, or with an empty search to all.
// It chooses them first. It returns how many it has left in each state.
func (b *Box) withdrawAll(ctx context.Context, w withdrawal, s search) (map[model.State]int, error) {
	if s.refusal != nil {
		return nil, s.refusal
	}
	keys, err := ledger.Query(ctx, b.ledger, func(tx *ledger.Tx) []string {
		if s.listing.Address != "" {
			return tx.KeysOfAddress(s.listing.Address)
		}
		return tx.KeysOfGroup(s.listing.Group, w.states, w.takesCalls)
	})
	n := map[model.State]int{}
	if err == nil {
		err = b.withdrawEach(ctx, w, s, keys, n)
	}
	return n, err
}

// withdrawEach takes some of the keys in each transaction. It adds to n the states in which it leaves them.
func (b *Box) withdrawEach(ctx context.Context, w withdrawal, s search, keys []string, n map[model.State]int) error {
	for chunk := range slices.Chunk(keys, ledger.Chunk) {
		var changed []model.Entry
		if err := b.ledger.Write(ctx, func(tx *ledger.Tx) { changed = b.withdraw(tx, w, s, chunk) }); err != nil {
			return err
		}
		for _, e := range changed {
			n[e.State]++
		}
	}
	return nil
}
