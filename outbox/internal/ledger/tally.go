package ledger

import (
	"math/rand/v2"
	"time"

	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// The tallies count the entries of each group, and those with none, so that a report reads none of them.
// A count is the sum of its rows. A transaction adds rows of its own, so it never waits for another's.
// Pending entries with no group are left out, so that to add one costs no write here.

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
	each(tx, tallyRow, func(t *tally) { tx.counts[t.of] += t.n }, `DELETE FROM @tallies
		WHERE {rowid} {among}SELECT {rowid} FROM @tallies WHERE group_name {in}$1{end} LIMIT $2 {skip_locked}{end_among}
		RETURNING group_name, state, fate, id, n`, groups, 4*Chunk)
}

// saveCounts is the last step of a write. After it, the commit can go with whatever is queued.
func (tx *Tx) saveCounts() {
	tx.foldTallies()
	if tx.mustAnswer {
		tx.flush()
	}
	var all rows
	for of, n := range tx.counts {
		if n != 0 {
			all = append(all, tallyRow(&tally{of, n, rand.Int64()}))
		}
	}
	all.insert(tx, "@tallies", "", expect)
}

// byStates returns the numbers that a statement selects, with their states.
func (tx *Tx) byStates(statement string) map[model.State]int {
	counts := map[model.State]int{}
	fields := func(t *tally) row { return row{col("state", &t.of.state), col("n", &t.n)} }
	for _, t := range later(tx, fields, statement)() {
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

// RejectedSince returns how many entries were rejected after a time, and still need a person. Those do not that a guard has
// refused, whose recipient has opted out, or that someone has dealt with by canceling or erasing them.
func (tx *Tx) RejectedSince(since time.Time) int {
	ofKind := func(kind model.FailureKind) string { return `%"kind":"` + string(kind) + `"%` }
	return slice.First(values[int](tx, `SELECT count(*) FROM @entries
		WHERE `+byState+` AND state = $1 AND state_since > $2 AND cancel_wanted = 0 AND erased = 0 AND failure NOT LIKE $3 AND failure NOT LIKE $4`,
		string(model.Rejected), millisOf(since), ofKind(model.FailureGuardRefused), ofKind(model.FailureOptedOut)))
}
