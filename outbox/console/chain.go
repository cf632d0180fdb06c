package console

import (
	"fmt"
	"time"

	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/display"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// chainView says who was tried, and who took it.
type chainView struct {
	Summary string
	Steps   []stepRow
}

type stepRow struct {
	entryRow
	// Meaning is what its verdict comes to for the chain, if that takes saying.
	Meaning string
	// When says what happened at At. It is empty while nothing has.
	When string
}

// chainViewOf returns nil for an entry that has no fallback and is none.
func chainViewOf(chain *outbox.Chain) *chainView {
	if len(chain.Steps) <= 1 {
		return nil
	}
	return &chainView{Summary: summaryOf(chain), Steps: slice.Map(chain.Steps, stepRowOf)}
}

func summaryOf(chain *outbox.Chain) string {
	switch {
	case chain.Reached == "" && chain.Done:
		return "It has no step left, and is not known to have reached anyone."
	case chain.Reached == "":
		return "It is under way, and has reached nobody yet."
	}
	step := display.StepOf(chain, chain.Reached)
	who := display.SomeOf(step.Entry.Recipients)
	if who == "" { // it was erased
		who = "The recipient of " + chain.Reached
	}
	if wasAsked(step.Delivery) {
		return fmt.Sprintf("%s took it, by pressing %s.", who, step.Delivery.Digit)
	}
	return fmt.Sprintf("%s got it, by %s.", who, chain.Reached)
}

func stepRowOf(s outbox.ChainStep) stepRow {
	row := stepRow{entryRow: rowOf(s.Entry, s.Delivery)}
	switch {
	case !wasAsked(s.Delivery):
	case s.Reached:
		row.Meaning = "Took it."
	case s.Delivery.Digit != "":
		row.Meaning = "Passed it on."
	default:
		row.Meaning = "Answered, and did not take it."
	}

	var reportedAt time.Time
	for _, r := range s.Delivery.Recipients {
		reportedAt = wire.Latest(reportedAt, r.At)
	}
	switch isOver := s.Entry.State == outbox.StateAccepted && s.Delivery.Status != outbox.DeliveryPending && !reportedAt.IsZero(); {
	case isOver && s.Entry.LegID != "" && s.Delivery.FirstDigit != "": // Bird's trace does not say when in the call a key was pressed
		row.When, row.At = "Call ended", reportedAt
	case isOver:
		row.When, row.At = "At", reportedAt
	case s.Entry.State != outbox.StatePending:
		row.When = "Since"
	}
	return row
}
