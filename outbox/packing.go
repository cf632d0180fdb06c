package outbox

import (
	"context"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/database"
)

// packing says what the outbox may do with a request, or has done.
type packing int

const (
	frozen packing = iota // it goes as it is
	loose                 // it is a single send from Add, and may be packed
	packed                // it is a batch of those, and may come apart again
)

const (
	// maxPacks bounds the batches that one claim makes, so that it holds no lock for long.
	maxPacks = 4
	// soon is how close an expiry has to be to matter: a batch in doubt is resent whole for that long.
	soon = 3 * time.Hour
)

// feeder is the lane of single sends whose overflow a lane of batches takes.
type feeder struct {
	lane string
	// room is what its own quota has left. Only more than that is an overflow.
	room int
}

// batchLaneOf returns the lane that can take a lane's overflow, if one can.
func batchLaneOf(lane string) (string, bool) {
	method, path, _ := strings.Cut(lane, " ")
	limits, ok := channel.BatchLimitsOf(wire.Request{Method: method, Path: path})
	return limits.Lane, ok
}

// source is a place where loose requests wait.
type source struct {
	lane string
	tier tier
}

// packer makes the batches of one claim.
type packer struct {
	tx session
	at clock
	// sources are the most urgent first.
	sources []source
}

func newPacker(ctx context.Context, tx session, o order, at clock) (*packer, error) {
	p := &packer{tx: tx, at: at}
	if o.packs == 0 {
		return p, nil
	}
	if o.feeder.lane != "" {
		due, err := query(ctx, tx, scanOne[int], `SELECT 1 FROM {requests} WHERE lane = $1 AND tier IN (1, 2) AND next_at <= $2 LIMIT $3`,
			o.feeder.lane, at.now, o.feeder.room+1)
		if err != nil {
			return nil, err
		}
		if len(due) > o.feeder.room {
			p.sources = []source{{o.feeder.lane, tierUrgent}, {o.feeder.lane, tierNormal}}
		}
	}
	p.sources = append(p.sources, source{o.lane, tierLoose})
	return p, nil
}

// candidate is a loose request.
type candidate struct {
	wireKey           string
	size, attempts    int
	expiresAt, nextAt int64
}

const looseAndDue = `packing = 1 AND lane = $1 AND tier = $2 AND next_at <= $3 AND expires_at NOT BETWEEN 1 AND $3`

// pack makes a batch of at most so many, if the most urgent loose request is of tier
// upTo or more urgent. It returns nil if there is none.
func (p *packer) pack(ctx context.Context, lane string, upTo tier, most int) (*claim, error) {
	var (
		chosen   []candidate
		limits   channel.BatchLimits
		priority tier
		class    int64 // the expiry that all share, if it is soon
		bytes    int
	)
	for _, from := range p.sources {
		if len(chosen) == 0 {
			if min(from.tier, tierBulk) > upTo {
				break
			}
			first, found, err := p.first(ctx, from)
			if err != nil {
				return nil, err
			}
			if !found {
				continue
			}
			limits, priority, class = first.limits, min(from.tier, tierBulk), first.class
		}
		more, err := query(ctx, p.tx, func(rows database.Rows) (c candidate, err error) {
			err = rows.Scan(&c.wireKey, &c.size, &c.attempts, &c.expiresAt, &c.nextAt)
			return c, err
		}, `SELECT wire_key, size, attempts, expires_at, next_at FROM {requests} WHERE `+looseAndDue+`
				AND CASE WHEN expires_at <= $4 THEN expires_at ELSE 0 END = $5 ORDER BY next_at LIMIT $6 {skip_locked}`,
			from.lane, int(from.tier), p.at.now, p.at.now+soon.Milliseconds(), class, min(most, max(limits.Messages, 1))-len(chosen))
		if err != nil {
			return nil, err
		}
		for _, c := range more {
			if len(chosen) == 0 || bytes+c.size <= limits.Bytes {
				chosen, bytes = append(chosen, c), bytes+c.size
			}
		}
	}
	if len(chosen) == 0 {
		return nil, nil
	}
	return p.join(ctx, lane, priority, chosen, bytes)
}

// head is what the first message of a batch decides.
type head struct {
	limits channel.BatchLimits
	class  int64
}

func (p *packer) first(ctx context.Context, from source) (h head, found bool, err error) {
	heads, err := query(ctx, p.tx, func(rows database.Rows) (h head, err error) {
		var op wire.Request
		if err = rows.Scan(&op.Method, &op.Path, &h.class); h.class > p.at.now+soon.Milliseconds() {
			h.class = 0
		}
		h.limits, _ = channel.BatchLimitsOf(op)
		return h, err
	}, `SELECT coalesce(e.method, ''), coalesce(e.path, ''), r.expires_at
		FROM (SELECT wire_key, expires_at FROM {requests} WHERE `+looseAndDue+` ORDER BY next_at LIMIT 1) r
		LEFT JOIN {entries} e ON e.wire_key = r.wire_key AND e.`+unsettled, from.lane, int(from.tier), p.at.now)
	if err != nil || len(heads) == 0 {
		return head{}, false, err
	}
	return heads[0], true, nil
}

// join replaces loose requests with one batch, which is yet to be leased.
func (p *packer) join(ctx context.Context, lane string, priority tier, singles []candidate, bytes int) (*claim, error) {
	c := &claim{request: request{wireKey: uuid.NewString(), batch: true, priority: priority, packing: packed}, size: bytes, batchSize: len(singles)}
	c.nextAt = singles[0].nextAt
	var expiresAt int64
	for _, single := range singles {
		c.attempts = max(c.attempts, single.attempts)
		if single.expiresAt != 0 && (expiresAt == 0 || single.expiresAt < expiresAt) {
			expiresAt = single.expiresAt
		}
	}
	keys := pluck(singles, func(c candidate) string { return c.wireKey })
	if _, err := p.tx.exec(ctx, `DELETE FROM {requests} WHERE wire_key {in}$1{end}`, keys); err != nil {
		return nil, err
	}
	if _, err := p.tx.exec(ctx, `UPDATE {entries} SET wire_key = $2 WHERE `+unsettled+` AND wire_key {in}$1{end}`, keys, c.wireKey); err != nil {
		return nil, err
	}
	_, err := p.tx.exec(ctx, `
		INSERT INTO {requests} (wire_key, lane, priority, packing, size, batch_size, attempts, expires_at, failure, in_doubt_since, queue, job_id, due_at, tier, next_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, 'null', 0, '', 0, `+neverDue+`, 0, `+neverDue+`)`,
		c.wireKey, lane, int(priority), int(packed), bytes, len(singles), c.attempts, expiresAt)
	return c, err
}

// unpack turns a decision to keep a packed batch that is free of doubt into one to
// take it apart. Its messages are then packed anew, by what is most urgent by then.
func (d *decision) unpack() *decision {
	if c := d.claim; d.kept && c.packing == packed && !d.inDoubt() {
		d.kept = false
		for _, m := range c.members {
			d.successors = append(d.successors, m.alone(m.key()))
		}
	}
	return d
}
