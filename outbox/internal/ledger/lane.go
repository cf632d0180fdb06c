package ledger

import (
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// Lane returns what the workers share about one, which is zero but for its name at first.
func (tx *Tx) Lane(name string) model.Lane {
	lane := slice.First(read(tx, laneRow, `FROM @lanes WHERE name = $1`, name))
	lane.Name = name
	return lane
}

// Lanes returns all that workers have had, by name.
func (tx *Tx) Lanes() []model.Lane { return read(tx, laneRow, `FROM @lanes ORDER BY name`) }

// LockLane is [Tx.Lane] for a worker that is about to take requests of it.
func (tx *Tx) LockLane(name string) model.Lane {
	tx.queue(`INSERT INTO @lanes (name) SELECT $1 WHERE (SELECT 1 FROM @lanes WHERE name = $2) IS NULL ON CONFLICT DO NOTHING`, name, name)
	return slice.First(read(tx, laneRow, `FROM @lanes WHERE name = $1 {for_update}`, name))
}

// SaveLane writes what a locked lane has become.
func (tx *Tx) SaveLane(before, after model.Lane) {
	rows{laneRow(&after)}.changedFrom(rows{laneRow(&before)}).update(tx, "@lanes", "")
}
