package ledger

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/oncebird/bird/outbox/internal/database"
)

// This file moves rows between Go and SQL, many at a time.

// kind is a column's type, as the dialect's word for it.
type kind string

const (
	textKind    kind = "TEXT"
	integerKind kind = "{integer}"
	blobKind    kind = "{blob}"
)

// cell is one value. The column's kind says which field has it.
type cell struct {
	text   string
	number int64
	blob   []byte
}

// column ties one to a field of a Row.
type column[Row any] struct {
	name string
	kind kind
	get  func(*Row) cell
	set  func(*Row, cell)
}

func text[Row any, T ~string](name string, field func(*Row) *T) column[Row] {
	return column[Row]{name, textKind,
		func(r *Row) cell { return cell{text: plain(string(*field(r)))} }, func(r *Row, c cell) { *field(r) = T(c.text) }}
}

func number[Row any, T ~int | ~int64](name string, field func(*Row) *T) column[Row] {
	return column[Row]{name, integerKind,
		func(r *Row) cell { return cell{number: int64(*field(r))} }, func(r *Row, c cell) { *field(r) = T(c.number) }}
}

func instant[Row any](name string, field func(*Row) *time.Time) column[Row] {
	return column[Row]{name, integerKind,
		func(r *Row) cell { return cell{number: millisOf(*field(r))} }, func(r *Row, c cell) { *field(r) = timeOf(c.number) }}
}

func flag[Row any](name string, field func(*Row) *bool) column[Row] {
	return column[Row]{name, integerKind, func(r *Row) (c cell) {
		if *field(r) {
			c.number = 1
		}
		return c
	}, func(r *Row, c cell) { *field(r) = c.number != 0 }}
}

func blob[Row any](name string, field func(*Row) *[]byte) column[Row] {
	return column[Row]{name, blobKind, func(r *Row) cell { return cell{blob: *field(r)} }, func(r *Row, c cell) { *field(r) = c.blob }}
}

// document is a column of JSON. damaged is told of one that cannot be read, so that it stops no other row.
func document[Row, T any](name string, field func(*Row) *T, isNull func(T) bool, damaged func(*Row)) column[Row] {
	const null = "null"
	return column[Row]{name, textKind, func(r *Row) cell {
		if isNull(*field(r)) {
			return cell{text: null}
		}
		data, _ := json.Marshal(*field(r)) // these hold only strings, numbers and times before the year 9999
		return cell{text: string(data)}
	}, func(r *Row, c cell) {
		if c.text != null && json.Unmarshal([]byte(c.text), field(r)) != nil {
			damaged(r)
		}
	}}
}

// storable is false for text that PostgreSQL would answer with an error.
func storable(text string) bool { return utf8.ValidString(text) && !strings.ContainsRune(text, 0) }

func plain(text string) string {
	if storable(text) {
		return text
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "")
}

// columns are some of a table's.
type columns[Row any] []column[Row]

// list spells each by a format, in which %s is its name.
func (cs columns[Row]) list(format string) string {
	parts := make([]string, len(cs))
	for i, c := range cs {
		parts[i] = strings.ReplaceAll(format, "%s", c.name)
	}
	return strings.Join(parts, ", ")
}

// read returns the rows of "SELECT columns rest".
func (cs columns[Row]) read(tx *Tx, rest string, args ...any) ([]Row, error) {
	return cs.scan(tx, `SELECT `+cs.list("%s")+` `+rest, args...)
}

// scan returns the rows of a statement that selects the columns.
func (cs columns[Row]) scan(tx *Tx, statement string, args ...any) ([]Row, error) {
	var all []Row
	err := cs.each(tx, func(row *Row) { all = append(all, *row) }, statement, args...)
	return all, err
}

// each is scan that hands over one row at a time, and then overwrites it.
func (cs columns[Row]) each(tx *Tx, take func(*Row), statement string, args ...any) error {
	var row, zero Row
	cells, targets := make([]cell, len(cs)), make([]any, len(cs))
	for i, c := range cs {
		switch c.kind {
		case textKind:
			targets[i] = &cells[i].text
		case integerKind:
			targets[i] = &cells[i].number
		case blobKind:
			targets[i] = &cells[i].blob
		}
	}
	return tx.query(func(rows database.Rows) error {
		if err := rows.Scan(targets...); err != nil {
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

// changed returns the columns in which any row differs from the one that it was. Blobs are not compared.
func (cs columns[Row]) changed(before, after []*Row) (changed columns[Row]) {
	for _, c := range cs {
		for i := range after {
			if a, b := c.get(before[i]), c.get(after[i]); a.text != b.text || a.number != b.number {
				changed = append(changed, c)
				break
			}
		}
	}
	return changed
}

// byRow returns the arguments of one statement for each row.
func (cs columns[Row]) byRow(rows []*Row) [][]any {
	all := make([][]any, len(rows))
	for i, row := range rows {
		all[i] = make([]any, len(cs))
		for j, c := range cs {
			switch v := c.get(row); c.kind {
			case textKind:
				all[i][j] = v.text
			case integerKind:
				all[i][j] = v.number
			case blobKind:
				all[i][j] = v.blob
			}
		}
	}
	return all
}

// byColumn returns the rows as a table named v, made of one array for each column.
func (cs columns[Row]) byColumn(rows []*Row) (from string, args []any) {
	marks := make([]string, len(cs))
	for i, c := range cs {
		marks[i] = fmt.Sprintf("CAST($%d AS %s[])", i+1, c.kind)
		switch c.kind {
		case textKind:
			args = append(args, pluck(rows, func(r *Row) string { return c.get(r).text }))
		case integerKind:
			args = append(args, pluck(rows, func(r *Row) int64 { return c.get(r).number }))
		case blobKind:
			args = append(args, pluck(rows, func(r *Row) []byte { return c.get(r).blob }))
		}
	}
	return "unnest(" + strings.Join(marks, ", ") + ") AS v(" + cs.list("%s") + ")", args
}

// source returns the rows as what an INSERT takes.
func (cs columns[Row]) source(rows []*Row) (source string, args []any) {
	if len(rows) > 1 {
		from, args := cs.byColumn(rows)
		return `SELECT * FROM ` + from, args
	}
	marks := make([]string, len(cs))
	for i := range cs {
		marks[i] = fmt.Sprint("$", i+1)
	}
	return `VALUES (` + strings.Join(marks, ", ") + `)`, cs.byRow(rows)[0]
}

// insert adds rows, with an ON CONFLICT clause or none. It returns the first column, which
// is text, of those that it wrote.
func (cs columns[Row]) insert(tx *Tx, table, onConflict string, rows []*Row) (written []string, err error) {
	if len(rows) == 0 {
		return nil, nil
	}
	into := database.AnyPlan + `INSERT INTO ` + table + ` (` + cs.list("%s") + `) `
	repeater, repeats := tx.conn.(database.Repeater)
	if !repeats {
		source, args := cs.source(rows)
		return values[string](tx, into+source+` `+onConflict+` RETURNING `+cs[0].name, args...)
	}
	counts, err := repeater.Repeat(tx.ctx, tx.ledger.words.Replace(into+`VALUES (`+cs.list("?")+`) `+onConflict), cs.byRow(rows))
	for i, n := range counts {
		if n > 0 {
			written = append(written, cs[0].get(rows[i]).text)
		}
	}
	return written, err
}

// update writes the columns of rows that are locked, which it finds by key. also is more
// for the SET clause, or empty.
func (cs columns[Row]) update(tx *Tx, table string, key column[Row], also string, rows []*Row) (err error) {
	if len(rows) == 0 || len(cs) == 0 {
		return nil
	}
	var written int64
	withKey := append(slices.Clone(cs), key)
	if repeater, repeats := tx.conn.(database.Repeater); repeats {
		var counts []int64
		statement := `UPDATE ` + table + ` SET ` + cs.list("%s = ?") + also + ` WHERE ` + key.name + ` = ?`
		counts, err = repeater.Repeat(tx.ctx, tx.ledger.words.Replace(statement), withKey.byRow(rows))
		for _, n := range counts {
			written += n
		}
	} else {
		from, args := withKey.byColumn(rows)
		written, err = tx.exec(`UPDATE `+table+` t SET `+cs.list("%s = v.%s")+also+` FROM `+from+` WHERE t.`+key.name+` = v.`+key.name, args...)
	}
	return expect(table, len(rows), written, err)
}

// remove deletes the rows that have these values in all of the columns.
func (cs columns[Row]) remove(tx *Tx, table string, rows []*Row) (err error) {
	if len(rows) == 0 {
		return nil
	}
	if repeater, repeats := tx.conn.(database.Repeater); repeats {
		statement := `DELETE FROM ` + table + ` WHERE (` + cs.list("%s") + `) = (` + cs.list("?") + `)`
		_, err = repeater.Repeat(tx.ctx, tx.ledger.words.Replace(statement), cs.byRow(rows))
		return err
	}
	from, args := cs.byColumn(rows)
	_, err = tx.exec(`DELETE FROM `+table+` t USING `+from+` WHERE (`+cs.list("t.%s")+`) = (`+cs.list("v.%s")+`)`, args...)
	return err
}

// expect refuses a write that the database has silently cut short, as a trigger or a policy
// can. Going on would send a request whose doubt is not on record.
func expect(table string, rows int, written int64, err error) error {
	if err == nil && written != int64(rows) {
		return fmt.Errorf("a write to %s changed %d rows in place of %d", strings.TrimPrefix(table, "@"), written, rows)
	}
	return err
}

func pluck[T, F any](items []T, field func(T) F) []F {
	all := make([]F, len(items))
	for i, item := range items {
		all[i] = field(item)
	}
	return all
}

func pointers[T any](items []T) []*T {
	all := make([]*T, len(items))
	for i := range items {
		all[i] = &items[i]
	}
	return all
}
