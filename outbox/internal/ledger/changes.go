package ledger

import (
	"slices"

	"github.com/oncebird/bird/outbox/internal/model"
)

// Changes are what a write has left for workers to do.
type Changes struct {
	// Ended are the entries that it took out of the pending state.
	Ended []model.Entry
	// Lanes are those that were offered a turn.
	Lanes []string
	// Errands is set if an entry has a new one, and Fates if one may have a new fate.
	Errands, Fates bool
}

func (c *Changes) note(old, e *model.Entry) {
	if e.State != old.State && e.State != model.Pending {
		c.Ended = append(c.Ended, *e)
	}
	c.Errands = c.Errands || e.Errand != old.Errand && !e.Errand.At.IsZero()
	c.Fates = c.Fates || e.TellAt != old.TellAt && !e.TellAt.IsZero()
}

// OfferTurns tells all workers, at the commit, of the lanes in which some parcels can be taken.
func (tx *Tx) OfferTurns(parcels []model.Parcel) error {
	for _, p := range parcels {
		if r := p.Request; p.HasRequest() && !r.Paused && r.Step != model.Wait && !slices.Contains(tx.changes.Lanes, r.Lane) {
			tx.changes.Lanes = append(tx.changes.Lanes, r.Lane)
			if err := tx.conn.OfferTurn(tx.ctx, r.Lane); err != nil {
				return err
			}
		}
	}
	return nil
}
