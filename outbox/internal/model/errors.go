package model

import "errors"

// Package outbox exports these, and says what they mean.
var (
	ErrNotFound       = errors.New("no such entry")
	ErrWrongState     = errors.New("wrong state")
	ErrInDoubt        = errors.New("the entry is in doubt")
	ErrSchemaTooNew   = errors.New("the schema is newer than this release")
	ErrWrongWorkspace = errors.New("the outbox is of another workspace")
)

// ErrBehind means that the ledger may have lost commits, as when it is restored from a backup.
var ErrBehind = errors.New("the ledger may have been restored")

// ErrRetryCanceled matches ErrWrongState, as the entry cannot be called canceled.
var ErrRetryCanceled error = retryCanceled{}

type retryCanceled struct{}

func (retryCanceled) Error() string {
	return "its retry is canceled, and will not go; it is unresolved again, as an earlier attempt may have taken effect"
}

func (retryCanceled) Unwrap() error { return ErrWrongState }
