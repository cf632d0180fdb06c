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
