package database

import (
	"context"
	"slices"
	"time"
)

// undoTimeout bounds a rollback, which the end of a context does not stop.
const undoTimeout = 30 * time.Second

// Bracket is a [Tx] that is begun and ended by statements. They travel with the first and the
// last of its own, and so cost no round trip.
type Bracket struct {
	Send             func(context.Context, []Statement) error
	Begin, End, Undo []Statement
	// Closed, if set, is called last. Its error is from the rollback.
	Closed func(undoErr error)

	hasBegun, hasEnded bool
}

// Savepoint returns a bracket inside a transaction. enter follows its start, and leave comes before its end.
func Savepoint(send func(context.Context, []Statement) error, enter, leave []Statement) *Bracket {
	release := Statements(`RELEASE bird_outbox`)
	return &Bracket{
		Send:  send,
		Begin: slices.Concat(Statements(`SAVEPOINT bird_outbox`), enter),
		End:   slices.Concat(leave, release),
		Undo:  slices.Concat(Statements(`ROLLBACK TO bird_outbox`), release),
	}
}

// Statements returns some that have no arguments.
func Statements(texts ...string) []Statement {
	statements := make([]Statement, len(texts))
	for i, text := range texts {
		statements[i].SQL = text
	}
	return statements
}

// Run is that of [Tx].
func (b *Bracket) Run(ctx context.Context, statements []Statement) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if !b.hasBegun {
		b.hasBegun = true
		statements = slices.Concat(b.Begin, statements)
	}
	return b.Send(ctx, statements)
}

// Commit is that of [Tx].
func (b *Bracket) Commit(ctx context.Context, last []Statement) error {
	err := b.Run(ctx, slices.Concat(last, b.End))
	b.hasEnded = err == nil
	return err
}

// Close is that of [Tx].
func (b *Bracket) Close() {
	var err error
	if b.hasBegun && !b.hasEnded {
		err = b.undo()
	}
	if b.Closed != nil {
		b.Closed(err)
	}
}

// undo sends its statements one by one, as PostgreSQL prepares nothing else until it has rolled back.
func (b *Bracket) undo() error {
	ctx, cancel := context.WithTimeout(context.Background(), undoTimeout)
	defer cancel()
	for i := range b.Undo {
		if err := b.Send(ctx, b.Undo[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}
