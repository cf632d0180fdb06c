// Package lookup reads Bird's lists, to find requests that are in doubt. It reads through
// a [Reader] of its caller's, on the caller's goroutine, and starts none of its own.
package lookup

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/oncebird/bird/internal/channel"
)

// Watchers has a client's watcher of each list. It is safe for concurrent use, and its
// zero value is ready.
type Watchers struct {
	mu  sync.Mutex
	own workspace
	// others are those of requests that bring their own credentials, by a hash of these.
	others  map[[sha256.Size]byte]*workspace
	sweptAt time.Time
}

// workspace has the watchers that see the same messages, and draw on the same quota.
type workspace struct {
	lists  map[*channel.List]*Watcher
	budget budget
	usedAt time.Time
}

// keepOthers is how long another workspace is remembered after its last request.
const keepOthers = 10 * time.Minute

// Of returns the watcher of a list, for a request with some headers of its own. One that
// comes through the client's RoundTripper may be of another workspace.
func (ws *Watchers) Of(list *channel.List, header http.Header) *Watcher {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	place := &ws.own
	if key, id := header["Authorization"], header["X-Workspace-Id"]; key != nil || id != nil {
		place = ws.other(sha256.Sum256(fmt.Appendf(nil, "%q%q", key, id)))
	}
	w := place.lists[list]
	if w == nil {
		if place.lists == nil {
			place.lists = map[*channel.List]*Watcher{}
		}
		w = &Watcher{list: list, budget: &place.budget, turn: make(chan struct{}, 1)}
		place.lists[list] = w
	}
	return w
}

func (ws *Watchers) other(name [sha256.Size]byte) *workspace {
	now := time.Now()
	if now.Sub(ws.sweptAt) > keepOthers {
		ws.sweptAt = now
		maps.DeleteFunc(ws.others, func(_ [sha256.Size]byte, w *workspace) bool { return now.Sub(w.usedAt) > keepOthers })
	}
	if ws.others == nil {
		ws.others = map[[sha256.Size]byte]*workspace{}
	}
	if ws.others[name] == nil {
		ws.others[name] = new(workspace)
	}
	ws.others[name].usedAt = now
	return ws.others[name]
}
