package outbox

import (
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// State is where an entry stands.
type State string

const (
	// StatePending is not settled, and will be tried.
	StatePending State = "pending"
	// StateAccepted means that Bird accepted it. The body is no longer kept, and a call's only
	// until it is over. A call that Bird turns away for its rate, before it rings, is pending again.
	StateAccepted State = "accepted"
	// StateRejected means that Bird, the client or a guard refused it, and it did not take effect.
	StateRejected State = "rejected"
	// StateUnresolved means that it may have taken effect, and cannot be resent
	// safely. It is kept until someone calls [Box.Resolve], [Box.Retry] or [Box.Abandon].
	StateUnresolved State = "unresolved"
	// StateExpired means that its time ran out. It never took effect, and will not be sent.
	StateExpired State = "expired"
	// StateCanceled means that it was taken back. It never took effect, and will not be sent.
	StateCanceled State = "canceled"
	// StateSkipped is a message of a chain that was not needed. It never took effect, and will not be sent.
	StateSkipped State = "skipped"
	// StateAbandoned means that a person has given up on an unresolved entry. It may have taken
	// effect, and will not be sent. Later proof still makes it accepted.
	StateAbandoned State = "abandoned"
)

// Entry is what the outbox knows of one key. Times are by the database's clock.
type Entry struct {
	Key    string `json:"key"`
	State  State  `json:"state"`
	Method string `json:"method"`
	Path   string `json:"path"`
	// Recipients are its email addresses, in lower case and without names, or its numbers. Of an invalid
	// message, they are those that can be found in what it was given. They are kept until it is erased.
	Recipients []string `json:"recipients,omitempty"`
	// Category and Template are kept until it is erased too. Subject can hold a code, so it is kept only
	// as long as the body, unless it was added with [WithSubjects]. A batch has those of its first message.
	Category string `json:"category,omitempty"`
	Template string `json:"template,omitempty"`
	Subject  string `json:"subject,omitempty"`
	// IDs are Bird's ids for what it accepted: one, or several for an operation
	// that is a batch. A single message has two if Bird is known to have run it twice.
	IDs []string `json:"ids,omitempty"`
	// LegID is that of the first leg of a call.
	LegID string `json:"leg_id,omitempty"`
	// Failure is why it was rejected or is unresolved, or what last went wrong
	// while it is pending.
	Failure *Failure `json:"failure,omitempty"`
	// WireKey is the Idempotency-Key that it goes out under. It differs from Key
	// in a batch, after Retry, after a stored refusal about the account, and for a call that was turned away.
	WireKey string `json:"wire_key"`
	// Attempts counts all of them, also those before a Retry.
	Attempts int `json:"attempts"`
	// FailedAttempts has the last 10 that Bird did not accept, oldest first.
	FailedAttempts []Attempt `json:"failed_attempts,omitempty"`
	// AcceptedBy is empty for an entry that is not accepted, or that Bird's answer to its attempt settled.
	AcceptedBy Evidence `json:"accepted_by,omitempty"`
	// InDoubtSince is the earliest time at which a pending, unresolved or abandoned entry may
	// have taken effect, and zero if it cannot have.
	InDoubtSince time.Time `json:"in_doubt_since,omitzero"`
	// DueAt is the earliest time at which a pending entry is next taken up.
	DueAt     time.Time `json:"due_at,omitzero"`
	CreatedAt time.Time `json:"created_at"`
	// ChangedAt is when it entered its state.
	ChangedAt time.Time `json:"changed_at"`

	Group      string    `json:"group,omitempty"`
	Priority   Priority  `json:"priority,omitempty"`
	ExpiresAt  time.Time `json:"expires_at,omitzero"`
	Fallback   Fallback  `json:"fallback,omitzero"`
	AtMostOnce bool      `json:"at_most_once,omitempty"`
	// CancelWanted is set once Cancel was called while it could still be sent or retried, or Erase while it could be sent.
	CancelWanted bool `json:"cancel_wanted,omitempty"`
	// Erased is set once Erase was called. An entry that is still pending is erased when it settles.
	// Past the retention, an erased entry has only its key and its state.
	Erased bool `json:"erased,omitempty"`
	// PossibleDuplicate is set if Bird ran it twice, or may have: it was accepted after an
	// attempt that could not be ruled out, or retried while unresolved.
	PossibleDuplicate bool `json:"possible_duplicate,omitempty"`
}

// entryOf gives a pending entry the attempts and the failure of its request.
func entryOf(s model.Standing) *Entry {
	e, r := s.Entry, s.Request
	inDoubtSince := r.Doubt.Since
	if e.State.MayHaveGone() {
		inDoubtSince = e.Doubt.Since
	}
	if e.State == model.Pending {
		e = e.With(r)
	}
	if e.State == model.Pending && !e.Erased {
		e.Failure = r.Failure
	}
	return &Entry{
		Key: e.Key, State: State(e.State), Method: e.Content.Method, Path: e.Content.Path, IDs: e.IDs, LegID: e.LegID,
		Failure: failureOf(e.Failure), WireKey: e.WireKey, Attempts: e.Attempts, InDoubtSince: inDoubtSince, DueAt: r.DueAt,
		CreatedAt: e.CreatedAt, ChangedAt: e.StateSince, Group: e.Terms.Group, Priority: Priority(e.Terms.Priority), ExpiresAt: e.Terms.ExpiresAt,
		Fallback: Fallback{For: e.Fallback.For, After: e.Fallback.After}, AtMostOnce: e.Terms.AtMostOnce,
		CancelWanted: e.CancelWanted, Erased: e.Erased, PossibleDuplicate: e.PossibleDuplicate,
		Recipients: e.Content.Envelope.To, Category: e.Content.Envelope.Category, Subject: e.Content.Envelope.Subject, Template: e.Content.Envelope.Template,
		FailedAttempts: attemptsOf(e.History), AcceptedBy: Evidence(e.AcceptedBy),
	}
}

// Evidence says how the outbox came to know that Bird has accepted an entry.
type Evidence string

// The kinds of evidence.
const (
	// EvidenceReplay means that Bird answered a resend with what it had stored of an earlier attempt.
	EvidenceReplay Evidence = "replay"
	// EvidenceList means that Bird's list shows the message, with its key.
	EvidenceList Evidence = "list"
	// EvidenceEvent means that a webhook event does.
	EvidenceEvent Evidence = "event"
	// EvidencePerson means that someone called [Box.Resolve].
	EvidencePerson Evidence = "person"
)

// Attempt is one that Bird did not accept.
type Attempt struct {
	At time.Time `json:"at"`
	// Outcome is that of this attempt alone. In a batch, it is the whole batch's.
	Outcome bird.Outcome `json:"outcome"`
	// Cause is such as "503 Service Unavailable E01033" or "no answer". It quotes nothing of the message.
	Cause string `json:"cause"`
}

var outcomes = map[model.Effect]bird.Outcome{
	model.MayHaveRun: bird.OutcomeUnknown, model.NothingRan: bird.OutcomeNotExecuted, model.Refused: bird.OutcomeRejected, model.KeyTaken: bird.OutcomeConflict,
}

func attemptsOf(history *model.History) []Attempt {
	if history == nil {
		return nil
	}
	return slice.Map(history.Tries, func(try model.Try) Attempt { return Attempt{try.At, outcomes[try.Effect], try.Cause} })
}
