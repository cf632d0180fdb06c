package plan

import (
	"slices"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/model"
)

// Bird limits calls by a rejected leg, after its 202, and does not say what the limits are. So a
// lane whose calls are turned away widens the gap between them, and narrows it a little with each call.
const (
	firstGap, longestGap, leastGap = 500 * time.Millisecond, 15 * time.Second, 10 * time.Millisecond
	// paceMemory is how long a gap is kept after it was last widened.
	paceMemory = 5 * time.Minute
)

// PaceAt returns a lane's pace as it holds now.
func PaceAt(pace model.Pace, now time.Time) model.Pace {
	if pace.Gap < leastGap || now.Sub(pace.SlowedAt) >= paceMemory {
		return model.Pace{}
	}
	return pace
}

// Slowed returns the pace after a call was turned away. One that went before the last
// widening says nothing of the present gap.
func Slowed(pace model.Pace, placedAt, now time.Time) model.Pace {
	pace = PaceAt(pace, now)
	if placedAt.After(pace.SlowedAt) {
		pace.Gap, pace.SlowedAt = min(max(pace.Gap*3/2, firstGap), longestGap), now
		pace.NextAt = now.Add(pace.Gap).Truncate(time.Millisecond)
	}
	return pace
}

// Paced returns the pace after a first attempt.
func Paced(pace model.Pace, now time.Time) model.Pace {
	pace.NextAt = now.Add(pace.Gap).Truncate(time.Millisecond)
	pace.Gap -= pace.Gap / 32
	return pace
}

// statusOfCall corrects the delivery status that the reports give, by what has been read of a call.
func statusOfCall(call model.Call, reported model.DeliveryStatus, last []model.Report) model.DeliveryStatus {
	asks := call.FirstDigit != ""
	switch call.Stage {
	case model.CallTurnedAway:
		return model.DeliveryPending
	case model.CallUnclear:
		return model.DeliveryUnknown
	case model.CallOver:
		if call.Digit != "" || asks && reported == model.DeliveryUnknown { // its trace shows an answer
			return model.DeliveryDelivered
		}
	case model.CallLost:
		if reported == model.DeliveryPending || asks && reported == model.DeliveryDelivered {
			return model.DeliveryUnknown
		}
	default:
		// An event says neither what was pressed, nor why a leg was rejected.
		mayGoAgain := call.MayGoAgain() && slices.ContainsFunc(last, func(r model.Report) bool { return channel.IsRejected(r.Status) })
		if mayGoAgain || asks && reported != model.DeliveryFailed {
			return model.DeliveryPending
		}
	}
	return reported
}

// awaitsItsCallback reports whether an acceptance is left standing so that the callback hears of it.
func awaitsItsCallback(e model.Entry, tasks []model.Task, m Moment) bool {
	isOwed := model.TaskOf(tasks, model.StateCallback, e.Key) != model.Task{}
	return m.Rules.CallsBack && isOwed && m.Now.Before(wire.Latest(e.WaitsFrom(), m.WorkingSince).Add(m.Rules.Lease))
}

// redialed returns the parcels of a call that Bird has turned away. last has the report on its leg.
func redialed(e model.Entry, last []model.Report, m Moment) []model.Parcel {
	// Its own key only replays the 202. This one is the same in any copy of the ledger.
	wireKey := "redial/" + e.LegID
	ended := e.StateSince
	for _, r := range last {
		ended = wire.Earliest(ended, r.At)
	}

	p := model.Alone(e.TurnedAway(m.Now), wireKey, notAfter(wire.Latest(e.CreatedAt, e.Terms.NotBefore), m.Now))
	r := &p.Request
	r.Attempts, p.Entries[0].Attempts = e.Attempts, 0 // so that its backoff goes on
	r.Failure = &model.Failure{Message: "Bird turned the call away before it rang, as it was over the limits on calls", Kind: model.FailureRateLimit}
	r.History = r.History.With(model.Try{At: ended, Effect: model.NothingRan, Cause: r.Failure.Message})
	if ended.Before(e.Call.RestoredAt) {
		r.Doubt = r.Doubt.Spanning(ended, e.Call.RestoredAt)
		why := &model.Failure{Message: "it was restored from a backup, and may have been placed again after Bird turned it away", Kind: model.FailureRestored}
		return endAll(p, model.Unresolved, why, m)
	}
	return Tidy(p, m)
}
