package ledger

import (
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

// distinct selects each of a column's values once, as name, by jumping through an index that begins with it.
func distinct(table, column, ofIndex string) string {
	first := `SELECT min(` + column + `) FROM ` + table + ` WHERE ` + ofIndex
	return `WITH RECURSIVE names (name) AS (` + first + `
		UNION ALL SELECT (` + first + ` AND ` + column + ` > name) FROM names WHERE name IS NOT NULL
	) SELECT name FROM names WHERE name IS NOT NULL`
}
