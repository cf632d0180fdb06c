package console

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/outbox/internal/ledger"
)

// An action takes only what its question counted. The server keeps nothing between the two, as they can reach different
// machines, so the form carries what was counted.

// candidate is something that an action applies to now.
type candidate struct {
	ledger.Arrival
	// since is when it became so. mark changes if it ceases to be so, and becomes so again.
	since time.Time
	mark  string
}

const markLength = 12

func markOf(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return base64.RawURLEncoding.EncodeToString(sum[:])[:markLength]
}

// counted is what a question has counted. It names the newest one by one. To keep a form small, it has only the number of any
// older ones, with the time of the last. A time alone would not do, as a transaction that began earlier can still add to those.
type counted struct {
	marks      map[string]bool
	older      int
	olderUntil time.Time
}

const mostMarks = 1000

func count(all []candidate) counted {
	c := counted{marks: map[string]bool{}}
	if len(all) > mostMarks {
		slices.SortFunc(all, func(a, b candidate) int { return b.since.Compare(a.since) })
		c.olderUntil = all[mostMarks].since
	}
	for _, one := range all {
		if c.isOlder(one) {
			c.older++
		} else {
			c.marks[one.mark] = true
		}
	}
	return c
}

func (c counted) isOlder(one candidate) bool {
	return !c.olderUntil.IsZero() && !one.since.After(c.olderUntil)
}

func (c counted) total() int { return c.older + len(c.marks) }

// of returns those of the present candidates that were counted.
func (c counted) of(present []candidate) (taken []candidate, err error) {
	older := 0
	for _, one := range present {
		if c.isOlder(one) {
			older++
		}
		if c.isOlder(one) || c.marks[one.mark] {
			taken = append(taken, one)
		}
	}
	if older > c.older {
		return nil, refusal{http.StatusConflict, "nothing was done, as there are more entries than the question counted; ask again"}
	}
	return taken, nil
}

// String returns it for the form.
func (c counted) String() string {
	var text strings.Builder
	fmt.Fprint(&text, c.older, " ", c.olderUntil.UnixMilli(), " .")
	for mark := range c.marks {
		text.WriteString(mark)
	}
	return text.String()
}

func parseCounted(text string) (c counted, err error) {
	var millis int64
	var marks string
	if _, err := fmt.Sscan(text, &c.older, &millis, &marks); err != nil {
		return c, errNoQuestion
	}
	c.olderUntil, c.marks = time.UnixMilli(millis), map[string]bool{}
	for mark := range slices.Chunk([]byte(marks[1:]), markLength) {
		c.marks[string(mark)] = true
	}
	return c, nil
}
