package outbox

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/wire"
)

// tier is a request's place in its lane. Lower ones go first.
type tier int

const (
	// tierDoubt is for requests that are in doubt or leased, whatever their priority.
	tierDoubt tier = iota
	tierUrgent
	tierNormal
	tierBulk
	// tierLoose is for bulk that waits, in the lane of its channel's batches, to be packed.
	tierLoose
	// tierPaused is never due.
	tierPaused
)

// member is an entry with what it takes to send it. The key is op.Key.
type member struct {
	op     wire.Request
	digest string
	// doubtSince is that of a prepared operation that is being added.
	doubtSince time.Time
	terms
	recipients int

	// The rest is set when it is claimed.
	// unwanted is set if it is canceled or past its expiry, and paused if its group is.
	unwanted, paused bool
	trace            string
}

// terms are how a message is to be sent. Times are the ledger's, and 0 is none.
type terms struct {
	priority             tier
	packable             bool
	group                string
	notBefore, expiresAt int64
}

// holding returns m with a request's bytes.
func (m member) holding(op wire.Request) member {
	m.op, m.digest, m.recipients = op, op.Digest(), channel.Recipients(op)
	m.priority = cmp.Or(m.priority, tierNormal)
	return m
}

// holdingPrepared returns m with an operation's bytes and its doubt.
func (m member) holdingPrepared(op *bird.Operation) member {
	m.doubtSince = op.InDoubtSince
	return m.holding(wire.Request{Key: op.Key, Method: op.Method, Path: op.Path, ContentType: op.ContentType, Body: op.Body})
}

// alone returns the request that sends m by itself, or that waits to be packed.
func (m member) alone(wireKey string) request {
	r := request{wireKey: wireKey, members: []member{m}, priority: m.priority}
	if m.packable {
		if r.packing = loose; m.priority == tierBulk {
			r.priority = tierLoose
		}
	}
	return r
}

func (m member) key() string { return m.op.Key }

func (m member) damaged() bool { return m.digest != m.op.Digest() }

// request is what goes on the wire under one key.
type request struct {
	wireKey string
	members []member
	// batch is set if the members are single sends that the outbox has joined.
	batch    bool
	priority tier
	packing  packing
}

// anew returns a request like r for some of its members, under a key that Bird has
// never seen. It returns none for no members.
func (r request) anew(members []member) []request {
	if len(members) == 0 {
		return nil
	}
	r.wireKey, r.members = uuid.NewString(), members
	return []request{r}
}

func (r request) halves() []request {
	half := len(r.members) / 2
	return append(r.anew(r.members[:half:half]), r.anew(r.members[half:])...)
}

// pack joins single sends of one channel into as few batches as its limits allow.
func pack(members []member) (batches []request) {
	for len(members) > 0 {
		n, size := 0, 0
		for ; n < len(members); n++ {
			limits, _ := channel.BatchLimitsOf(members[n].op)
			if size += limits.Size; n > 0 && (n >= limits.Messages || size > limits.Bytes) {
				break
			}
		}
		batches, members = append(batches, request{batch: true, priority: tierNormal}.anew(members[:n:n])...), members[n:]
	}
	return batches
}

// size is what the request counts for in memory, or in a batch if it may go in one.
func (r request) size() (bytes int) {
	if r.packing == loose {
		limits, _ := channel.BatchLimitsOf(r.members[0].op)
		return limits.Size
	}
	for _, m := range r.members {
		bytes += len(m.op.Body)
	}
	return bytes
}

// operation returns the request's bytes.
func (r request) operation() (wire.Request, error) {
	if len(r.members) == 0 {
		return wire.Request{}, errors.New("the request has no members")
	}
	if !r.batch {
		op := r.members[0].op
		op.Key = r.wireKey
		return op, nil
	}
	sends := make([]wire.Request, len(r.members))
	for i := range r.members {
		sends[i] = r.members[i].op
	}
	return channel.JoinBatch(r.wireKey, sends)
}

func (r request) lane() string { return laneOf(r.members[0].op, r.batch || r.priority == tierLoose) }

// expiresAt is the first of its members' expiries.
func (r request) expiresAt() (first int64) {
	for _, m := range r.members {
		if m.expiresAt != 0 && (first == 0 || m.expiresAt < first) {
			first = m.expiresAt
		}
	}
	return first
}

func laneOf(op wire.Request, batch bool) string {
	if limits, ok := channel.BatchLimitsOf(op); ok && batch {
		return limits.Lane
	}
	return op.Lane()
}

// requestRow is a new request as the ledger has it. Times are the ledger's.
type requestRow struct {
	request
	// nextAt is 0 for now.
	nextAt   int64
	attempts int
	failure  *Failure
	paused   bool
	// doubtSince is inherited from an operation that another process may have sent.
	doubtSince int64
}

// manyDoubts stands for a history of attempts that the ledger does not know.
const manyDoubts = 2

func insertRequests(ctx context.Context, tx session, all []requestRow) error {
	for chunk := range slices.Chunk(all, rowsPerStatement) {
		var args arguments
		rows := list(chunk, func(r requestRow) string {
			batchSize, group, nextAt := 0, r.members[0].group, "{now}"
			if r.batch {
				batchSize, group = len(r.members), ""
			}
			if r.nextAt != 0 {
				nextAt = args.add(r.nextAt)
			}
			place, doubts, doubtUntil := r.priority, 0, "0"
			if r.doubtSince != 0 {
				place, doubts, doubtUntil = tierDoubt, manyDoubts, "{now}"
			} else if r.paused && !r.batch {
				place = tierPaused
			}
			return "(" + args.add(r.wireKey, r.lane(), group, column(r.failure), r.expiresAt(), r.doubtSince, r.size()) + ", " + nextAt + ", " + doubtUntil + ", " +
				literals(int(place), int(r.priority), int(r.packing), batchSize, r.attempts, doubts) + ", '', 0, " + neverDue + ")"
		})
		_, err := tx.exec(ctx, `
			INSERT INTO {requests} (wire_key, lane, group_name, failure, expires_at, in_doubt_since, size, next_at, doubt_until,
				tier, priority, packing, batch_size, attempts, doubts, queue, job_id, due_at)
			VALUES `+rows, args...)
		if err != nil {
			return err
		}
	}
	return nil
}
