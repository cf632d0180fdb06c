package send

import (
	"sync"
	"time"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

// laneState is what one worker knows of a lane. Its claims and its leases share it. The other
// workers learn of it through the lane's row in the ledger, which each claim writes.
type laneState struct {
	name   string
	quotas bridge.Sender
	slots  *slots

	mu   sync.Mutex
	gate plan.Gate
	// row is as it was last seen. news is all that the lane has learned, and told is how much of that the row has.
	row        model.Lane
	news, told news
	// keyTrouble is what this worker has written to the row about its API key, until a claim takes that back.
	keyTrouble model.Trouble
	// inFlight is by step. unrecorded counts the results that wait for their commit.
	inFlight   [model.First + 1]load
	unrecorded int
	// wantsRoom is set unless the last claim has left nothing that is due.
	wantsRoom bool
}

// load is an amount of requests.
type load struct{ requests, bytes int }

// news counts what a lane has learned from its attempts and its looks.
type news struct {
	// Any attempt may have brought word of the quota. Bird took or judged those that worked, and
	// those that are unspent never reached it. The gate has taken in the signals.
	attempts, worked, unspent, signals int
	// looks have read the list, or tried to. listTrouble is what kept the last of them from it.
	looks       int
	listTrouble string
}

func newLaneState(name string, sends int, quotas bridge.Sender) *laneState {
	return &laneState{name: name, quotas: quotas, slots: newSlots(sends), gate: plan.NewGate(sends)}
}

// beginClaim reports whether one is worth making. It is not while enough leases wait for a slot to outlast it.
func (s *laneState) beginClaim() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.wantsRoom = true
	return s.inFlight[model.First].requests+s.inFlight[model.Resend].requests <= claimsAhead*s.slots.size()/2
}

// endClaim takes in one that has committed. Its row is zero if it did not lock that.
func (s *laneState) endClaim(told news, row model.Lane, leases []*lease, hasBacklog bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if row.Name != "" {
		s.row, s.told, s.keyTrouble = row, told, model.Trouble{}
	}
	s.wantsRoom = hasBacklog
	for _, l := range leases {
		s.inFlight[l.before.Step].requests++
		s.inFlight[l.before.Step].bytes += l.parcel.Request.Size
	}
}

// sawRow returns the row as it was seen before.
func (s *laneState) sawRow(row model.Lane) (last model.Lane) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last, s.row = s.row, row
	return last
}

// sawKeyTrouble is [laneState.sawRow] for a row to which this worker has written that it is held.
func (s *laneState) sawKeyTrouble(row model.Lane) (last model.Lane) {
	last = s.sawRow(row)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keyTrouble = row.Trouble
	return last
}

// end notes that a lease has a result, and reports whether that is reason for a claim.
func (s *laneState) end(step model.Step, size int) (wake bool) {
	s.mu.Lock()
	s.inFlight[step].requests--
	s.inFlight[step].bytes -= size
	s.unrecorded++
	wake = s.wantsRoom
	s.mu.Unlock()
	return wake || s.hasTroubleToTell()
}

// recorded notes that a result has had its first write, and reports whether the lane was waiting for that.
func (s *laneState) recorded() (wake bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unrecorded--
	return s.unrecorded == mostUnrecorded-1
}

// mostUnrecorded results stop a lane, as the ledger is not keeping up.
const mostUnrecorded = 1000

// sawAttempt takes one in, and returns it with the gate's word on splitting its batch.
func (s *laneState) sawAttempt(a plan.Attempt, wasProbe bool, now time.Time) plan.Attempt {
	s.mu.Lock()
	defer s.mu.Unlock()
	a.SplitOnAGuess = a.MayBeAboutOneMessage() && s.gate.MaySplit(a.Before.Members, now)
	s.gate.Observe(a, wasProbe, now)
	s.news.attempts++
	if a.Signal() == plan.Works {
		s.news.worked++
	}
	if a.Signal() != plan.NoSignal {
		s.news.signals++
	}
	if !a.Made || a.Status == 0 && a.Result.Effect == verdict.Nothing {
		s.news.unspent++
	}
	return a
}

func (s *laneState) sawList(trouble string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.news.looks++
	s.news.listTrouble = trouble
}

// takeRead reports whether it is time for a lane that an outage holds to read from Bird.
func (s *laneState) takeRead(now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.gate.TakeRead(now)
}

func (s *laneState) sawRead(answered bool, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gate.ObserveRead(answered, now)
}

// hasTroubleToTell reports whether the row is to be written although nothing is due. Word of
// the quota can wait until something is.
func (s *laneState) hasTroubleToTell() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	gate := s.gate // a copy, as publishing changes it
	hasNewHold := s.news.signals > s.told.signals && gate.Publish(s.row, time.Time{}).Trouble != s.row.Trouble
	return hasNewHold || s.keyTrouble.Hold != "" || s.news.looks > s.told.looks && s.news.listTrouble != s.row.ListTrouble
}

// tell returns the lane's row with the news, and has the gate heed that of other workers.
func (s *laneState) tell(row model.Lane, clock ledger.Clock) (model.Lane, news) {
	s.mu.Lock()
	defer s.mu.Unlock()
	row.Quota = plan.QuotaAt(row, clock.Now)
	row.Quota.Spent = max(row.Quota.Spent-(s.news.unspent-s.told.unspent), 0)
	row.Pace = plan.PaceAt(row.Pace, clock.Now)

	stated := s.quotas.Room(s.name)
	hasWord := s.news.worked > s.told.worked || s.news.attempts > s.told.attempts && !stated.ResetAt.IsZero()
	if hasWord || time.Now().Before(stated.ResetAt) { // the client can also know of a window from before this worker ran
		row.Quota = plan.Stated(row.Quota, plan.Statement{Size: stated.Quota, Left: stated.Left, ResetAt: clock.AtMost(stated.ResetAt)}, clock.Now)
	}
	if s.news.looks > s.told.looks {
		row.ListTrouble = s.news.listTrouble
	}
	if row.Trouble.Hold == model.HoldWorkspace || row.Trouble == s.keyTrouble { // this worker's key is good
		row.Trouble = model.Trouble{}
	}
	s.gate.NoLaterThan(clock.Now)
	s.gate.Heed(row, clock.Now)
	if s.news.signals > s.told.signals {
		row = s.gate.Publish(row, clock.Now)
	}
	return row, s.news
}
