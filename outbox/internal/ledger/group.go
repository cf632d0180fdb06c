package ledger

import (
	"unicode"

	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// afterAllText is a character that is not for use in text.
const afterAllText = string(unicode.MaxRune)

// isUnder is the condition for a column with groups to have one that a name covers, where that name is $1.
func isUnder(column, name string) string {
	if model.IsPrefix(name) {
		return column + ` >= $1 AND ` + column + ` < $1 || '` + afterAllText + `'`
	}
	return column + ` = $1`
}

// GroupTally counts the entries of one group.
type GroupTally struct {
	Name string
	// PausedBy is as [Pauses.Widest] has it.
	PausedBy string
	States   map[model.State]int
	// Statuses counts the accepted entries that have one other than pending.
	Statuses map[model.DeliveryStatus]int
}

// Groups returns some of those that have entries or are paused, in order. Their names start with a
// prefix, and come after one.
func (tx *Tx) Groups(prefix, after string, most int) []GroupTally {
	from := max(prefix, model.NameAfter(after))
	until := prefix + afterAllText
	return tx.talliesOf(values[string](tx, `SELECT name FROM (
			SELECT group_name AS name FROM @tallies WHERE group_name >= $1 AND group_name < $2 GROUP BY group_name HAVING sum(n) > 0 ORDER BY group_name LIMIT $3
		) AS filled UNION SELECT name FROM (
			SELECT name FROM @pauses WHERE name >= $1 AND name < $2 ORDER BY name LIMIT $3
		) AS paused ORDER BY name LIMIT $3`, from, until, most))
}

// talliesOf returns those of some groups, in their order. That of a prefix has only the entries of that very name.
func (tx *Tx) talliesOf(names []string) []GroupTally {
	if len(names) == 0 {
		return nil
	}
	pauses, sums := tx.PausesOver(names...), map[string][]tally{}
	for _, t := range tx.sums(`group_name {in}$1{end}`, names) {
		sums[t.of.group] = append(sums[t.of.group], t)
	}
	return slice.Map(names, func(name string) GroupTally { return groupTally(name, pauses, sums[name]) })
}

// TallyOf returns that of all groups that a name covers.
func (tx *Tx) TallyOf(name string) GroupTally {
	pauses := tx.PausesOver(name)
	return groupTally(name, pauses, tx.sums(isUnder("group_name", name), name))
}

func (tx *Tx) sums(where string, args ...any) []tally {
	return later(tx, tallyRow, `SELECT group_name, state, fate, 0, `+sumOf("n")+` FROM @tallies WHERE `+where+` GROUP BY group_name, state, fate`, args...)()
}

func groupTally(name string, pauses Pauses, sums []tally) GroupTally {
	g := GroupTally{name, pauses.Widest(name), map[model.State]int{}, map[model.DeliveryStatus]int{}}
	for _, t := range sums {
		g.States[t.of.state] += t.n
		if t.of.status != "" {
			g.Statuses[t.of.status] += t.n
		}
	}
	return g
}
