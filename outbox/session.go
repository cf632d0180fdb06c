package outbox

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/oncebird/bird/outbox/internal/database"
)

// rowsPerStatement bounds the rows that a statement spells out or takes on.
const rowsPerStatement = 100

// session runs the ledger's statements, on the pool or in a transaction. They
// are written once, with names in braces for what the databases spell differently.
type session struct {
	conn  database.Conn
	names *strings.Replacer
	// The rest is set in a transaction.
	writeLock string
	offerTurn func(ctx context.Context, lane string, t tier) error
}

func (s session) exec(ctx context.Context, statement string, args ...any) (int64, error) {
	return s.conn.Exec(ctx, s.names.Replace(statement), args...)
}

// query returns what scan makes of each row.
func query[T any](ctx context.Context, s session, scan func(database.Rows) (T, error), statement string, args ...any) (all []T, err error) {
	err = s.conn.Query(ctx, func(rows database.Rows) error {
		for rows.Next() {
			row, err := scan(rows)
			if err != nil {
				return err
			}
			all = append(all, row)
		}
		return nil
	}, s.names.Replace(statement), args...)
	return all, err
}

func scanOne[T string | int](rows database.Rows) (value T, err error) {
	err = rows.Scan(&value)
	return value, err
}

// arguments collects a statement's arguments, and returns their placeholders.
type arguments []any

func (a *arguments) add(values ...any) string {
	marks := make([]string, len(values))
	for i, value := range values {
		*a = append(*a, value)
		marks[i] = "$" + strconv.Itoa(len(*a))
	}
	return strings.Join(marks, ", ")
}

// literals spells out numbers, which spares a statement their arguments.
func literals(numbers ...int) string { return list(numbers, strconv.Itoa) }

// flag is a boolean as both databases store it.
func flag(on bool) int {
	if on {
		return 1
	}
	return 0
}

// list joins what sql writes for each item with commas.
func list[T any](items []T, sql func(T) string) string {
	return strings.Join(pluck(items, sql), ", ")
}

// pluck returns what field gives for each item, in order.
func pluck[T any](items []T, field func(T) string) []string {
	values := make([]string, len(items))
	for i, item := range items {
		values[i] = field(item)
	}
	return values
}

// atomically runs a function whole or not at all.
type atomically = func(context.Context, func(session) error) error

func (s session) savepoint(ctx context.Context, do func(session) error) error {
	if _, err := s.exec(ctx, `SAVEPOINT bird_outbox`); err != nil {
		return err
	}
	var err error
	if s.writeLock != "" {
		_, err = s.exec(ctx, s.writeLock)
	}
	if err == nil {
		err = do(s)
	}
	ctx = context.WithoutCancel(ctx)
	if err != nil {
		if _, undoErr := s.exec(ctx, `ROLLBACK TO bird_outbox`); undoErr != nil {
			return errors.Join(err, undoErr)
		}
	}
	_, releaseErr := s.exec(ctx, `RELEASE bird_outbox`)
	return errors.Join(err, releaseErr)
}
