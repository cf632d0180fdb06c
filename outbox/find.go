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
	"github.com/oncebird/bird/outbox/internal/recipient"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// Get returns the entry of a key, or [ErrNotFound].
func (b *Box) Get(ctx context.Context, key string) (*Entry, error) {
	entry, err := ledger.Query(ctx, b.ledger, func(tx *ledger.Tx) *Entry { return entryOf(tx.Get(key)) })
	return entry, keyError(key, err)
}

// Find yields the entries for an email address (To, Cc or Bcc) or a number, newest first and in any
// state, and ends after an error. The loop may call other methods.
//
// It takes any text with one address or number in it. Case, Unicode's forms and punycode make no difference.
// A number needs its + and country code. A text that may not name one person, such as a number without those,
// finds the entries that were given just that, and fails with [ErrInvalidQuery] if there are none.
func (b *Box) Find(ctx context.Context, address string) iter.Seq2[*Entry, error] {
	return b.entries(ctx, searchFor(address))
}

// List yields the entries in a state, in the order in which they entered it, and
// ends after an error. The loop may call other methods.
func (b *Box) List(ctx context.Context, state State) iter.Seq2[*Entry, error] {
	return b.entries(ctx, search{listing: ledger.Listing{State: model.State(state), OldestFirst: true}, refusal: checkState(state)})
}

func checkState(state State) error {
	if !slices.Contains(model.States, model.State(state)) {
		return fmt.Errorf("unknown state %.80q; choose from %v", state, model.States)
	}
	return nil
}

// search is a listing of the ledger's. Every listing of a box is one.
type search struct {
	listing        ledger.Listing
	withDeliveries bool
	// refusal is why it cannot be made, and ifNone is its error if it finds nothing. Each can be nil.
	refusal, ifNone error
}

func inGroup(group string, state model.State) search {
	return search{listing: ledger.Listing{Group: group, State: state}, refusal: checkGroup(group)}
}

func searchFor(typed string) search {
	const longest = 1000
	if len(typed) > longest {
		return search{refusal: queryError{fmt.Errorf("the address is over %d bytes long", longest)}}
	}
	address, flaw := recipient.One(typed)
	s := search{listing: ledger.Listing{Address: recipient.Key(address)}}
	if address == "" {
		s.refusal = queryError{errors.New("the address is empty")}
	} else if flaw != nil {
		s.ifNone = queryError{fmt.Errorf("the address %w", flaw)}
	}
	return s
}

// finds is false for an entry that has left the group, or whose address only has the same hash as the one that is sought.
func (s search) finds(e model.Entry) bool {
	if s.listing.Group != "" {
		return model.Covers(s.listing.Group, e.Terms.Group)
	}
	return s.listing.Address == "" || slices.Contains(e.Content.Envelope.AddressKeys(), s.listing.Address)
}

// page returns the entries after a place, and the place of the last. That is zero if there are no more.
func (b *Box) page(ctx context.Context, s search, after ledger.Place, most int) (page *Page, last ledger.Place, err error) {
	if s.refusal != nil {
		return nil, last, s.refusal
	}
	err = b.ledger.Read(ctx, func(tx *ledger.Tx) {
		found := tx.Page(s.listing, after, most+1)
		if len(found) == 0 && after.Key == "" {
			tx.Fail(s.ifNone)
		}
		page, last = new(Page), ledger.Place{}
		if len(found) > most {
			found, last = found[:most], s.listing.PlaceOf(found[most-1].Entry)
		}
		found = slices.DeleteFunc(found, func(one model.Standing) bool { return !s.finds(one.Entry) })
		page.Entries = slice.Map(found, entryOf)
		if s.withDeliveries {
			page.Deliveries = deliveriesOf(tx, found)
		}
	})
	return page, last, err
}

// each yields one thing of each entry of some searches, with no transaction open meanwhile. pick takes those from a page.
func each[T any](ctx context.Context, b *Box, subject string, pick func(*Page) []*T, searches ...search) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		for _, s := range searches {
			for after, more := (ledger.Place{}), true; more; more = after.Key != "" {
				page, last, err := b.page(ctx, s, after, ledger.Chunk)
				if err != nil {
					yield(nil, errorAbout(subject, err))
					return
				}
				for _, item := range pick(page) {
					if !yield(item, nil) {
						return
					}
				}
				after = last
			}
		}
	}
}

func (b *Box) entries(ctx context.Context, s search) iter.Seq2[*Entry, error] {
	return each(ctx, b, "listing", func(page *Page) []*Entry { return page.Entries }, s)
}

// Query asks [Box.Browse] for one page of entries. It names an Address, an ID, a State, or a
// Group with either a State or a Delivery.
type Query struct {
	// Address is as for [Box.Find].
	Address string
	// ID is one of Bird's.
	ID string
	// State by itself has first the entries that entered it last. A group's come in the order of their keys.
	State State
	Group string
	// Delivery chooses among a group's accepted entries. It cannot be [DeliveryPending].
	Delivery DeliveryStatus

	// After is the Next of the page before, and empty at first.
	After string
	// Size is 50 if it is zero, and 500 at most.
	Size int
}

// Page is some entries, each with its delivery status at the same index.
type Page struct {
	Entries    []*Entry    `json:"entries"`
	Deliveries []*Delivery `json:"deliveries"`
	// Next is empty on the last page.
	Next string `json:"next,omitempty"`
}

// Browse returns one page of entries, for a screen that people look through. A late page takes no
// longer than the first.
func (b *Box) Browse(ctx context.Context, q Query) (*Page, error) {
	after, err := placeOf(q.After)
	s := q.search()
	s.withDeliveries, s.refusal = true, cmp.Or(s.refusal, err)
	page, last, err := b.page(ctx, s, after, cmp.Or(q.Size, 50))
	if err != nil {
		return nil, errorAbout("listing", err)
	}
	if last.Key != "" {
		page.Next = fmt.Sprint(max(last.At.UnixMilli(), 0), "/", last.Key)
	}
	return page, nil
}

func (q Query) search() search {
	var err error
	switch named := (Query{Address: q.Address, ID: q.ID, State: q.State, Group: q.Group, Delivery: q.Delivery}); {
	case q.Size < 0 || q.Size > ledger.Chunk:
		err = fmt.Errorf("a page has 1 to %d entries", ledger.Chunk)
	case named == Query{Address: q.Address}:
		return searchFor(q.Address)
	case named == Query{ID: q.ID}:
	case named == Query{State: q.State}:
		err = checkState(q.State)
	case named == Query{Group: q.Group, State: q.State}:
		err = cmp.Or(checkGroup(q.Group), checkState(q.State))
	case named == Query{Group: q.Group, Delivery: q.Delivery} && q.Delivery != DeliveryPending:
		err = cmp.Or(checkGroup(q.Group), checkStatus(q.Delivery))
	default:
		err = errors.New("a query names an address, an id, a state, or a group with either a state or a delivery status other than pending")
	}
	if err != nil {
		return search{refusal: queryError{err}}
	}
	return search{listing: ledger.Listing{ID: pasted.Trim(q.ID), Group: q.Group, State: model.State(q.State), Status: model.DeliveryStatus(q.Delivery)}}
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
