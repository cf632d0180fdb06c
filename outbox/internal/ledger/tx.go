package ledger

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oncebird/bird/outbox/internal/database"
	"github.com/oncebird/bird/outbox/internal/model"
)

// Chunk bounds the rows that one transaction of a long job takes on, so that others get
// their turn at the database.
const Chunk = 500

// StatusOf works out an entry's delivery status from the reports about some entries, by Bird's id.
type StatusOf func(model.Entry, map[string][]model.Report) model.DeliveryStatus

// store is what the transactions of one ledger share.
type store struct {
	db       database.Database
	dialect  database.Dialect
	statusOf StatusOf
	// spelled has the SQL of each statement that has been used.
	spelled sync.Map
	// salt is as it was last read. With it, a transaction can ask for hashes together with its header.
	salt atomic.Pointer[string]
	// notedAt is the last time that this process has noted in the ledger.
	notedAt atomic.Int64
	clock   jumpWatch
}

func newStore(db database.Database, statusOf StatusOf) *store {
	s := &store{db: db, dialect: db.Dialect(), statusOf: statusOf}
	s.salt.Store(new(string))
	return s
}

// spell returns a statement in the database's dialect.
func (s *store) spell(statement string) string {
	if sql, known := s.spelled.Load(statement); known {
		return sql.(string)
	}
	sql := s.dialect.Words.Replace(statement)
	s.spelled.Store(statement, sql)
	return sql
}

// Tx is one transaction. Its methods run under the context that it began with.
type Tx struct {
	ctx   context.Context
	store *store
	conn  *database.Tx
	err   error
	// queued are the statements that have not been sent. mustAnswer is set if the commit depends on the result of one.
	queued     []database.Statement
	mustAnswer bool

	header    Header
	hasHeader bool
	salt      string
	hasher    hash.Hash
	// isTheirs is set inside a transaction of the application's, and isOwnWrite for any other that writes.
	isTheirs, isOwnWrite bool
	// metDuplicate is set if the last try found that another transaction had just added one of its keys.
	metDuplicate bool

	// These are written last. A nil task is one to delete.
	tasks  map[taskID]*model.Task
	counts map[counted]int
	// folded has the groups whose tallies it has taken into its counts.
	folded map[string]bool

	// These are for after the commit. unsureIDs are those of Bird's that it has linked, or has found no entry for.
	work                    Work
	settled                 []*model.Entry
	unsureIDs               []string
	hasErased, callerScrubs bool
	hasNotedTime            bool
}

func newTx(ctx context.Context, s *store, conn *database.Tx) *Tx {
	return &Tx{
		ctx: ctx, store: s, conn: conn, salt: *s.salt.Load(),
		tasks: map[taskID]*model.Task{}, counts: map[counted]int{}, folded: map[string]bool{},
	}
}

// Header is what every transaction reads, with its first statements.
type Header struct {
	Clock Clock
	// Workspace is empty while the outbox is not bound.
	Workspace string
	// Retention is zero until someone names one.
	Retention time.Duration
	// Boot changes when the database server is restarted or replaced.
	Boot string
	// Jumps counts those of the clock that this process has seen.
	Jumps int
	// IsPaused is set while the whole outbox is. IsGuarded is set once it has been opened with a client that has guards.
	IsPaused, IsGuarded bool
}

// Header takes a round trip if nothing has been read yet.
func (tx *Tx) Header() Header {
	if !tx.hasHeader {
		tx.flush()
	}
	return tx.header
}

// Now is the ledger's clock when the header was read.
func (tx *Tx) Now() time.Time { return tx.Header().Clock.Now }

// Fail makes an error the transaction's, unless it has one already or the error is nil.
func (tx *Tx) Fail(err error) { tx.err = cmp.Or(tx.err, err) }

// HasFailed is for a caller that would keep something of what it has read, or go on with a long job.
func (tx *Tx) HasFailed() bool { return tx.err != nil }

var errNewSalt = errors.New("the ledger's salt has changed")

func (tx *Tx) queueHeader() {
	asked := time.Now()
	tx.queueQuery(func(row database.Rows) error {
		var (
			h                       = &tx.header
			version, retention, now int64
			paused, guarded         int64
			salt                    string
		)
		err := row.Scan(&version, &h.Workspace, &salt, &retention, &now, &h.Boot, &paused, &guarded)
		h.IsPaused, h.IsGuarded = paused > 0, guarded > 0
		told := time.Now()
		h.Clock = Clock{Now: timeOf(cmp.Or(now, tx.store.ownNow())), asked: asked, told: told}
		h.Retention = time.Duration(retention) * time.Millisecond
		tx.hasHeader = err == nil
		if err == nil {
			h.Jumps = tx.store.clock.see(h.Clock)
		}
		if err == nil && salt != tx.salt {
			tx.store.salt.Store(&salt)
			return errNewSalt
		}
		return cmp.Or(err, checkVersion(version))
	}, `SELECT version, workspace, salt, retention, {now}, {boot}, (SELECT count(*) FROM @pauses WHERE name = ''), guarded FROM @version`)
}

func checkVersion(version int64) error {
	switch {
	case version < 1:
		return errors.New("the table bird_outbox_version is damaged")
	case version > schemaVersion:
		return fmt.Errorf("%w: it is version %d, and this release knows up to %d", model.ErrSchemaTooNew, version, schemaVersion)
	}
	return nil
}

// queue has a statement run with the next that are sent. It passes over an empty one, which a dialect can have.
func (tx *Tx) queue(statement string, args ...any) {
	if statement != "" {
		tx.queueCounted(nil, statement, args...)
	}
}

// queueCounted is queue for a statement whose number of changed rows is wanted.
func (tx *Tx) queueCounted(changed func(int64) error, statement string, args ...any) {
	tx.queued = append(tx.queued, database.Statement{SQL: tx.store.spell(statement), Args: args, Changed: changed})
}

// queueQuery is queue for a statement whose rows are wanted.
func (tx *Tx) queueQuery(scan func(database.Rows) error, statement string, args ...any) {
	tx.queued = append(tx.queued, database.Statement{SQL: tx.store.spell(statement), Args: args, Scan: scan})
}

// exec runs a statement at once, and returns how many rows it has changed.
func (tx *Tx) exec(statement string, args ...any) (changed int64) {
	tx.queueCounted(func(n int64) error {
		changed = n
		return nil
	}, statement, args...)
	tx.flush()
	return changed
}

// flush sends what is queued, and reports whether all is well.
func (tx *Tx) flush() bool {
	if tx.err == nil && len(tx.queued) > 0 {
		tx.err = tx.conn.Run(tx.ctx, tx.queued)
	}
	if tx.err == nil && !tx.hasHeader {
		tx.err = checkVersion(0)
	}
	tx.queued, tx.mustAnswer = nil, false
	return tx.err == nil
}

// saltedSum is of no use outside this ledger.
func (tx *Tx) saltedSum(secret string) []byte {
	if tx.hasher == nil {
		tx.hasher = hmac.New(sha256.New, []byte(tx.salt))
	}
	tx.hasher.Reset()
	tx.hasher.Write([]byte(secret))
	return tx.hasher.Sum(nil)
}

func (tx *Tx) hash(secret string) string { return hex.EncodeToString(tx.saltedSum(secret)[:16]) }

type taskID struct {
	key  string
	kind model.TaskKind
}
