package ledger

import "github.com/oncebird/bird/outbox/internal/model"

// Lane returns what the workers share about one, which is zero but for its name at first.
func (tx *Tx) Lane(name string) model.Lane {
	lane, _ := tx.lane(name, "")
	return lane
}

// Lanes returns all that workers have had, by name.
func (tx *Tx) Lanes() []model.Lane { return laneColumns.read(tx, `FROM @lanes ORDER BY name`) }

// LockLane is [Tx.Lane] for a worker that is about to take requests of it.
func (tx *Tx) LockLane(name string) model.Lane {
	lane, exists := tx.lane(name, waitForLocks)
	if !exists {
		tx.queue(`INSERT INTO @lanes (name) VALUES ($1) ON CONFLICT DO NOTHING`, name)
		lane, _ = tx.lane(name, waitForLocks)
	}
	return lane
}

func (tx *Tx) lane(name string, mode lockMode) (_ model.Lane, exists bool) {
	found := laneColumns.read(tx, `FROM @lanes WHERE name = $1 `+string(mode), name)
	if len(found) == 0 {
		return model.Lane{Name: name}, false
	}
	return found[0], true
}

// SaveLane writes what a locked lane has become.
func (tx *Tx) SaveLane(before, after model.Lane) {
	rows := []*model.Lane{&after}
	laneColumns.changed([]*model.Lane{&before}, rows).update(tx, "@lanes", laneColumns[0], "", rows)
}
