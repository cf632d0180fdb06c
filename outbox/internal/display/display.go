// Package display has what birdoutbox and the console show alike of an outbox, and read alike from their users.
package display

import (
	"fmt"
	"strings"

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

// SomeOf names the first few of an entry's recipients, for a line of a listing.
func SomeOf(recipients []string) string {
	const most = 2
	if len(recipients) > most {
		return fmt.Sprintf("%s and %s more", strings.Join(recipients[:most], ", "), webpage.Count(len(recipients)-most))
	}
	return strings.Join(recipients, ", ")
}

// StepOf returns an entry with its delivery status, given the chain that it is in.
func StepOf(chain *outbox.Chain, key string) outbox.ChainStep {
	return slice.First(slice.Filter(chain.Steps, func(step outbox.ChainStep) bool { return step.Entry.Key == key }))
}
