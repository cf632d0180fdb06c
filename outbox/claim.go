package outbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/outbox/internal/database"
)

// runTime is the longest that Bird holds a key for a request that is running.
const runTime = 30 * time.Second

// order is what a lane asks of the ledger.
type order struct {
	lane           string
	doubted, fresh load
	// packs is how many batches may be made of loose requests, from feeder too.
	packs  int
	feeder feeder
	// probe is set while the lane is held. fromTheBack then asks for the request that
	// is last in line, in case those in front are the ones that fail.
	probe, fromTheBack bool
}

// claim is a worker's hold on a request.
type claim struct {
	request
	// progress is as it was before this claim.
	progress
	clock
	// lease fences every write.
	lease     string
	size      int
	batchSize int
	// restoredAt is set if the request was pending in a backup that was restored then.
	restoredAt int64
	probe      bool
}

// progress is what a request's attempts have left behind. Times are the ledger's, and 0 is none.
type progress struct {
	attempts int
	// doubtSince and doubtUntil bound the time in which the request may have taken effect.
	doubtSince, doubtUntil int64
	// doubts counts the attempts that may have run, and the refusals since the first of those.
	doubts int
	// listDownSince is set while Bird's list cannot be read for it.
	listDownSince int64
	nextAt        int64
}

func (p progress) inDoubt() bool { return p.doubtSince != 0 }

// clock relates our clock to the ledger's, which read now at some time between
// asked and told.
type clock struct {
	now         int64
	asked, told time.Time
}

// ledgerTime errs on the late side.
func (c clock) ledgerTime(t time.Time) int64 { return c.now + t.Sub(c.asked).Milliseconds() + 1 }

// earliestLocal and latestLocal bound what our clock read at a time of the ledger's.
func (c clock) earliestLocal(t int64) time.Time { return c.asked.Add(millis(t - c.now)) }
func (c clock) latestLocal(t int64) time.Time   { return c.told.Add(millis(t - c.now)) }

func millis(n int64) time.Duration { return time.Duration(n) * time.Millisecond }

// claim leases requests that are due, and in the same commit puts them in doubt,
// before any byte of them leaves.
func (w *worker) claim(ctx context.Context, o order) (claims []*claim, err error) {
	err = w.transact(ctx, func(tx session) error {
		at, err := w.readHeader(ctx, tx)
		if err != nil {
			return err
		}
		if claims, err = chooseClaims(ctx, tx, o, at); err != nil || len(claims) == 0 {
			return err
		}
		token := rand.Text()
		for _, c := range claims {
			c.lease, c.clock, c.probe = token+c.wireKey, at, o.probe
		}
		_, err = tx.exec(ctx, `
			UPDATE {requests} SET lease = $2 || wire_key, tier = 0, next_at = $3, attempts = attempts + 1, doubts = doubts + 1,
				in_doubt_since = coalesce(nullif(in_doubt_since, 0), $4), doubt_until = $5
			WHERE wire_key {in}$1{end}`,
			pluck(claims, func(c *claim) string { return c.wireKey }), token, at.now+w.config.lease.Milliseconds(), at.now, at.now+runTime.Milliseconds())
		return err
	})
	if err != nil || len(claims) == 0 {
		return nil, err
	}
	// After the commit, so that no lock is held while large bodies are read.
	if err := w.read(ctx, func(s session) error { return loadMembers(ctx, s, claims) }); err != nil {
		for _, c := range claims {
			w.decisions <- c.keep(0, nil)
		}
		return nil, err
	}
	return claims, nil
}

// chooseClaims locks the requests to take: those in doubt, and then the others by priority.
func chooseClaims(ctx context.Context, tx session, o order, at clock) (chosen []*claim, err error) {
	packer, err := newPacker(ctx, tx, o, at)
	if err != nil {
		return nil, err
	}
	tiers, direction, batchSize := []tier{tierDoubt, tierUrgent, tierNormal, tierBulk}, "ASC", math.MaxInt
	if o.fromTheBack {
		slices.Reverse(tiers)
		direction = "DESC"
	}
	if o.probe { // so that a probe puts one entry in doubt, and not a hundred
		batchSize = 1
	}
	for _, t := range tiers {
		room := &o.fresh
		if t == tierDoubt {
			room = &o.doubted
		}
		if room.requests <= 0 {
			continue
		}
		due, err := query(ctx, tx, scanClaim, selectClaims+`WHERE lane = $1 AND tier = $2 AND next_at <= $3 ORDER BY next_at `+direction+` LIMIT $4 {skip_locked}`,
			o.lane, int(t), at.now, room.requests)
		if err != nil {
			return nil, err
		}
		for _, c := range due {
			if c.size <= room.bytes || room.bytes == maxBytesInFlight {
				chosen, room.requests, room.bytes = append(chosen, c), room.requests-1, room.bytes-c.size
			}
		}
		for ; t != tierDoubt && o.packs > 0 && room.requests > 0 && room.bytes > 0; o.packs-- {
			c, err := packer.pack(ctx, o.lane, t, batchSize)
			if err != nil {
				return nil, err
			}
			if c == nil {
				break
			}
			chosen, room.requests, room.bytes = append(chosen, c), room.requests-1, room.bytes-c.size
		}
	}
	return chosen, nil
}

const selectClaims = `
	SELECT wire_key, priority, packing, size, batch_size, restored_at, lease, attempts, in_doubt_since, doubt_until, doubts, list_down_since, next_at
	FROM {requests} `

func scanClaim(rows database.Rows) (*claim, error) {
	var c claim
	err := rows.Scan(&c.wireKey, &c.priority, &c.packing, &c.size, &c.batchSize, &c.restoredAt, &c.lease,
		&c.attempts, &c.doubtSince, &c.doubtUntil, &c.doubts, &c.listDownSince, &c.nextAt)
	if c.batch = c.batchSize > 0; c.lease != "" { // its worker may have sent it until that lease ran out
		c.doubtUntil = max(c.doubtUntil, c.nextAt)
	}
	return &c, err
}

const selectMembers = `
	SELECT wire_key, place, state, key, method, path, content_type, digest, priority, packable, group_name, expires_at, trace,
		CASE WHEN ` + unwanted + ` THEN 1 ELSE 0 END,
		CASE WHEN group_name = '' THEN 0 ELSE (SELECT count(*) FROM {groups} WHERE name = group_name) END, body
	FROM {entries} `

type memberRow struct {
	wireKey string
	place   int
	state   string
	member
}

func scanMember(rows database.Rows) (r memberRow, err error) {
	var packable, unwanted, paused int
	err = rows.Scan(&r.wireKey, &r.place, &r.state, &r.op.Key, &r.op.Method, &r.op.Path, &r.op.ContentType, &r.digest,
		&r.priority, &packable, &r.group, &r.expiresAt, &r.trace, &unwanted, &paused, &r.op.Body)
	r.packable, r.unwanted, r.paused = packable == 1, unwanted == 1, paused == 1
	return r, err
}

// unsettled is the condition of the index by wire key. Asked for 'pending', a
// planner without statistics walks the whole backlog.
const unsettled = `state NOT IN ('accepted', 'rejected', 'unresolved')`

func loadMembers(ctx context.Context, s session, claims []*claim) error {
	byKey := map[string]*claim{}
	for _, c := range claims {
		byKey[c.wireKey] = c
	}
	rows, err := query(ctx, s, scanMember, selectMembers+`WHERE `+unsettled+` AND wire_key {in}$1{end}`,
		pluck(claims, func(c *claim) string { return c.wireKey }))
	// The database would copy each body to sort it. What was packed late has one place, and goes by key.
	slices.SortFunc(rows, func(a, b memberRow) int { return cmp.Or(a.place-b.place, strings.Compare(a.key(), b.key())) })
	for _, row := range rows {
		if c := byKey[row.wireKey]; State(row.state) == StatePending {
			c.members = append(c.members, row.member)
		}
	}
	return err
}
