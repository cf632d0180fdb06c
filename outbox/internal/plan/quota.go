package plan

import (
	"fmt"
	"time"

	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/model"
)

const (
	// Until Bird has stated a quota, all workers together make so many requests a second.
	unknownSingles, unknownBatches = 10, 1
	// guessedWindow is how long a new window lasts if Bird does not say.
	guessedWindow = 10 * time.Second
	// sameWindow is how far two statements of one window's end can differ, as Bird rounds it.
	sameWindow = 1500 * time.Millisecond
	// unlimited is the size of the window where Bird's answers state none.
	unlimited = 1 << 30
)

// QuotaAt returns a lane's quota with a new window, if the last one is over.
func QuotaAt(lane model.Lane, now time.Time) model.Quota {
	switch q := lane.Quota; {
	case now.Before(q.ResetAt):
		return q
	case q.Source != model.NothingStated:
		return model.Quota{Size: q.Size, ResetAt: now.Add(guessedWindow), Source: model.SizeStated}
	case model.IsBatchLane(lane.Name):
		return model.Quota{Size: unknownBatches, ResetAt: now.Add(time.Second)}
	}
	return model.Quota{Size: unknownSingles, ResetAt: now.Add(time.Second)}
}

// Statement is what Bird's latest answers have said of a quota. It is zero if they have
// named none. Size is zero if they have only said how long to wait.
type Statement struct {
	Size, Left int
	ResetAt    time.Time
}

// Stated returns a quota after a statement.
func Stated(q model.Quota, s Statement, now time.Time) model.Quota {
	if s.ResetAt.IsZero() {
		return model.Quota{Size: unlimited, ResetAt: now.Add(guessedWindow), Source: model.SizeStated}
	}
	s.ResetAt = wire.Earliest(s.ResetAt, now.Add(longestTold))
	next := model.Quota{Size: s.Size, Spent: q.Spent, ResetAt: s.ResetAt, Source: model.WindowStated}
	if s.Size == 0 {
		next.Size = max(q.Size, s.Left)
	}
	if q.Source == model.WindowStated {
		switch later := s.ResetAt.Sub(q.ResetAt); {
		case later < -sameWindow:
			return q
		case later > sameWindow:
			next.Spent = 0
		case later > 0: // each is rounded up, so the earliest is the closest
			next.ResetAt = q.ResetAt
		}
	} else if !s.ResetAt.After(now) { // of the window before
		next.ResetAt, next.Source, s.Left = q.ResetAt, model.SizeStated, next.Size
	}
	next.Spent = max(next.Spent, next.Size-s.Left)
	return next
}

func isSpent(q model.Quota, now time.Time) bool {
	return q.Source != model.NothingStated && now.Before(q.ResetAt) && q.Left() == 0
}

// Overflows reports whether what is due in a lane of single sends is to be packed. In an
// outage it is not, as each batch would put a hundred in doubt.
func Overflows(singles model.Lane, now time.Time) bool {
	return isSpent(singles.Quota, now) && singles.Trouble.Hold != model.HoldOutage
}

// HoldOf returns the gravest of what holds a lane. needsList is set if any of its entries is in doubt, and
// undecided counts those that a guard has failed for.
func HoldOf(lane model.Lane, needsList bool, undecided int, now time.Time) model.Trouble {
	switch hold := lane.Trouble.Hold; {
	case undecided > 0 && (hold == "" || hold == model.HoldQuota):
		return model.Trouble{Hold: model.HoldGuard, Cause: fmt.Sprint("a guard has failed for ", undecided, " of its entries")}
	case hold != "":
		return lane.Trouble
	case lane.ListTrouble != "" && needsList:
		return model.Trouble{Hold: model.HoldList, Cause: lane.ListTrouble}
	case PaceAt(lane.Pace, now).Gap > 0:
		return model.Trouble{Hold: model.HoldQuota, Cause: "Bird has turned calls away, so they go further apart"}
	case isSpent(lane.Quota, now):
		return model.Trouble{Hold: model.HoldQuota}
	}
	return model.Trouble{}
}
