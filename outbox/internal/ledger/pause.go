package ledger

import (
	"math/rand/v2"
	"slices"

	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// Pause has the groups that a name covers count as paused, from the next transaction on.
func (tx *Tx) Pause(name string) {
	tx.exec(`INSERT INTO @pauses (name, id) VALUES ($1, $2) ON CONFLICT DO NOTHING`, name, rand.Int64())
}

// Resume undoes [Tx.Pause]. For a prefix it also ends the pauses under it.
func (tx *Tx) Resume(name string) { tx.exec(`DELETE FROM @pauses WHERE `+isUnder("name", name), name) }

// PausesUnder returns those that [Tx.Resume] would end, by their names.
func (tx *Tx) PausesUnder(name string) []Pause {
	return read(tx, pauseRow, `FROM @pauses WHERE `+isUnder("name", name)+` ORDER BY name`, name)
}

// isPaused is 1 for a group that any pause holds, and otherwise 0. Unless there is none at all, it looks up each
// name that covers the group. It gets from one to the next by trimming all that follows the last / but one.
func isPaused(group string) string {
	return `CASE WHEN (SELECT min(name) FROM @pauses) IS NULL THEN 0 ELSE (
		WITH RECURSIVE covering (cover) AS (
			SELECT ` + group + `
			UNION ALL SELECT rtrim(substr(cover, 1, length(cover) - 1), replace(cover, '/', '')) FROM covering WHERE cover <> ''
		) SELECT max((SELECT count(*) FROM @pauses p WHERE p.name = cover)) FROM covering
	) END`
}

// stragglers selects the groups that no pause holds, and that still have requests set aside.
var stragglers = distinct("@requests", "group_name", "paused = 1") + ` AND ` + isPaused("names.name") + ` = 0`

// Pauses are those over some groups.
type Pauses struct {
	tx    *Tx
	names map[string]bool
}

// PausesOver returns them. They are read with the next statement, or else when they are first asked for.
func (tx *Tx) PausesOver(groups ...string) Pauses {
	var names []string
	for _, group := range slice.Unique(groups) {
		names = append(names, model.NamesOver(group)...)
	}
	p := Pauses{tx, map[string]bool{}}
	if len(names) > 0 {
		each(tx, only, func(name *string) { p.names[*name] = true }, `SELECT name FROM @pauses WHERE name {in}$1{end}`, names)
	}
	return p
}

// Widest returns the name of the widest one over a group, apart from that of the whole outbox. It is empty if there is none.
func (p Pauses) Widest(group string) string {
	if !p.tx.flush() || len(p.names) == 0 {
		return ""
	}
	return slice.First(slices.DeleteFunc(model.NamesOver(group), func(name string) bool { return !p.names[name] }))
}

// Hold reports whether any pause holds a group.
func (p Pauses) Hold(group string) bool { return p.Widest(group) != "" || p.tx.Header().IsPaused }
