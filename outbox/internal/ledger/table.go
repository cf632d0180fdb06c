package ledger

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/oncebird/bird/outbox/internal/database"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// This file moves rows between Go and SQL, many at a time.

// row is the fields of one.
type row []field

// list spells each column by a format, in which %s is its name and %d its number from 1.
func (r row) list(format string) string {
	parts := make([]string, len(r))
	for i, f := range r {
		parts[i] = strings.ReplaceAll(strings.ReplaceAll(format, "%s", f.column), "%d", strconv.Itoa(i+1))
	}
	return strings.Join(parts, ", ")
}

// selecting returns "SELECT columns" for the fields of a type.
func selecting[T any](fields func(*T) row) string { return `SELECT ` + fields(new(T)).list("%s") + ` ` }

// each queues a statement that selects the columns of some fields. take is given one value at a
// time, which is then overwritten.
func each[T any](tx *Tx, fields func(*T) row, take func(*T), statement string, args ...any) {
	var value, zero T
	places := fields(&value)
	cells := slice.Map(places, field.get)
	targets := slice.Map(pointers(cells), (*cell).target)
	tx.queueQuery(func(result database.Rows) error {
		if err := result.Scan(targets...); err != nil {
			return err
		}
		value = zero
		for i, f := range places {
			f.set(cells[i])
		}
		take(&value)
		return nil
	}, statement, args...)
}

// later queues such a statement, and returns a function that gives all of its values. That sends it, if need be.
func later[T any](tx *Tx, fields func(*T) row, statement string, args ...any) func() []T {
	var all []T
	each(tx, fields, func(value *T) { all = append(all, *value) }, statement, args...)
	return func() []T {
		if !tx.flush() {
			return nil
		}
		return all
	}
}

// read returns the values of "SELECT columns rest".
func read[T any](tx *Tx, fields func(*T) row, rest string, args ...any) []T {
	return later(tx, fields, selecting(fields)+rest, args...)()
}

// only is the fields of a statement that selects one column.
func only[T any](value *T) row { return row{col("", value)} }

// values returns the one column of each row.
func values[T any](tx *Tx, statement string, args ...any) []T {
	return later(tx, only[T], statement, args...)()
}

// rows are to be written. All have the same columns.
type rows []row

func rowsOf[T any](fields func(*T) row, values []*T) rows { return slice.Map(values, fields) }

// keeping drops the columns of which no row passes a test.
func (rs rows) keeping(test func(row, column int) bool) rows {
	kept := 0
	for column := range slice.First(rs) {
		for i := range rs {
			if test(i, column) {
				for _, r := range rs {
					r[kept] = r[column]
				}
				kept++
				break
			}
		}
	}
	return slice.Map(rs, func(r row) row { return r[:kept] })
}

// inUse leaves out the columns that only have their default, which is Go's zero.
func (rs rows) inUse() rows {
	return rs.keeping(func(i, column int) bool { return !reflect.ValueOf(rs[i][column].place).Elem().IsZero() })
}

// changedFrom keeps the first column, which is the key, and those in which any row differs from the one that it was.
func (rs rows) changedFrom(before rows) rows {
	return rs.keeping(func(i, column int) bool {
		was, is := before[i][column].get(), rs[i][column].get()
		return column == 0 || was.text != is.text || was.number != is.number || !slices.Equal(was.blob, is.blob)
	})
}

// write queues forOne for each row, with its columns as the parameters. Where that is quicker, it queues
// forAll instead, in which %v is a table of the rows, named v. check can be nil.
func (rs rows) write(tx *Tx, check func(rows int) func(int64) error, forOne, forAll string) {
	statement, n := database.Statement{SQL: forOne}, 1
	if len(rs) > 1 && tx.store.dialect.TakesArrays {
		v, arrays := rs.asArrays()
		statement, n = database.Statement{SQL: strings.Replace(forAll, "%v", v, 1), Args: arrays}, len(rs)
	}
	statement.SQL = tx.store.spell(statement.SQL)
	if check != nil {
		statement.Changed = check(n)
	}
	for i := 0; i < len(rs); i += n {
		if n == 1 {
			statement.Args = slice.Map(rs[i], func(f field) any { return f.get().value() })
		}
		tx.queued = append(tx.queued, statement)
	}
}

// asArrays returns the rows as a table named v, made of one array for each column.
func (rs rows) asArrays() (v string, arrays []any) {
	casts := make([]string, len(rs[0]))
	for i, f := range rs[0] {
		kind := f.get().kind
		casts[i] = fmt.Sprintf("CAST($%d AS %s[])", i+1, strings.Replace(string(kind), string(textKind), "TEXT", 1))
		switch kind {
		case textKind:
			arrays = append(arrays, slice.Map(rs, func(r row) string { return r[i].get().text }))
		case integerKind:
			arrays = append(arrays, slice.Map(rs, func(r row) int64 { return r[i].get().number }))
		case blobKind:
			arrays = append(arrays, slice.Map(rs, func(r row) []byte { return r[i].get().blob }))
		}
	}
	return "unnest(" + strings.Join(casts, ", ") + ") AS v(" + rs[0].list("%s") + ")", arrays
}

var errCutShort = errors.New("a write was cut short")

// expect refuses a write that the database has silently cut short, as a trigger or a policy can.
// Going on would send a request whose doubt is not on record.
func expect(rows int) func(int64) error {
	return func(changed int64) error {
		if changed != int64(rows) {
			return fmt.Errorf("%w: it changed %d rows in place of %d", errCutShort, changed, rows)
		}
		return nil
	}
}

// insert adds the rows, with an ON CONFLICT clause or none. check is expect or nil.
func (rs rows) insert(tx *Tx, table, clause string, check func(int) func(int64) error) {
	if len(rs) > 0 {
		into := `INSERT INTO ` + table + ` (` + rs[0].list("%s") + `) `
		rs.write(tx, check, into+`VALUES (`+rs[0].list("$%d")+`) `+clause, into+`SELECT * FROM %v `+clause)
	}
}

// update writes rows that are locked, which it finds by their first column. also is more for the SET clause.
func (rs rows) update(tx *Tx, table, also string) {
	if len(slice.First(rs)) <= 1 {
		return
	}
	tx.mustAnswer = true
	key := rs[0][:1]
	_, fromParameters, _ := strings.Cut(rs[0].list("%s = $%d"), ", ")
	rs.write(tx, expect,
		`UPDATE `+table+` SET `+fromParameters+also+` WHERE `+key.list("%s = $%d"),
		`UPDATE `+table+` t SET `+rs[0][1:].list("%s = v.%s")+also+` FROM %v WHERE `+key.matchesV())
}

// remove deletes the rows that have these values in all of the columns.
func (rs rows) remove(tx *Tx, table string) {
	if len(rs) > 0 {
		rs.write(tx, nil,
			`DELETE FROM `+table+` WHERE (`+rs[0].list("%s")+`) = (`+rs[0].list("$%d")+`)`,
			`DELETE FROM `+table+` t USING %v WHERE `+rs[0].matchesV())
	}
}

// matchesV is "t.column = v.column" in a form that PostgreSQL can answer only by looking up each row of v.
func (r row) matchesV() string {
	return strings.ReplaceAll(r.list("t.%s = ANY(ARRAY[v.%s])"), ", ", " AND ")
}

// distinct selects each of a column's values once, as name, by jumping through an index that begins with it.
func distinct(table, column, ofIndex string) string {
	least := `SELECT min(` + column + `) FROM ` + table + ` WHERE ` + ofIndex
	return `WITH RECURSIVE names (name) AS (` + least + `
		UNION ALL SELECT (` + least + ` AND ` + column + ` > name) FROM names WHERE name IS NOT NULL
	) SELECT name FROM names WHERE name IS NOT NULL`
}
