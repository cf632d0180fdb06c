package ledger

import "slices"

// Pause has a group count as paused from the next transaction on.
func (tx *Tx) Pause(group string) {
	tx.queue(`INSERT INTO @pauses (name) VALUES ($1) ON CONFLICT DO NOTHING`, group)
}

// Resume undoes [Tx.Pause].
func (tx *Tx) Resume(group string) { tx.queue(`DELETE FROM @pauses WHERE name = $1`, group) }

// PausedAmong asks which of some groups are paused. The answer comes with the next read, or else
// at the first call of the function that it returns.
func (tx *Tx) PausedAmong(groups []string) (isPaused func(group string) bool) {
	groups = slices.Compact(slices.Sorted(slices.Values(groups)))
	if len(groups) == 0 || groups[len(groups)-1] == "" {
		return func(string) bool { return false }
	}
	paused := valuesLater[string](tx, `SELECT name FROM @pauses WHERE name {in}$1{end}`, groups)
	return func(group string) bool { return slices.Contains(paused(), group) }
}
