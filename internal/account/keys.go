package account

import (
	"hash/maphash"
	"sync"
	"time"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/wire"
)

// mostUses bounds what [Keys] holds.
const mostUses = 10_000

// Keys remembers the last requests that went under keys of the caller's, for as long as Bird
// does. It is safe for concurrent use, and its zero value is ready.
//
// The list shows no body, so only this tells an earlier request under a key from a later one.
type Keys struct {
	mu sync.Mutex
	// byKey has the uses of each key, and order all of them. Both are oldest first.
	byKey map[uint64][]*Use
	order []*Use
}

// Use is one request under a key. It holds no text of it, only hashes.
type Use struct {
	keys         *Keys
	key, request uint64
	at           time.Time

	// running counts its calls that have not ended.
	running int
	known   doubt.Record
	ids     []string
	// answered is set once Bird has an answer to replay.
	answered bool
}

var seed = maphash.MakeSeed()

func hashesOf(account Name, r wire.Request) (key, request uint64) {
	type scoped struct {
		account Name
		key     string
	}
	return maphash.Comparable(seed, scoped{account, r.Key}), maphash.String(seed, r.Path) ^ maphash.Bytes(seed, r.Body)
}

// Begin returns the use that a call is, which is that of any earlier call with equal bytes. [Use.End] must follow.
func (k *Keys) Begin(account Name, r wire.Request, now time.Time) *Use {
	key, request := hashesOf(account, r)
	k.mu.Lock()
	defer k.mu.Unlock()
	for len(k.order) > 0 && wire.Age(k.order[0].at, now) >= wire.KeyLifetime {
		k.forgetOldest()
	}
	for _, u := range k.byKey[key] {
		if u.request == request {
			u.running++
			return u
		}
	}
	if len(k.order) == mostUses {
		k.forgetOldest()
	}
	if k.byKey == nil {
		k.byKey = map[uint64][]*Use{}
	}
	u := &Use{keys: k, key: key, request: request, at: now, running: 1}
	k.byKey[key] = append(k.byKey[key], u)
	k.order = append(k.order, u)
	return u
}

func (k *Keys) forgetOldest() {
	key := k.order[0].key
	k.order[0], k.order = nil, k.order[1:]
	k.byKey[key] = k.byKey[key][1:]
	if len(k.byKey[key]) == 0 {
		delete(k.byKey, key)
	}
}

// Note records what a call knows of the request.
func (u *Use) Note(known doubt.Record) {
	u.keys.mu.Lock()
	defer u.keys.mu.Unlock()
	if u.ids == nil { // which stand, whatever a later attempt meets
		u.known = known
	}
}

// End ends a call. ids are nil unless it was accepted, and answered is set if that was by an answer.
func (u *Use) End(ids []string, answered bool) {
	u.keys.mu.Lock()
	defer u.keys.mu.Unlock()
	u.running--
	if ids != nil {
		u.ids, u.answered = ids, u.answered || answered
	}
}

// History is what is known of a key.
type History struct {
	// Known is the doubt that calls with equal bytes left, and IDs are those that they got.
	Known doubt.Record
	IDs   []string
	// Answered is set if Bird has their answer to replay.
	Answered bool
	// Others has the ids that other bytes got. Contested is set if others may have gone whose ids are not known.
	Others    []string
	Contested bool
}

// History returns that of a request's key.
func (k *Keys) History(account Name, r wire.Request) History { return k.history(hashesOf(account, r)) }

// History returns that of the use's key.
func (u *Use) History() History { return u.keys.history(u.key, u.request) }

func (k *Keys) history(key, request uint64) (h History) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, u := range k.byKey[key] {
		if u.request == request {
			h.Known, h.IDs, h.Answered = u.known, u.ids, u.answered
			continue
		}
		mayHaveGone := u.running > 0 || u.known.InDoubt() && !u.known.Conflict
		h.Contested = h.Contested || u.ids == nil && mayHaveGone
		h.Others = append(h.Others, u.ids...)
	}
	return h
}
