package lookup

import (
	"net/http"
	"sync"
	"time"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/pace"
	"github.com/oncebird/bird/internal/wire"
)

// budget paces look-ups to half of the quota for lists, and leaves the rest to the
// application. Each read runs up a debt, which time pays off. There is no pacing until an
// answer has named the quota.
type budget struct {
	mu sync.Mutex
	// cost is the time that pays off one read.
	cost, window time.Duration
	paidAt       time.Time
}

// A read is allowed while the debt is under a share of the quota's window, given here as
// its divisor. So the looks that matter most go on when the others have had to stop.
const continuing = 2 // a look that has begun, and would lose its pages

var starting = [...]time.Duration{doubt.Optional: 16, doubt.Routine: 8, doubt.Decisive: 4}

// take pays for a read, or else returns how long it has to wait.
func (b *budget) take(divisor time.Duration) (wait time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	b.paidAt = wire.Latest(b.paidAt, now)
	if wait = b.paidAt.Sub(now) - b.window/divisor; wait > 0 {
		return wait
	}
	b.paidAt = b.paidAt.Add(b.cost)
	return 0
}

// refund takes back a read that the rate limit turned away.
func (b *budget) refund() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.paidAt = b.paidAt.Add(-b.cost)
}

// learn takes in the quota that an answer names.
func (b *budget) learn(header http.Header) {
	if quota, window, named := pace.Quota(header); named {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.cost, b.window = 2*window/time.Duration(quota), window
	}
}
