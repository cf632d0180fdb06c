package ledger

import (
	"math/rand/v2"
	"slices"
	"time"
	"unicode"

	"github.com/oncebird/bird/outbox/internal/model"
)

// The tallies count the entries of each group, and those with none, so that a report reads none of them.
// A count is the sum of its rows. A transaction adds rows of its own, so it never waits for another's.
// Pending entries with no group are left out, so that to add one costs no write here.

// counted is what a count is of. Its status is as an entry stores it.
type counted struct {
	group  string
	state  model.State
	status model.DeliveryStatus
}

type tally struct {
	of counted
	n  int
	id int64
}

var (
	countColumns = columns[tally]{
		text("group_name", func(t *tally) *string { return &t.of.group }),
		text("state", func(t *tally) *model.State { return &t.of.state }),
		text("fate", func(t *tally) *model.DeliveryStatus { return &t.of.status }),
		number("n", func(t *tally) *int { return &t.n }),
	}
	tallyColumns = append(slices.Clone(countColumns), number("id", func(t *tally) *int64 { return &t.id }))
)

// tallyAll fills them for a ledger that had none.
const tallyAll = `INSERT INTO @tallies (group_name, state, fate, n)
	SELECT group_name, state, fate, count(*) FROM @entries WHERE group_name <> '' OR state <> 'pending' GROUP BY group_name, state, fate`

func sumOf(value string) string { return `CAST(coalesce(sum(` + value + `), 0) AS {integer})` }

// count notes that an entry has come to be as it is, or with -1 that it has ceased to.
func (tx *Tx) count(e *model.Entry, n int) {
	if e.Terms.Group != "" || e.State != model.Pending {
		tx.counts[counted{e.Terms.Group, e.State, e.Delivery}] += n
	}
}

// foldTallies takes the other rows of some groups into the transaction's counts, so that they stay few. It
// does that where entries have settled. The application's transaction may be at an isolation level at which it would fail.
func (tx *Tx) foldTallies() {
	var groups []string
	for of, n := range tx.counts {
		if n != 0 && of.state != model.Pending && !tx.folded[of.group] && !tx.isTheirs {
			tx.folded[of.group] = true
			groups = append(groups, of.group)
		}
	}
	if len(groups) == 0 {
		return
	}
	tx.mustAnswer = true
	countColumns.each(tx, func(t *tally) { tx.counts[t.of] += t.n }, `DELETE FROM @tallies
		WHERE {rowid} {among}SELECT {rowid} FROM @tallies WHERE group_name {in}$1{end} LIMIT $2 {skip_locked}{end_among}
		RETURNING `+countColumns.names(""), groups, 4*Chunk)
}

// saveCounts is the last step of a write.
func (tx *Tx) saveCounts() {
	tx.foldTallies()
	if tx.mustAnswer {
		tx.flush()
	}
	var rows []*tally
	for of, n := range tx.counts {
		if n != 0 {
			rows = append(rows, &tally{of, n, rand.Int64()})
		}
	}
	tallyColumns.insert(tx, "@tallies", rows)
}

// byStates returns the numbers that a statement selects, with their states.
func (tx *Tx) byStates(statement string, args ...any) map[model.State]int {
	counts := map[model.State]int{}
	for _, t := range (columns[tally]{countColumns[1], countColumns[3]}).later(tx, statement, args...)() {
		counts[t.of.state] = t.n
	}
	return counts
}

// Tallied returns the number of entries in each state but pending. It reads none of them.
func (tx *Tx) Tallied() map[model.State]int {
	return tx.byStates(`SELECT state, ` + sumOf("n") + ` FROM @tallies WHERE state <> 'pending' GROUP BY state`)
}

// Count returns the number of entries in each state. It reads them all.
func (tx *Tx) Count() map[model.State]int {
	return tx.byStates(`SELECT state, count(*) FROM @entries WHERE ` + byState + ` GROUP BY state`)
}

// CountSince returns how many entries are in a state that they entered after a time.
func (tx *Tx) CountSince(state model.State, since time.Time) int {
	return int(value[int64](tx, `SELECT count(*) FROM @entries WHERE `+byState+` AND state = $1 AND state_since > $2`, string(state), millisOf(since)))
}

// GroupTally counts the entries of one group.
type GroupTally struct {
	Name   string
	Paused bool
	States map[model.State]int
	// Statuses counts the accepted entries that have one other than pending.
	Statuses map[model.DeliveryStatus]int
}

// Groups returns some of those that have entries or are paused, in order. Their names start with a
// prefix, and come after one.
func (tx *Tx) Groups(prefix, after string, most int) []GroupTally {
	from := max(prefix, model.NameAfter(after))
	until := prefix + string(unicode.MaxRune) // which is not for use in text
	return tx.TalliesOf(values[string](tx, `SELECT name FROM (
			SELECT group_name AS name FROM @tallies WHERE group_name >= $1 AND group_name < $2 GROUP BY group_name HAVING sum(n) > 0 ORDER BY group_name LIMIT $3
		) AS filled UNION SELECT name FROM (
			SELECT name FROM @pauses WHERE name >= $1 AND name < $2 ORDER BY name LIMIT $3
		) AS paused ORDER BY name LIMIT $3`, from, until, most)...)
}

// TalliesOf returns those of some groups, in their order.
func (tx *Tx) TalliesOf(names ...string) []GroupTally {
	if len(names) == 0 {
		return nil
	}
	isPaused := tx.PausedAmong(names)
	sums := countColumns.later(tx, `SELECT group_name, state, fate, `+sumOf("n")+` FROM @tallies
		WHERE group_name {in}$1{end} GROUP BY group_name, state, fate`, names)()
	byName := make(map[string]GroupTally, len(names))
	for _, name := range names {
		byName[name] = GroupTally{name, isPaused(name), map[model.State]int{}, map[model.DeliveryStatus]int{}}
	}
	for _, t := range sums {
		byName[t.of.group].States[t.of.state] += t.n
		if t.of.status != "" {
			byName[t.of.group].Statuses[t.of.status] += t.n
		}
	}
	return pluck(names, func(name string) GroupTally { return byName[name] })
}
