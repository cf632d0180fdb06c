package bridge

import (
	"time"

	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/internal/wire"
)

// Sought says what [Courier.Search] looks for.
type Sought struct {
	// Keys has, for each message, the reference that proves it. A single key is
	// for all of them.
	Keys []string
	// Since is when the doubt began. Proof can be from the next 3 hours, or up to Until.
	Since, Until time.Time
	// NotBefore lets the search use pages that another has read since then.
	NotBefore time.Time
	// Apart is set if the messages of a batch may have gone separately.
	Apart bool
	// LookAlikes has the list read even if it can prove nothing.
	LookAlikes bool
}

// Finding is what a search shows.
type Finding struct {
	State ListState
	// IDs has the id of each message that is proven, and is empty in the other places.
	IDs []string
	// Repeats has the further ids of a proven message that Bird ran more than once, by its place.
	Repeats    map[int][]string
	LookAlikes []string
	// Provable is set if the list could prove every message.
	Provable bool
	// Err is why the list could not be read. RetryAt is any time that Bird named.
	Err     error
	RetryAt time.Time
}

// ListState sums up a search.
type ListState int

const (
	// ListCannotProve means that no message carries its key, or that Bird lists none.
	ListCannotProve ListState = iota
	// ListProves means that every message is proven.
	ListProves
	// ListHasKey means that a key is listed, short of proof. A resend could duplicate.
	ListHasKey
	// ListHasNothing means that nothing is listed under the keys.
	ListHasNothing
	// ListBusy means that its quota is spent.
	ListBusy
	// ListDown means that it could not be read, and may be later.
	ListDown
	// ListRefused means that Bird refuses to be asked, as when the API key may not list.
	ListRefused
)

// Covers reports whether a time by Bird's clock is one from which proof can be.
func (q Sought) Covers(t time.Time) bool {
	return proof.Period{From: q.Since, To: wire.Latest(q.Since.Add(wire.KeyLifetime), q.Until)}.Holds(t, 0)
}
