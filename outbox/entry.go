package outbox

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/bridge"
)

var (
	// ErrNotFound means that the outbox has no entry with the key.
	ErrNotFound = errors.New("no such entry")
	// ErrWrongState means that the entry is not in a state that allows the change.
	ErrWrongState = errors.New("wrong state")
	// ErrInDoubt means that the entry is being sent or may have been, and has not settled.
	ErrInDoubt = errors.New("the entry is in doubt")
	// ErrSchemaTooNew means that a later release has migrated the database.
	ErrSchemaTooNew = errors.New("the schema is newer than this release")
	// ErrWrongWorkspace means that the outbox is bound to another Bird workspace than
	// that of the client's API key; see [Box.Rebind].
	ErrWrongWorkspace = errors.New("the outbox is of another workspace")
)

// State is where an entry stands.
type State string

const (
	// StatePending is not settled, and will be tried.
	StatePending State = "pending"
	// StateAccepted means that Bird accepted it. The body is no longer kept.
	StateAccepted State = "accepted"
	// StateRejected means that it was refused, and did not take effect.
	StateRejected State = "rejected"
	// StateUnresolved means that it may have taken effect, and cannot be resent
	// safely. It is kept until someone calls [Box.Resolve] or [Box.Retry].
	StateUnresolved State = "unresolved"
	// StateExpired means that its time ran out. It never took effect, and will not be sent.
	StateExpired State = "expired"
	// StateCanceled means that it was taken back. It never took effect, and will not be sent.
	StateCanceled State = "canceled"
)

var states = []State{StatePending, StateAccepted, StateRejected, StateUnresolved, StateExpired, StateCanceled}

// Entry is what the ledger knows of one key. Times are by the database's clock.
type Entry struct {
	Key    string `json:"key"`
	State  State  `json:"state"`
	Method string `json:"method"`
	Path   string `json:"path"`
	// IDs are Bird's ids for what it accepted: one, or several for an operation
	// that is a batch. A single message has two if Bird is known to have run it twice.
	IDs []string `json:"ids,omitempty"`
	// LegID is that of the first leg of a call.
	LegID string `json:"leg_id,omitempty"`
	// Failure is why it was rejected or is unresolved, or what last went wrong
	// while it is pending.
	Failure *Failure `json:"failure,omitempty"`
	// WireKey is the Idempotency-Key that it goes out under. It differs from Key
	// in a batch, after Retry, and after a stored refusal about the account.
	WireKey  string `json:"wire_key"`
	Attempts int    `json:"attempts"`
	// InDoubtSince is the earliest time at which a pending or unresolved entry may
	// have taken effect, and zero if it cannot have.
	InDoubtSince time.Time `json:"in_doubt_since,omitzero"`
	// DueAt is the earliest time at which a pending entry is next taken up.
	DueAt     time.Time `json:"due_at,omitzero"`
	CreatedAt time.Time `json:"created_at"`
	// ChangedAt is when it entered its state.
	ChangedAt time.Time `json:"changed_at"`

	Group     string    `json:"group,omitempty"`
	Priority  Priority  `json:"priority,omitempty"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// CancelWanted is set once Cancel or Erase was called while it was pending.
	CancelWanted bool `json:"cancel_wanted,omitempty"`
	// Erased is set once Erase was called. An entry that is still pending is erased when it settles.
	Erased bool `json:"erased,omitempty"`

	digest                    string
	recipients                int
	wasUnresolved, conflicted bool
	// proof is the time of its doubt, or of its last one.
	proof proofPeriod
}

// proofPeriod is when an entry may have taken effect.
type proofPeriod struct{ Since, Until time.Time }

func (p proofPeriod) Covers(t time.Time) bool {
	return bridge.Sought{Since: p.Since, Until: p.Until}.Covers(t)
}

// Failure describes an error. All but Message come from Bird's answer, if there was one.
type Failure struct {
	Message    string             `json:"message"`
	StatusCode int                `json:"status_code,omitempty"`
	Code       string             `json:"code,omitempty"`
	RequestID  string             `json:"request_id,omitempty"`
	Details    []bird.ErrorDetail `json:"details,omitempty"`
}

func failureOf(err error) *Failure {
	if err == nil {
		return nil
	}
	f := &Failure{Message: err.Error()}
	if answer, ok := errors.AsType[*bird.APIError](err); ok {
		f.StatusCode, f.Code, f.RequestID, f.Details = answer.StatusCode, answer.Code, answer.RequestID, answer.Details
	}
	return f
}

// Counts is the number of entries in each state.
type Counts struct {
	Pending    int `json:"pending"`
	Accepted   int `json:"accepted"`
	Rejected   int `json:"rejected"`
	Unresolved int `json:"unresolved"`
	Expired    int `json:"expired"`
	Canceled   int `json:"canceled"`
}

// column is the form in which ids, failures and rows of results go to the database.
func column[T []string | *Failure | []result | []adoption | []link](value T) string {
	data, _ := json.Marshal(value) // none of these can fail
	return string(data)
}

// timeOf reads a stored time, in which zero is none.
func timeOf(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis).UTC()
}

// millisOf is the inverse of timeOf.
func millisOf(t time.Time) int64 { return max(t.UnixMilli(), 0) }
