package outbox

import (
	"errors"
	"fmt"

	"github.com/oncebird/bird/outbox/internal/model"
)

var (
	// ErrNotFound means that the outbox has no entry with the key.
	ErrNotFound = model.ErrNotFound
	// ErrWrongState means that the entry is not in a state that allows the change.
	ErrWrongState = model.ErrWrongState
	// ErrInDoubt means that the entry is being sent or may have been, and has not settled.
	ErrInDoubt = model.ErrInDoubt
	// ErrSchemaTooNew means that a later release has migrated the database.
	ErrSchemaTooNew = model.ErrSchemaTooNew
	// ErrWrongWorkspace means that the outbox is bound to another Bird workspace than
	// that of the client's API key; see [Box.Rebind].
	ErrWrongWorkspace = model.ErrWrongWorkspace
	// ErrInvalidQuery means that an address, an id, a [Query], a [Selection] or an [Added] cannot be used. The error says why.
	ErrInvalidQuery = errors.New("invalid query")

	errNoClient = errors.New("outbox: it was opened without a client")
	errClosed   = errors.New("it is closed")
)

type queryError struct{ error }

func (queryError) Is(target error) bool { return target == ErrInvalidQuery }
func (e queryError) Unwrap() error      { return e.error }

// errorAbout says what an error is about. That can be nil.
func errorAbout(subject string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("outbox: %s: %w", subject, err)
}

func keyError(key string, err error) error { return errorAbout(fmt.Sprintf("key %.300q", key), err) }

func groupError(group string, err error) error { return errorAbout(groupSubject(group), err) }

func groupSubject(group string) string { return fmt.Sprintf("group %.300q", group) }
