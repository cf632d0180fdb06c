package main

import (
	"cmp"
	"context"
	"database/sql"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/webhook"
)

const optOutTable = `CREATE TABLE opt_outs (
	person TEXT, channel TEXT, preference TEXT, coverage TEXT, stands BOOLEAN, changed_at BIGINT,
	PRIMARY KEY (person, channel, preference))`

type optOuts struct{ db *sql.DB }

// record takes webhook events. They can repeat and come in any order, so the latest one wins.
func (o optOuts) record(ctx context.Context, event *webhook.Event) error {
	p := event.Preference
	if p == nil {
		return nil
	}
	address, _ := bird.CleanAddress(p.Handle) // the forms in which a guard sees them
	number, _ := bird.CleanNumber(p.Handle, "")
	_, err := o.db.ExecContext(ctx, `INSERT INTO opt_outs VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (person, channel, preference) DO UPDATE
		SET coverage = excluded.coverage, stands = excluded.stands, changed_at = excluded.changed_at
		WHERE excluded.changed_at > opt_outs.changed_at`,
		cmp.Or(address, number, p.Handle), p.Channel, p.PreferenceID, p.Coverage,
		event.Type == webhook.PreferenceRevoked, event.Timestamp.UnixMicro())
	return err
}

func (o optOuts) guard(ctx context.Context, m guard.Message) error {
	for _, person := range m.To {
		var hasLeft bool
		err := o.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM opt_outs
			WHERE person = $1 AND channel = $2 AND stands AND (coverage = 'all' OR $3 <> 'transactional'))`,
			person, string(m.Channel), m.Category).Scan(&hasLeft)
		if err != nil {
			return err // so nothing goes while the list cannot be read
		}
		if hasLeft {
			return guard.Refuse("they have opted out")
		}
	}
	return nil
}
