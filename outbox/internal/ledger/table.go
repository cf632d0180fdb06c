package ledger

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/oncebird/bird/outbox/internal/database"
)

// This file moves rows between Go and SQL, many at a time.

// columns are some of a table's.
type columns[Row any] []column[Row]

// names lists them, each with a prefix.
func (cs columns[Row]) names(prefix string) string {
	return prefix + strings.Join(pluck(cs, func(c column[Row]) string { return c.name }), ", "+prefix)
}

// assignments lists "name = value" for each. value is given a column's name and its number, from 1.
func (cs columns[Row]) assignments(value func(name string, number int) string) string {
	parts := make([]string, len(cs))
	for i, c := range cs {
		parts[i] = c.name + " = " + value(c.name, i+1)
	}
	return strings.Join(parts, ", ")
}

// fromExcluded is the SET clause of an upsert.
func (cs columns[Row]) fromExcluded() string {
	return cs.assignments(func(name string, _ int) string { return "excluded." + name })
}

// read returns the rows of "SELECT columns rest".
func (cs columns[Row]) read(tx *Tx, rest string, args ...any) []Row {
	return cs.readLater(tx, rest, args...)()
}

// readLater is read that is sent with the next statements. The function that it returns sends it, if need be.
func (cs columns[Row]) readLater(tx *Tx, rest string, args ...any) func() []Row {
	return cs.later(tx, `SELECT `+cs.names("")+` `+rest, args...)
}

// later is readLater for a whole statement, which selects the columns.
func (cs columns[Row]) later(tx *Tx, statement string, args ...any) func() []Row {
	var all []Row
	cs.each(tx, func(row *Row) { all = append(all, *row) }, statement, args...)
	return func() []Row {
		tx.flush()
		if tx.err != nil {
			return nil
		}
		return all
	}
}

// each queues a statement that selects the columns. take is given one row at a time, which is then overwritten.
func (cs columns[Row]) each(tx *Tx, take func(*Row), statement string, args ...any) {
	var row, zero Row
	cells := make([]cell, len(cs))
	targets := make([]any, len(cs))
	for i, c := range cs {
		targets[i] = cells[i].target(c.kind)
	}
	tx.queueQuery(func(result database.Row) error {
		if err := result.Scan(targets...); err != nil {
			return err
		}
		row = zero
		for i, c := range cs {
			c.set(&row, cells[i])
		}
		take(&row)
		return nil
	}, statement, args...)
}

// valuesLater is [columns.later] for a statement that selects one column.
func valuesLater[T string | int64](tx *Tx, statement string, args ...any) func() []T {
	var all []T
	tx.queueQuery(func(row database.Row) error {
		var v T
		err := row.Scan(&v)
		all = append(all, v)
		return err
	}, statement, args...)
	return func() []T {
		tx.flush()
		if tx.err != nil {
			return nil
		}
		return all
	}
}

// values returns the one column of each row.
func values[T string | int64](tx *Tx, statement string, args ...any) []T {
	return valuesLater[T](tx, statement, args...)()
}

// value returns that of the first row, or zero if there is none.
func value[T string | int64](tx *Tx, statement string, args ...any) (first T) {
	if all := values[T](tx, statement, args...); len(all) > 0 {
		return all[0]
	}
	return first
}

// changed returns the columns in which any row differs from the one that it was.
func (cs columns[Row]) changed(before, after []*Row) (changed columns[Row]) {
	for _, c := range cs {
		for i := range after {
			if c.get(before[i]).differsFrom(c.get(after[i])) {
				changed = append(changed, c)
				break
			}
		}
	}
	return changed
}

// inUse returns the columns in which any row has something other than the schema's default, which is Go's zero.
func (cs columns[Row]) inUse(rows []*Row) columns[Row] {
	var zero Row
	return slices.DeleteFunc(slices.Clone(cs), func(c column[Row]) bool {
		empty := c.get(&zero)
		return !slices.ContainsFunc(rows, func(row *Row) bool { return c.get(row).differsFrom(empty) })
	})
}

var errCutShort = errors.New("a write was cut short")

// write queues a statement for each row, or one for all of them where that is quicker. forOne takes
// the columns as its parameters. forAll is given a table of them, named v.
func (cs columns[Row]) write(tx *Tx, rows []*Row, expected expectation, forOne string, forAll func(v string) string) {
	if len(rows) > 1 && tx.store.dialect.TakesArrays {
		v, args := cs.asArrays(rows)
		tx.queueCounted(expected.of(len(rows)), forAll(v), args...)
		return
	}
	one := database.Statement{SQL: tx.store.spell(forOne), Changed: expected.of(1)}
	tx.queued = slices.Grow(tx.queued, len(rows))
	for _, row := range rows {
		one.Args = pluck(cs, func(c column[Row]) any { return c.get(row).value(c.kind) })
		tx.queued = append(tx.queued, one)
	}
}

// expectation names a table in which a write has to change every row that it is given. It is empty for none.
type expectation string

// of refuses a write that the database has silently cut short, as a trigger or a policy can.
// Going on would send a request whose doubt is not on record.
func (table expectation) of(rows int) func(int64) error {
	if table == "" {
		return nil
	}
	return func(changed int64) error {
		if changed != int64(rows) {
			return fmt.Errorf("%w: it changed %d rows of %s in place of %d", errCutShort, changed, table[1:], rows)
		}
		return nil
	}
}

// asArrays returns the rows as a table named v, made of one array for each column.
func (cs columns[Row]) asArrays(rows []*Row) (v string, args []any) {
	arrays := make([]string, len(cs))
	for i, c := range cs {
		arrays[i] = fmt.Sprintf("CAST($%d AS %s[])", i+1, c.kind)
		switch c.kind {
		case textKind:
			args = append(args, pluck(rows, func(r *Row) string { return c.get(r).text }))
		case integerKind:
			args = append(args, pluck(rows, func(r *Row) int64 { return c.get(r).number }))
		case blobKind:
			args = append(args, pluck(rows, func(r *Row) []byte { return c.get(r).blob }))
		}
	}
	return "unnest(" + strings.Join(arrays, ", ") + ") AS v(" + cs.names("") + ")", args
}

// parameters lists so many, from $1.
func parameters(n int) string {
	marks := make([]string, n)
	for i := range marks {
		marks[i] = parameter(i + 1)
	}
	return strings.Join(marks, ", ")
}

func parameter(number int) string { return "$" + strconv.Itoa(number) }

// insert adds rows, all of which have to be written.
func (cs columns[Row]) insert(tx *Tx, table string, rows []*Row) {
	cs.insertExpecting(tx, table, "", expectation(table), rows)
}

// upsert adds rows, with a clause that follows ON CONFLICT.
func (cs columns[Row]) upsert(tx *Tx, table, onConflict string, rows []*Row) {
	cs.insertExpecting(tx, table, ` ON CONFLICT `+onConflict, "", rows)
}

func (cs columns[Row]) insertExpecting(tx *Tx, table, clause string, expected expectation, rows []*Row) {
	if len(rows) == 0 {
		return
	}
	into := `INSERT INTO ` + table + ` (` + cs.names("") + `) `
	cs.write(tx, rows, expected, into+`VALUES (`+parameters(len(cs))+`)`+clause, func(v string) string {
		return into + `SELECT * FROM ` + v + clause
	})
}

// update writes the columns of rows that are locked, which it finds by key. also is more
// for the SET clause, or empty.
func (cs columns[Row]) update(tx *Tx, table string, key column[Row], also string, rows []*Row) {
	if len(rows) == 0 || len(cs) == 0 {
		return
	}
	tx.mustAnswer = true
	fromParameters := cs.assignments(func(_ string, number int) string { return parameter(number) })
	forOne := `UPDATE ` + table + ` SET ` + fromParameters + also + ` WHERE ` + key.name + ` = ` + parameter(len(cs)+1)
	append(slices.Clip(cs), key).write(tx, rows, expectation(table), forOne, func(v string) string {
		fromV := cs.assignments(func(name string, _ int) string { return "v." + name })
		return `UPDATE ` + table + ` t SET ` + fromV + also + ` FROM ` + v + ` WHERE ` + matchesV(key.name)
	})
}

// remove deletes the rows that have these values in all of the columns.
func (cs columns[Row]) remove(tx *Tx, table string, rows []*Row) {
	if len(rows) == 0 {
		return
	}
	forOne := `DELETE FROM ` + table + ` WHERE (` + cs.names("") + `) = (` + parameters(len(cs)) + `)`
	cs.write(tx, rows, "", forOne, func(v string) string {
		matches := pluck(cs, func(c column[Row]) string { return matchesV(c.name) })
		return `DELETE FROM ` + table + ` t USING ` + v + ` WHERE ` + strings.Join(matches, " AND ")
	})
}

// matchesV is "t.name = v.name" in a form that PostgreSQL can answer only by looking up each row of v.
func matchesV(name string) string { return `t.` + name + ` = ANY(ARRAY[v.` + name + `])` }

// distinct selects each of a column's values once, as name, by jumping through an index that begins with it.
func distinct(table, column, ofIndex string) string {
	first := `SELECT min(` + column + `) FROM ` + table + ` WHERE ` + ofIndex
	return `WITH RECURSIVE names (name) AS (` + first + `
		UNION ALL SELECT (` + first + ` AND ` + column + ` > name) FROM names WHERE name IS NOT NULL
	) SELECT name FROM names WHERE name IS NOT NULL`
}
