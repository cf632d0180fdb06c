package outbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
)

// Added chooses entries by when they were added or replaced, such as those of a loop that ran away.
type Added struct {
	// Since and Until go by the database's clock, and each is included. Since is required, so that an
	// empty variable cannot choose all entries. Until can be zero.
	Since, Until time.Time
	// These narrow the choice, if they are set. An erased entry has no channel.
	Group   string
	Channel guard.Channel
}

const countingAdded = "counting what was added"

// CountAdded counts the chosen entries by their states.
func (b *Box) CountAdded(ctx context.Context, a Added) (Counts, error) {
	n := map[model.State]int{}
	err := b.eachAdded(ctx, a, func(e *model.Entry) { n[e.State]++ })
	return countsOf(n), errorAbout(countingAdded, err)
}

// CancelAdded is [Box.Cancel] for each entry that is chosen now, and counts those by the states that they
// then have. The pending ones are in doubt. It works in small transactions, so after an error some are canceled: call it again.
//
// The workers go on meanwhile, so call [Box.PauseAll] first if every message counts.
func (b *Box) CancelAdded(ctx context.Context, a Added) (Counts, error) {
	var keys []string
	n := map[model.State]int{}
	err := b.eachAdded(ctx, a, func(e *model.Entry) {
		if slices.Contains(canceling.states, e.State) || e.Content.IsCall() { // Bird may turn a call away, and it would go again
			keys = append(keys, e.Key)
		} else {
			n[e.State]++
		}
	})
	if err == nil {
		slices.Sort(keys)
		err = b.withdrawEach(ctx, canceling, search{listing: ledger.Listing{Group: a.Group}}, keys, n)
	}
	if err != nil {
		return Counts{}, errorAbout("canceling what was added", err)
	}
	return countsOf(n), nil
}

func (b *Box) eachAdded(ctx context.Context, a Added, take func(*model.Entry)) error {
	return b.readAdded(ctx, a, func(tx *ledger.Tx) {
		tx.EachAdded(a.Group, model.Span{Since: a.Since, Until: a.Until}, func(e *model.Entry) {
			if a.hasChannelOf(e.Content.Method, e.Content.Path) {
				take(e)
			}
		})
	})
}

// readAdded refuses a choice that cannot be meant, and otherwise runs read.
func (b *Box) readAdded(ctx context.Context, a Added, read func(*ledger.Tx)) error {
	if err := a.check(); err != nil {
		return queryError{err}
	}
	return b.ledger.Read(ctx, func(tx *ledger.Tx) {
		if err := checkIsPast(tx, a.Since); err != nil {
			tx.Fail(queryError{err})
		}
		read(tx)
	})
}

func (a Added) hasChannelOf(method, path string) bool {
	return a.Channel == "" || channel.RouteOf(wire.Request{Method: method, Path: path}).Channel() == a.Channel
}

func (a Added) check() error {
	switch {
	case a.Since.IsZero():
		return errors.New("it needs a time since when")
	case !a.Until.IsZero() && a.Until.Before(a.Since):
		return errors.New("the time until when is before the time since when")
	case a.Channel != "" && !slices.Contains(channel.Names, a.Channel):
		return fmt.Errorf("unknown channel %.80q; choose from %v", a.Channel, channel.Names)
	case a.Group != "":
		return checkGroup(a.Group)
	}
	return nil
}
