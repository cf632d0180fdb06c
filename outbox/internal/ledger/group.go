package ledger

import (
	"unicode"

	"github.com/oncebird/bird/outbox/internal/database"
	"github.com/oncebird/bird/outbox/internal/model"
)

// inGroup is the condition for one group, with that of its index.
const inGroup = `group_name <> '' AND group_name = $1`

func (tx *Tx) pausedGroups() (map[string]bool, error) {
	names, err := values[string](tx, `SELECT name FROM @pauses`)
	paused := map[string]bool{}
	for _, name := range names {
		paused[name] = true
	}
	return paused, err
}

// Pause has a group count as paused from the next transaction on.
func (tx *Tx) Pause(group string) error {
	_, err := tx.exec(`INSERT INTO @pauses (name) VALUES ($1) ON CONFLICT DO NOTHING`, group)
	return err
}

// Resume undoes [Tx.Pause].
func (tx *Tx) Resume(group string) error {
	_, err := tx.exec(`DELETE FROM @pauses WHERE name = $1`, group)
	return err
}

// LockPaused returns a chunk of a group's parcels that are set aside as paused.
func (tx *Tx) LockPaused(group string) ([]model.Parcel, error) {
	return tx.lock(`paused = 1 AND group_name = $1 LIMIT $2 {for_update}`, group, Chunk)
}

// Stragglers returns the groups that are not paused, but still have requests set aside. That
// happens to what is added while its group is being resumed.
func (tx *Tx) Stragglers() ([]string, error) {
	return values[string](tx, distinct("@requests", "group_name", "paused = 1")+` AND name NOT IN (SELECT name FROM @pauses)`)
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
// prefix, and come after one. It reads an index of all their entries.
func (tx *Tx) Groups(prefix, after string, most int) ([]GroupTally, error) {
	// No name starts with the last character of Unicode, which is not for use in text.
	from, until := max(prefix, after+"\x01"), prefix+string(unicode.MaxRune)
	first := `SELECT min(group_name) FROM @entries WHERE group_name <> '' AND group_name < $2 AND group_name `
	names, err := values[string](tx, `WITH RECURSIVE names (name, place) AS (
			SELECT (`+first+`>= $1), 1 UNION ALL SELECT (`+first+`> name), place + 1 FROM names WHERE name IS NOT NULL AND place < $3
		) SELECT name FROM names WHERE name IS NOT NULL UNION SELECT name FROM @pauses WHERE name >= $1 AND name < $2 ORDER BY name LIMIT $3`, from, until, most)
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
	count := func(column, ofIndex, kind string) string {
		return `SELECT ` + kind + `, group_name, ` + column + `, count(*) FROM @entries WHERE ` + ofIndex + ` AND group_name BETWEEN $1 AND $2 GROUP BY group_name, ` + column
	}
	// One statement, so that no entry has a fate that is not counted as accepted.
	return groups, tx.query(func(rows database.Rows) error {
		var (
			isFate, n   int
			name, value string
		)
		err := rows.Scan(&isFate, &name, &value, &n)
		if g, listed := byName[name]; listed && isFate == 1 {
			g.Fates[model.Fate(value)] = n
		} else if listed {
			g.States[model.State(value)] = n
		}
		return err
	}, count("state", `group_name <> ''`, "0")+` UNION ALL `+count("fate", `fate <> ''`, "1"), names[0], names[len(names)-1])
}

// distinct selects each of a column's values once, as name, by jumping through an index that begins with it.
func distinct(table, column, ofIndex string) string {
	first := `SELECT min(` + column + `) FROM ` + table + ` WHERE ` + ofIndex
	return `WITH RECURSIVE names (name) AS (` + first + `
		UNION ALL SELECT (` + first + ` AND ` + column + ` > name) FROM names WHERE name IS NOT NULL
	) SELECT name FROM names WHERE name IS NOT NULL`
}
