package ledger

import (
	"slices"
	"unicode"

	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// Pause has a group count as paused from the next transaction on.
func (tx *Tx) Pause(group string) {
	tx.exec(`INSERT INTO @pauses (name) VALUES ($1) ON CONFLICT DO NOTHING`, group)
}

// Resume undoes [Tx.Pause].
func (tx *Tx) Resume(group string) { tx.exec(`DELETE FROM @pauses WHERE name = $1`, group) }

// PausedAmong returns those of some groups that are paused. It is filled at the next read.
func (tx *Tx) PausedAmong(groups []string) map[string]bool {
	paused := map[string]bool{}
	if slices.ContainsFunc(groups, func(name string) bool { return name != "" }) {
		each(tx, only, func(name *string) { paused[*name] = true }, `SELECT name FROM @pauses WHERE name {in}$1{end}`, groups)
	}
	return paused
}

// afterAllText is a character that is not for use in text.
const afterAllText = string(unicode.MaxRune)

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
	until := prefix + afterAllText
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
	paused := tx.PausedAmong(names)
	sums := later(tx, tallyRow, `SELECT group_name, state, fate, 0, `+sumOf("n")+` FROM @tallies
		WHERE group_name {in}$1{end} GROUP BY group_name, state, fate`, names)()
	byName := make(map[string]GroupTally, len(names))
	for _, name := range names {
		byName[name] = GroupTally{name, paused[name], map[model.State]int{}, map[model.DeliveryStatus]int{}}
	}
	for _, t := range sums {
		byName[t.of.group].States[t.of.state] += t.n
		if t.of.status != "" {
			byName[t.of.group].Statuses[t.of.status] += t.n
		}
	}
	return slice.Map(names, func(name string) GroupTally { return byName[name] })
}
