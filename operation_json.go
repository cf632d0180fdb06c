package bird

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/wire"
)

// This file has the stored forms: that of an operation, and that of a job's note.

// Why a stored operation is refused.
var (
	// ErrOperationTooNew means that a later release stored it.
	ErrOperationTooNew = errors.New("stored operation has a newer format version")
	// ErrOperationDamaged means that its request is not what was stored, or that a
	// field is missing. The checksum covers the key, method, path, content type and
	// body. It does not cover the times.
	ErrOperationDamaged = errors.New("stored operation is damaged")
)

const (
	operationVersion = 1
	// maxStored leaves room for base64, and for a store that escapes its slashes.
	maxStored = 2 * wire.MaxBody
)

// storedOperation is format version 1. The body is base64, so that a store that
// reformats JSON leaves its bytes alone.
type storedOperation struct {
	Version     int       `json:"version"`
	Key         string    `json:"key"`
	Method      string    `json:"method"`
	Path        string    `json:"path"`
	ContentType string    `json:"content_type"`
	Body        []byte    `json:"body"`
	SHA256      string    `json:"sha256"`
	CreatedAt   time.Time `json:"created_at"`
	// The rest is optional. A release that does not know it loses only some caution.
	storedDoubt
	KeyGenerated bool `json:"key_generated,omitempty"`
}

// storedDoubt is what is known of a request, in a stored operation and in a job's note.
type storedDoubt struct {
	InDoubtSince time.Time     `json:"in_doubt_since,omitzero"`
	KeyConflict  bool          `json:"key_conflict,omitempty"`
	LastAttempt  storedAttempt `json:"last_attempt,omitzero"`
	Listed       bool          `json:"listed,omitempty"`
	MayBeDouble  bool          `json:"possible_duplicate,omitempty"`
}

// storedAttempt is the last attempt that may have taken effect.
type storedAttempt struct {
	Ending       string    `json:"ending"`
	EndedAt      time.Time `json:"ended_at"`
	RunningUntil time.Time `json:"running_until"`
	// These are the start and the end of the doubt by Bird's clock.
	BirdSince time.Time `json:"bird_since,omitzero"`
	BirdUntil time.Time `json:"bird_until,omitzero"`
}

var endingNames = []string{
	doubt.Unrecorded: "", doubt.LostAnswer: "lost_answer", doubt.ServerError: "server_error", doubt.InProgress: "in_progress",
	doubt.StoredRefusal: "stored_refusal",
}

func storedDoubtOf(known doubt.Record) storedDoubt {
	return storedDoubt{
		InDoubtSince: known.Since.UTC(), KeyConflict: known.Conflict, Listed: known.Listed, MayBeDouble: known.MayBeDouble,
		LastAttempt: storedAttempt{
			Ending: endingNames[known.Ending], EndedAt: known.Ended.UTC(), RunningUntil: known.Until.UTC(),
			BirdSince: known.ByBird.Since.UTC(), BirdUntil: known.ByBird.Until.UTC(),
		},
	}
}

func (s *storedDoubt) record() doubt.Record {
	last := s.LastAttempt
	ending := doubt.Ending(slices.Index(endingNames, last.Ending))
	if ending < 0 { // of a later release, so it is taken for the worst
		ending = doubt.ServerError
	}
	return doubt.Record{
		Since: s.InDoubtSince.UTC(), OtherClock: true, Ending: ending, Ended: last.EndedAt.UTC(), Until: last.RunningUntil.UTC(),
		ByBird: wire.Span{Since: last.BirdSince.UTC(), Until: last.BirdUntil.UTC()},
		Listed: s.Listed, Conflict: s.KeyConflict, MayBeDouble: s.MayBeDouble,
	}
}

// MarshalJSON writes the stored form, which every later release reads.
func (op Operation) MarshalJSON() ([]byte, error) {
	err := op.wellFormed()
	if bridge.SecretsOf(&op).Body != nil {
		err = bridge.ErrHasCredentials
	}
	if err != nil {
		return nil, fmt.Errorf("bird: cannot store the operation: %w", err)
	}
	if op.CreatedAt.IsZero() { // put together by hand
		op.CreatedAt = time.Now()
	}
	known := bridge.RecordOf(&op).Declared(op.InDoubtSince)
	return json.Marshal(storedOperation{
		Version: operationVersion, Key: op.Key, Method: op.Method, Path: op.Path, ContentType: op.ContentType,
		Body: op.Body, SHA256: op.request().Digest(), CreatedAt: op.CreatedAt.UTC(),
		storedDoubt: storedDoubtOf(known), KeyGenerated: op.hasMadeKey(),
	})
}

// UnmarshalJSON reads the stored form, or fails with [ErrOperationTooNew] or
// [ErrOperationDamaged]. A stored copy cannot know what happened since, so a
// zero InDoubtSince becomes CreatedAt, and Submit waits for a reading of Bird's list.
// Clear it if you know that the operation never left.
func (op *Operation) UnmarshalJSON(data []byte) error {
	damaged := func(why error) error { return fmt.Errorf("bird: %w: %w", ErrOperationDamaged, why) }
	if len(data) > maxStored {
		return damaged(ErrTooLarge)
	}
	var stored storedOperation
	if err := jsondec.Strict(data, &stored); err != nil {
		// A later version may give its fields other types.
		var head struct {
			Version int `json:"version"`
		}
		if json.Unmarshal(data, &head) != nil || head.Version <= operationVersion {
			return damaged(err)
		}
		stored.Version = head.Version
	}
	read := Operation{
		Key: stored.Key, Method: stored.Method, Path: stored.Path, ContentType: stored.ContentType,
		Body: stored.Body, CreatedAt: stored.CreatedAt.UTC(), InDoubtSince: stored.InDoubtSince.UTC(),
	}
	*bridge.RecordOf(&read) = stored.record()
	if stored.KeyGenerated {
		read.madeKey = read.Key
	}
	if stored.Version > operationVersion {
		return fmt.Errorf("bird: %w: it is version %d, and this release reads up to %d", ErrOperationTooNew, stored.Version, operationVersion)
	}
	if stored.Version < 1 {
		return damaged(errors.New("it has no format version"))
	}
	if err := read.wellFormed(); err != nil {
		return damaged(err)
	}
	switch {
	case stored.SHA256 != read.request().Digest():
		return damaged(errors.New("its checksum does not match"))
	case read.CreatedAt.IsZero():
		return damaged(errors.New("it has no created_at"))
	case read.InDoubtSince.IsZero():
		read.InDoubtSince, read.assumedDoubt = read.CreatedAt, true
	}
	*op = read
	return nil
}

const noteVersion = 1

// jobNote is format version 1 of what a run of a job leaves for the next.
type jobNote struct {
	Version int `json:"version"`
	// Sending is set in the note that is saved before an attempt, so a run that finds it follows one that died.
	Sending  bool     `json:"sending,omitempty"`
	Accepted bool     `json:"accepted,omitempty"`
	IDs      []string `json:"ids,omitempty"`
	storedDoubt
	Lag         time.Duration `json:"list_lag_ns,omitempty"`
	UnreadSince time.Time     `json:"list_unread_since,omitzero"`
}

func noteOf(known doubt.State) jobNote {
	return jobNote{Version: noteVersion, storedDoubt: storedDoubtOf(known.Record), Lag: known.Lag, UnreadSince: known.UnreadSince.UTC()}
}

func (n jobNote) encode() json.RawMessage {
	data, _ := json.Marshal(n) // it has nothing that can fail
	return data
}

func (n *jobNote) decode(data []byte) error {
	switch err := json.Unmarshal(data, n); {
	case n.Version > noteVersion:
		return fmt.Errorf("the job's note is of version %d, and this release reads up to %d", n.Version, noteVersion)
	case err != nil:
		return fmt.Errorf("the job's note is damaged: %w", err)
	case n.Version < 1:
		return errors.New("the job's note is damaged: it has no format version")
	}
	return nil
}
