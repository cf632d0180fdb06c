package ledger

import (
	"math/rand/v2"
	"slices"
	"unicode"

	"github.com/oncebird/bird/outbox/internal/model"
)

// The tallies count the entries of each group, and those with none, so that a report reads none of them.
// A count is the sum of its rows. A transaction adds rows of its own, so it never waits for another's.
// Pending entries with no group are left out, so that to add one costs no write here.

// counted is what a count is of. Fate is as an entry stores it.
type counted struct {
	group string
	state model.State
	fate  model.Fate
}

type tally struct {
	counted
	n  int
	id int64
}

var (
	countColumns = columns[tally]{
		text("group_name", func(t *tally) *string { return &t.group }),
		text("state", func(t *tally) *model.State { return &t.state }),
		text("fate", func(t *tally) *model.Fate { return &t.fate }),
		number("n", func(t *tally) *int { return &t.n }),
	}
	tallyColumns = append(slices.Clone(countColumns), number("id", func(t *tally) *int64 { return &t.id }))
)

// tallyAll fills them for a ledger that had none.
const tallyAll = `INSERT INTO @tallies (group_name, state, fate, n)
	SELECT group_name, state, fate, count(*) FROM @entries WHERE group_name <> '' OR state <> 'pending' GROUP BY group_name, state, fate`

// count notes that an entry has come to have a stored fate in its state, or with -1 that it has ceased to.
func (tx *Tx) count(e *model.Entry, fate model.Fate, n int) {
	if e.Terms.Group == "" && e.State == model.Pending {
		return
	}
	if tx.counts == nil {
		tx.counts = map[counted]int{}
	}
	tx.counts[counted{e.Terms.Group, e.State, fate}] += n
}

// saveCounts is the last step of a write. Where entries have settled, it also folds in their groups' other
// rows. A user's transaction may be at an isolation level at which that would fail.
func (tx *Tx) saveCounts() error {
	var groups []string
	for of, n := range tx.counts {
		if n != 0 && of.state != model.Pending {
			groups = append(groups, of.group)
		}
	}
	if !tx.usersOwn && len(groups) > 0 {
		const row = `group_name, state, fate, id`
		err := countColumns.each(tx, func(t *tally) { tx.counts[t.counted] += t.n },
			`DELETE FROM @tallies WHERE (`+row+`) IN (SELECT `+row+` FROM @tallies WHERE group_name {in}$1{end} LIMIT $2 {skip_locked}) RETURNING `+countColumns.list("%s"),
			slices.Compact(slices.Sorted(slices.Values(groups))), 4*Chunk)
		if err != nil {
			return err
		}
	}
	var rows []*tally
	for of, n := range tx.counts {
		if n != 0 {
			rows = append(rows, &tally{of, n, rand.Int64()})
		}
	}
	_, err := tallyColumns.insert(tx, "@tallies", "", rows)
	return err
}

// Tallied returns the number of entries in each state but pending.
func (tx *Tx) Tallied() (map[model.State]int, error) {
	if err := tx.execIfAny(tx.ledger.dialect.ReadWholeTables); err != nil {
		return nil, err
	}
	counts := map[model.State]int{}
	return counts, countColumns.each(tx, func(t *tally) { counts[t.state] = t.n }, `SELECT '', state, '', `+sumOf("n")+` FROM @tallies WHERE state <> 'pending' GROUP BY state`)
}

// GroupTally counts the entries of one group.
type GroupTally struct {
	Name   string
	Paused bool
	States map[model.State]int
	// Fates counts the accepted entries that have one other than pending.
	Fates map[model.Fate]int
}

// Groups returns some of those that have entries or are paused, in order. Their names start with a
// prefix, and come after one.
func (tx *Tx) Groups(prefix, after string, most int) ([]GroupTally, error) {
	// The last character of Unicode is not for use in text.
	from, until := max(prefix, model.NameAfter(after)), prefix+string(unicode.MaxRune)
	names, err := values[string](tx, `SELECT name FROM (
			SELECT group_name AS name FROM @tallies WHERE group_name >= $1 AND group_name < $2 GROUP BY group_name HAVING sum(n) > 0 ORDER BY group_name LIMIT $3
		) AS filled UNION SELECT name FROM @pauses WHERE name >= $1 AND name < $2 ORDER BY name LIMIT $3`, from, until, most)
	if err != nil || len(names) == 0 {
		return nil, err
	}
	paused, err := tx.pausedGroups()
	if err != nil {
		return nil, err
	}
	groups, byName := make([]GroupTally, len(names)), map[string]GroupTally{}
	for i, name := range names {
		groups[i] = GroupTally{name, paused[name], map[model.State]int{}, map[model.Fate]int{}}
		byName[name] = groups[i]
	}
	return groups, countColumns.each(tx, func(t *tally) {
		if g, listed := byName[t.group]; listed {
			if g.States[t.state] += t.n; t.fate != "" {
				g.Fates[t.fate] += t.n
			}
		}
	}, `SELECT group_name, state, fate, `+sumOf("n")+` FROM @tallies WHERE group_name BETWEEN $1 AND $2 GROUP BY group_name, state, fate`,
		names[0], names[len(names)-1])
}
