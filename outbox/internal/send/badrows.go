package send

import (
	"cmp"
	"time"
)

const (
	// A request that the database does not take is left out for a time that doubles, within these bounds. It
	// starts short, since the database may have been refusing all writes.
	shortestAvoidance, longestAvoidance = 5 * time.Second, 5 * time.Minute
	// noLimit is more than any claim takes.
	noLimit = 1 << 16
)

// badRows keeps one request that the database does not take from stopping its lane. A claim that
// fails is followed by one of half its size. Once a claim of one request has failed, that is left out.
type badRows struct {
	// limit is the most that a claim may touch.
	limit   int
	avoided map[string]avoidance
}

type avoidance struct {
	until  time.Time
	length time.Duration
}

// claimed notes a claim that has worked.
func (b *badRows) claimed() { b.limit = min(2*b.limit, noLimit) }

// failed notes one that has not, given the wire keys that it touched. It reports whether to try a smaller one at once.
func (b *badRows) failed(touched []string) (goOn bool) {
	b.limit = cmp.Or(len(touched)/2, noLimit)
	if len(touched) == 1 {
		length := min(max(2*b.avoided[touched[0]].length, shortestAvoidance), longestAvoidance)
		b.avoided[touched[0]] = avoidance{time.Now().Add(length), length}
	}
	return len(touched) > 1
}

// wireKeys returns those to leave out now.
func (b *badRows) wireKeys() (keys []string) {
	for key, a := range b.avoided {
		switch over := time.Since(a.until); {
		case over < 0:
			keys = append(keys, key)
		case over > longestAvoidance:
			delete(b.avoided, key)
		}
	}
	return keys
}
