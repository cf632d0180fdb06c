package main

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/oncebird/bird/guard"
)

const capTable = `CREATE TABLE slots (
	person TEXT, day TEXT, slot INTEGER, message TEXT,
	PRIMARY KEY (person, day, slot), UNIQUE (person, day, message))`

// dailyCap lets each person get so many messages in a UTC day, apart from transactional ones and codes.
func dailyCap(db *sql.DB, most int) guard.Func {
	return func(ctx context.Context, m guard.Message) error {
		if m.Category == "transactional" || m.Category == "authentication" || m.Channel == guard.Verify {
			return nil
		}
		today := time.Now().UTC().Truncate(24 * time.Hour)
		for _, person := range m.To {
			has, err := takeSlot(ctx, db, person, today.Format(time.DateOnly), fmt.Sprint(m.Index, " ", m.Key), most)
			if err != nil {
				return err
			}
			if !has {
				return guard.Postpone(today.Add(24 * time.Hour))
			}
		}
		return nil
	}
}

// takeSlot needs no lock: the table lets a slot have one message, and a message one slot.
func takeSlot(ctx context.Context, db *sql.DB, person, day, message string, most int) (has bool, err error) {
	for slot := range most {
		_, err = db.ExecContext(ctx, `INSERT INTO slots VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, person, day, slot, message)
		if err != nil {
			return false, err
		}
	}
	err = db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM slots WHERE person = $1 AND day = $2 AND message = $3)`,
		person, day, message).Scan(&has)
	return has, err
}
