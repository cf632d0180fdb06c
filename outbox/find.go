package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
)

// ErrInvalidQuery means that an address, a [Query] or a [Selection] cannot be used. The error says why.
var ErrInvalidQuery = errors.New("invalid query")

type queryError struct{ error }

func (queryError) Is(target error) bool { return target == ErrInvalidQuery }

// Find yields the entries for an email address (To, Cc or Bcc) or a number, newest first and in any
// state, and ends after an error. The loop may call other methods.
//
// The address can be written as people type or paste it, in any case and with a name. A number needs
// its + and country code. A text that may not name one person, such as a number without those, finds
// the entries that were given just that, and fails with [ErrInvalidQuery] if there are none.
func (b *Box) Find(ctx context.Context, address string) iter.Seq2[*Entry, error] {
	return flatten(func(yield func([]model.Standing, error) bool) {
		s, err := searchFor(address)
		for after := (ledger.Place{}); ; {
			var page []model.Standing
			if err == nil {
				page, after, err = b.search(ctx, s, after, ledger.Chunk)
			}
			if !yield(page, err) || err != nil || after.Key == "" {
				return
			}
		}
	})
}

// search is a listing, with what its index cannot tell.
type search struct {
	listing ledger.Listing
	// address is set if the entries have to be for it.
	address string
	// ifNone is the error of a search that finds nothing, and can be nil.
	ifNone error
}

func searchFor(typed string) (search, error) {
	const longest = 1000
	if len(typed) > longest {
		return search{}, queryError{fmt.Errorf("the address is over %d bytes long", longest)}
	}
	address, flaw := pasted.Recipient(typed)
	if address == "" {
		return search{}, queryError{errors.New("the address is empty")}
	}
	// A stored number can have the trunk prefix that cleaning now drops.
	s := search{listing: ledger.ForAddress(pasted.Spellings(address)), address: address}
	if flaw != nil {
		s.ifNone = queryError{fmt.Errorf("the address %w", flaw)}
	}
	return s, nil
}

func (s search) finds(e model.Entry) bool {
	return s.address == "" || slices.ContainsFunc(pasted.Spellings(s.address), e.Content.Envelope.Has)
}

// search returns the entries after a place, and the place of the last. That is zero if there are no more.
func (b *Box) search(ctx context.Context, s search, after ledger.Place, most int) (page []model.Standing, last ledger.Place, err error) {
	err = b.ledger.Read(ctx, func(tx *ledger.Tx) error {
		places, err := s.listing(tx, after, most+1)
		if err != nil {
			return err
		} else if len(places) == 0 && after.Key == "" {
			return s.ifNone
		}
		if len(places) > most {
			places, last = places[:most], places[most-1]
		}
		page, err = tx.At(places)
		return err
	})
	return slices.DeleteFunc(page, func(found model.Standing) bool { return !s.finds(found.Entry) }), last, err
}

// Query asks [Box.Browse] for one page of entries. It names an Address, an ID, a State, or a
// Group with either a State or a Fate.
type Query struct {
	// Address is as for [Box.Find].
	Address string
	// ID is one of Bird's.
	ID string
	// State by itself has first the entries that entered it last. A group's come in the order of their keys.
	State State
	Group string
	// Fate chooses among a group's accepted entries. It cannot be [DeliveryPending].
	Fate DeliveryStatus

	// After is the Next of the page before, and empty at first.
	After string
	// Size is 50 if it is zero, and 500 at most.
	Size int
}

// Page is some entries, each with its fate at the same index.
type Page struct {
	Entries    []*Entry    `json:"entries"`
	Deliveries []*Delivery `json:"deliveries"`
	// Next is empty on the last page.
	Next string `json:"next,omitempty"`
}

// Browse returns one page of entries, for a screen that people look through. A late page takes no
// longer than the first.
func (b *Box) Browse(ctx context.Context, q Query) (*Page, error) {
	page, err := b.browse(ctx, q)
	if err != nil {
		return nil, fmt.Errorf("outbox: listing: %w", err)
	}
	return page, nil
}

func (b *Box) browse(ctx context.Context, q Query) (*Page, error) {
	s, err := q.search()
	if err != nil {
		return nil, err
	}
	after, err := placeOf(q.After)
	if err != nil {
		return nil, err
	}
	found, last, err := b.search(ctx, s, after, cmp.Or(q.Size, 50))
	if err != nil {
		return nil, err
	}
	page := new(Page)
	for _, standing := range found {
		page.Entries = append(page.Entries, entryOf(standing))
	}
	if last.Key != "" {
		page.Next = fmt.Sprint(max(last.At.UnixMilli(), 0), "/", last.Key)
	}
	page.Deliveries, err = b.deliveries(ctx, found)
	return page, err
}

func (q Query) search() (search, error) {
	var (
		s   search
		err error
	)
	switch named := (Query{Address: q.Address, ID: q.ID, State: q.State, Group: q.Group, Fate: q.Fate}); {
	case q.Size < 0 || q.Size > ledger.Chunk:
		err = fmt.Errorf("a page has 1 to %d entries", ledger.Chunk)
	case named == Query{Address: q.Address}:
		return searchFor(q.Address)
	case named == Query{ID: q.ID}:
		s.listing = ledger.WithID(pasted.Trim(q.ID))
	case named == Query{State: q.State}:
		s.listing, err = ledger.InState(model.State(q.State)), checkState(q.State)
	case named == Query{Group: q.Group, State: q.State}:
		s.listing, err = ledger.OfGroup(q.Group, model.State(q.State)), cmp.Or(checkGroup(q.Group), checkState(q.State))
	case named == Query{Group: q.Group, Fate: q.Fate} && q.Fate != DeliveryPending:
		s.listing, err = ledger.OfGroupWithFate(q.Group, model.Fate(q.Fate)), cmp.Or(checkGroup(q.Group), checkStatus(q.Fate))
	default:
		err = errors.New("a query names an address, an id, a state, or a group with either a state or a fate other than pending")
	}
	if err != nil {
		return s, queryError{err}
	}
	return s, nil
}

func placeOf(next string) (ledger.Place, error) {
	if next == "" {
		return ledger.Place{}, nil
	}
	number, key, _ := strings.Cut(next, "/")
	millis, err := strconv.ParseInt(number, 10, 64)
	if err != nil || key == "" {
		return ledger.Place{}, queryError{errors.New("the place to go on from is not that of a page")}
	}
	return ledger.Place{At: time.UnixMilli(millis), Key: key}, nil
}
