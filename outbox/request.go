package outbox

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/riverqueue/river"

	"github.com/oncebird/bird"
)

const (
	messagesPath = "/v1/email/messages"
	batchesPath  = "/v1/email/batches"

	// Each rate limit has a queue, so that a spent one does not hold up the others.
	queueEmail = "bird_outbox_email"
	queueBatch = "bird_outbox_batch"
	queueOther = "bird_outbox_other"
	queueLarge = "bird_outbox_large"

	largeBody = 1 << 20
	// maxBatchBytes stays well under Bird's 20 MB, whichever MB that is.
	maxBatchBytes = 16 << 20
)

var queues = []string{queueEmail, queueBatch, queueOther, queueLarge}

// member is an entry with what it takes to send it. The key is op.Key.
type member struct {
	op     bird.Operation
	digest string
}

func (m member) key() string { return m.op.Key }

func digestOf(op *bird.Operation) string {
	sum := sha256.New()
	sum.Write([]byte(op.Key + "\n" + op.Method + "\n" + op.Path + "\n" + op.ContentType + "\n"))
	sum.Write(op.Body)
	return hex.EncodeToString(sum.Sum(nil))
}

func (m member) damaged() bool { return m.digest != digestOf(&m.op) }

// request is what goes on the wire under one key.
type request struct {
	wireKey string
	members []member
	// batch is set if the members are emails that the outbox packed.
	batch bool
}

// anew returns a request under a key that Bird has never seen.
func anew(members []member, batch bool) request { return request{uuid.NewString(), members, batch} }

func pack(members []member) (batches []request) {
	for len(members) > 0 {
		n, size := 1, len(members[0].op.Body)
		for ; n < min(len(members), rowsPerStatement) && size+len(members[n].op.Body) <= maxBatchBytes; n++ {
			size += len(members[n].op.Body)
		}
		batches, members = append(batches, anew(members[:n:n], true)), members[n:]
	}
	return batches
}

func (r request) size() (bytes int) {
	for _, m := range r.members {
		bytes += len(m.op.Body)
	}
	return bytes
}

// operation returns the request's bytes. How a batch is put together is part of
// the stored format: other bytes would conflict with a batch that is in doubt.
func (r request) operation() *bird.Operation {
	op := r.members[0].op
	op.Key = r.wireKey
	if !r.batch {
		return &op
	}
	op.Method, op.Path = http.MethodPost, batchesPath
	op.Body = append(make([]byte, 0, r.size()+len(r.members)+16), `{"messages":[`...)
	for _, m := range r.members {
		op.Body = append(append(op.Body, m.op.Body...), ',')
	}
	op.Body = append(op.Body[:len(op.Body)-1], "]}"...)
	return &op
}

func (r request) queue() string {
	switch path := r.members[0].op.Path; {
	case r.size() > largeBody:
		return queueLarge
	case r.batch, path == batchesPath:
		return queueBatch
	case path == messagesPath:
		return queueEmail
	}
	return queueOther
}

// job carries only the wire key. It says to look at a request, and any job for a
// request may take it up when it is due, so a spare one does no harm.
type job struct {
	WireKey string `json:"wire_key"`
}

const jobKind = "bird_outbox"

func (job) Kind() string { return jobKind }

// River's priorities. A request that has waited once goes before the backlog.
const (
	priorityAgain = 1
	priorityFirst = 2
)

func newJob(wireKey, queue string, priority int) river.InsertManyParams {
	return river.InsertManyParams{Args: job{wireKey}, InsertOpts: &river.InsertOpts{Queue: queue, Priority: priority, MaxAttempts: 1}}
}

// schedule is a request's row in the ledger.
type schedule struct {
	request
	// jobID is zero to have the sweep make the job.
	jobID    int64
	wait     time.Duration
	doubt    time.Time
	attempts int
	failure  *Failure
}

func insertRequests(ctx context.Context, tx session, all []schedule) error {
	for chunk := range slices.Chunk(all, rowsPerStatement) {
		var args arguments
		rows := list(chunk, func(s schedule) string {
			batchSize := 0
			if s.batch {
				batchSize = len(s.members)
			}
			return "(" + args.add(s.wireKey, s.queue(), batchSize, s.jobID, s.attempts, column(s.failure), max(s.doubt.UnixMilli(), 0)) +
				", {now} + " + args.add(s.wait.Milliseconds()) + ")"
		})
		_, err := tx.exec(ctx, `INSERT INTO {requests} (wire_key, queue, batch_size, job_id, attempts, failure, in_doubt_since, due_at) VALUES `+rows, args...)
		if err != nil {
			return err
		}
	}
	return nil
}
