// Package lookup reads Bird's lists, to find requests that are in doubt.
//
// One [Watcher] reads each list of a workspace for every [Search] that waits on it. It reads
// the newest page each second and offers it to all. A search that is due, and that no page has
// gone back far enough for, gets a read that is filtered to it. What a finding means is for
// package doubt to say.
package lookup

import (
	"context"
	"sync"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/transport"
)

// Reader makes one attempt at a page, by its path with the query.
type Reader func(ctx context.Context, path string, timeout time.Duration) Reply

// Reply is how a read ended.
type Reply struct {
	transport.Response
	// Err is nil for a page. Otherwise Sight is OutOfQuota, Failing, Refused or NotAList.
	Err      error
	Sight    doubt.Sight
	TimedOut bool
	// RetryAt and Quota are zero unless the answer names them.
	RetryAt time.Time
	Quota   Quota
	// Report is for the hook and the logger of one of the calls that wait.
	Report transport.Attempt
}

// Lists has the watchers of one workspace, which draw on one quota. It is safe for concurrent use.
type Lists struct {
	read Reader
	// longestPause is that after a read that failed.
	longestPause time.Duration

	// mu also guards the watchers and their searches.
	mu       sync.Mutex
	budget   budget
	watchers map[*channel.List]*Watcher
}

// NewLists returns those that read reaches.
func NewLists(read Reader, longestBackoff time.Duration) *Lists {
	return &Lists{read: read, longestPause: min(longestBackoff, pageInterval), watchers: map[*channel.List]*Watcher{}}
}

// Watcher is what is known of one list.
type Watcher struct {
	*Lists
	list *channel.List
	// watch is nil while no search waits.
	watch *watch

	hasAnswered bool
	timeout     time.Duration
	// pageSpan is how far back the newest page went when it was last read.
	pageSpan time.Duration
	lagGauge
}

// Watcher returns that of a list.
func (l *Lists) Watcher(list *channel.List) *Watcher {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.watchers[list] == nil {
		l.watchers[list] = &Watcher{Lists: l, list: list, timeout: leastTimeout}
	}
	return l.watchers[list]
}
