package sqlitedriver

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"time"

	"github.com/oncebird/bird/outbox/internal/database"
	"github.com/oncebird/bird/outbox/internal/wait"
)

// beginWrite returns a transaction that has SQLite's write lock.
func (d Driver) beginWrite(ctx context.Context, kept *statements) (*database.Tx, error) {
	c, release, err := d.connectInTurn(ctx)
	if err != nil {
		return nil, err
	}
	tx, err := c.BeginTx(context.WithoutCancel(ctx), nil) // which takes the lock, as the handle is checked for that
	if err != nil {
		release()
		return nil, err
	}
	failed := func(error) {
		_ = tx.Rollback() // after a commit that failed, this does nothing
		if _, err := c.ExecContext(context.Background(), "ROLLBACK"); err != nil && !says(err, "no transaction") {
			_ = c.Raw(func(any) error { return driver.ErrBadConn }) // nobody may get it in an unknown state
		}
	}
	return &database.Tx{Send: conn{tx, kept}.send, Finish: tx.Commit, Failed: failed, Release: release}, nil
}

// connectInTurn returns a connection for writing, once this process's earlier writes are done.
func (d Driver) connectInTurn(ctx context.Context) (_ *sql.Conn, release func(), _ error) {
	if err := d.writes.enter(ctx); err != nil {
		return nil, nil, err
	}
	c, err := d.db.Conn(ctx)
	if err != nil {
		d.writes.leave()
		return nil, nil, err
	}
	release = func() {
		_ = c.Close()
		d.writes.leave()
	}
	if err := makeDurable(context.WithoutCancel(ctx), c); err != nil {
		release()
		return nil, nil, err
	}
	return c, release, nil
}

// makeDurable sets a connection up for a write, as a handle of the user's can open new ones.
// A doubt that a power cut erased would allow a second send. On macOS, a plain sync stops at
// the disk's cache.
func makeDurable(ctx context.Context, c *sql.Conn) error {
	var isSet bool
	if err := c.QueryRowContext(ctx, `PRAGMA fullfsync`).Scan(&isSet); err != nil {
		return err
	}
	settings := erasing + `; PRAGMA synchronous = FULL`
	if !isSet { // setting it has every statement of the connection prepared anew
		settings += `; PRAGMA fullfsync = ON`
	}
	_, err := c.ExecContext(ctx, settings)
	return err
}

// withoutWaiting runs do while a connection has no busy timeout. It is not cut off, so that the timeout is put back.
func withoutWaiting(ctx context.Context, c *sql.Conn, do func(context.Context) error) error {
	ctx = context.WithoutCancel(ctx)
	var timeout int
	if err := c.QueryRowContext(ctx, "PRAGMA busy_timeout").Scan(&timeout); err != nil {
		return err
	}
	if _, err := c.ExecContext(ctx, "PRAGMA busy_timeout = 0"); err != nil {
		return err
	}
	err := do(ctx)
	_, restoring := c.ExecContext(ctx, fmt.Sprint("PRAGMA busy_timeout = ", timeout))
	return errors.Join(err, restoring)
}

// SQLite does not queue writers. Whoever waits for its lock only tries every 100 ms, so writes without
// a break would keep them out. So ours wait in a line, and leave a gap after each second of work.
const (
	longestBurst = time.Second
	gapLength    = 110 * time.Millisecond
)

// writeLine is the one way in which the outbox shares SQLite's lock.
type writeLine struct {
	// front is held by one write at a time, and guards the rest.
	front           chan struct{}
	entered, leftAt time.Time
	// burst is the time spent writing since the last gap.
	burst time.Duration
}

func newWriteLine() *writeLine { return &writeLine{front: make(chan struct{}, 1)} }

func (l *writeLine) enter(ctx context.Context) error {
	select {
	case l.front <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if idle := time.Since(l.leftAt); idle >= gapLength || l.burst >= longestBurst {
		if !wait.Sleep(ctx, gapLength-idle) {
			<-l.front
			return ctx.Err()
		}
		l.burst = 0
	}
	l.entered = time.Now()
	return nil
}

func (l *writeLine) leave() {
	l.leftAt = time.Now()
	l.burst += l.leftAt.Sub(l.entered)
	<-l.front
}
