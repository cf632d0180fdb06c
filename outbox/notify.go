package outbox

import (
	"context"
	"errors"
	"fmt"

	"github.com/oncebird/bird/outbox/internal/database"
)

// notify makes the callbacks that are due. Each is leased by moving its time
// ahead, and is struck off only when it has succeeded.
func (b *Box) notify(ctx context.Context) error {
	const due = `FROM {entries} WHERE notify_at > 0 AND notify_at <= {now}`
	for b.config.callback != nil {
		if found, err := b.has(ctx, due); !found {
			return err
		}
		var leasedUntil int64 // the same for all rows of one statement
		keys, err := query(ctx, b.db, func(rows database.Rows) (key string, err error) {
			err = rows.Scan(&key, &leasedUntil)
			return key, err
		}, `UPDATE {entries} SET notify_at = {now} + $1 WHERE key IN (SELECT key `+due+` ORDER BY notify_at LIMIT $2 {skip_locked})
			RETURNING key, notify_at`, b.config.lease.Milliseconds(), rowsPerStatement)
		if err != nil || len(keys) == 0 {
			return err
		}
		if err := b.callBack(ctx, keys, leasedUntil); err != nil {
			return err
		}
	}
	return nil
}

func (b *Box) callBack(ctx context.Context, keys []string, leasedUntil int64) error {
	write, cancel := outliving(ctx)
	entries := map[string]*Entry{}
	err := lookup(write, b.db, keys, entries)
	cancel()
	if err != nil {
		return err
	}
	var done, unreached []string
	for _, key := range keys {
		switch entry := entries[key]; {
		case entry == nil || entry.State == StatePending: // deleted or retried meanwhile
		case ctx.Err() != nil:
			unreached = append(unreached, key)
		default:
			if err := b.config.callback(ctx, entry); err != nil {
				b.report(fmt.Sprintf("the callback for %q", key), err)
			} else {
				done = append(done, key)
			}
		}
	}
	write, cancel = outliving(ctx)
	defer cancel()
	set := func(notifyAt string, keys []string) error {
		if len(keys) == 0 {
			return nil
		}
		_, err := b.db.exec(write, `UPDATE {entries} SET notify_at = `+notifyAt+` WHERE notify_at = $1 AND key {in}$2{end}`, leasedUntil, keys)
		return err
	}
	return errors.Join(set("0", done), set("{now}", unreached))
}
