// Package health has what birdoutbox and the console say alike of an outbox, above all what about it needs a person.
package health

import (
	"fmt"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/webpage"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// States has first those that most need a person.
var States = []outbox.State{
	outbox.StateUnresolved, outbox.StateRejected, outbox.StatePending, outbox.StateExpired,
	outbox.StateAbandoned, outbox.StateCanceled, outbox.StateSkipped, outbox.StateAccepted,
}

// InState returns the count of one.
func InState(n outbox.Counts, state outbox.State) int {
	return map[outbox.State]int{
		outbox.StateUnresolved: n.Unresolved, outbox.StateRejected: n.Rejected, outbox.StatePending: n.Pending, outbox.StateExpired: n.Expired,
		outbox.StateAbandoned: n.Abandoned, outbox.StateCanceled: n.Canceled, outbox.StateSkipped: n.Skipped, outbox.StateAccepted: n.Accepted,
	}[state]
}

// Total counts the entries in all states.
func Total(n outbox.Counts) (total int) {
	for _, state := range States {
		total += InState(n, state)
	}
	return total
}

// Undelivered counts a group's entries that Bird accepted, and that then failed for any recipient.
func Undelivered(g outbox.Group) int {
	return g.Deliveries.Failed - g.Counts.Rejected - g.Counts.Expired + g.Deliveries.Partial
}

// Limits are what is still healthy.
type Limits struct {
	// Age is how long an entry may be due, and Rejected how many may have been in the last hour.
	Age      time.Duration
	Rejected int
}

// Usual holds unless someone says otherwise.
var Usual = Limits{Age: time.Hour}

// Problem is one thing that needs a person.
type Problem struct {
	Text string
	// State is that of the entries to look at, if there are any.
	State outbox.State
}

// HasWorker reports whether one has been alive in the last minute.
func HasWorker(stats outbox.Stats) bool { return stats.Now.Sub(stats.WorkerSeenAt) <= time.Minute }

// Problems returns them all. A spent quota is none, unless it makes entries old.
func Problems(n outbox.Counts, stats outbox.Stats, limits Limits) (found []Problem) {
	if !HasWorker(stats) {
		found = append(found, Problem{Text: "no worker has been alive in the last minute"})
	}
	if n.Unresolved > 0 {
		found = append(found, Problem{fmt.Sprint(n.Unresolved, " unresolved"), outbox.StateUnresolved})
	}
	if stats.RecentlyRejected > limits.Rejected {
		found = append(found, Problem{fmt.Sprint(stats.RecentlyRejected, " rejected in the last hour"), outbox.StateRejected})
	}
	for _, lane := range stats.Lanes {
		if lane.Held != "" && lane.Held != outbox.HoldQuota {
			found = append(found, Problem{fmt.Sprintf("%s is held: %s (%s)", lane.Lane, lane.Held, lane.HeldBy), outbox.StatePending})
		}
		if lane.OldestDue > limits.Age {
			found = append(found, Problem{fmt.Sprintf("%s has an entry that has been due for %v", lane.Lane, lane.OldestDue.Round(time.Second)), outbox.StatePending})
		}
	}
	return found
}

// SomeOf names the first few of an entry's recipients, for a line of a listing.
func SomeOf(recipients []string) string {
	const most = 2
	if len(recipients) > most {
		return fmt.Sprintf("%s and %s more", strings.Join(recipients[:most], ", "), webpage.Count(len(recipients)-most))
	}
	return strings.Join(recipients, ", ")
}

// StepOf returns an entry with its fate, given the chain that it is in.
func StepOf(chain *outbox.Chain, key string) outbox.ChainStep {
	return slice.First(slice.Filter(chain.Steps, func(step outbox.ChainStep) bool { return step.Entry.Key == key }))
}
