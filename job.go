package bird

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/screen"
	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/internal/wire"
)

// Job is an operation in a queue of yours, which runs it until it is settled. The runs can be
// in different processes, but must not overlap. Each leaves a note for the next.
type Job struct {
	// Operation is the same in each run, and is not changed.
	Operation *Operation
	// Note is the last one that was stored, and empty in the first run.
	Note json.RawMessage
	// Save stores a note that says that the request may be going. It is called just before
	// the request leaves, and must not return nil until the note would outlive a crash.
	Save func(ctx context.Context, note json.RawMessage) error

	// DueSince and Died are optional, and for a queue that counts the runs which die. DueSince is the earliest
	// that a run can have begun since Note was stored, and Died says that such a run has left no note.
	// In return, Save is skipped in the 5 minutes from DueSince, unless the request is in doubt.
	DueSince time.Time
	Died     bool
}

// JobStep is what a queue does after a run.
type JobStep int

const (
	// JobRetry means that the run has failed and sent nothing, as when Bird refuses the API key.
	// Run it again, on the queue's own backoff, however much later that is.
	JobRetry JobStep = iota
	// JobWait means that it waits for Bird's list, a rate limit or a guard. Run it again
	// after [JobResult.Wait], and if you can, do not count this run as a failure.
	JobWait
	// JobDone means that Bird has accepted it.
	JobDone
	// JobFailed means that no run can help. It was rejected, met a key conflict, or is [ErrUnresolved].
	JobFailed
)

// String returns retry, wait, done or failed.
func (s JobStep) String() string {
	return enumName([]string{"retry", "wait", "done", "failed"}, int(s))
}

// JobResult is how one run of a job has ended.
type JobResult struct {
	Next JobStep
	Wait time.Duration
	// Note is to be stored for the next run, even if the context has ended. If it is lost,
	// that run takes this one for one that died.
	Note json.RawMessage
	// Err is nil for [JobDone], and otherwise an [*Error]. Its outcome covers all runs so far.
	Err error
	// IDs are Bird's, one for each message.
	IDs []string
	// Response is the last answer of this run. If an earlier run was accepted, its Body has only the ids.
	Response Response
}

const (
	// readingPatience is how long a run stays for a reading of the list, with a second more for each message.
	readingPatience = 10 * time.Second
	// headStart is that of a job in doubt on the others, when a rate limit lets all come back. It has to read
	// the list first, so they would take every window's quota until its key had expired.
	headStart = 2 * time.Second
	// unsavedWindow is how much of the key's lifetime a job can lose, if a run dies that did not call Save.
	unsavedWindow = 5 * time.Minute
)

// RunJob is one run of a job. It makes at most one attempt, and leaves long waits to the queue.
//
// What may have gone is resent only after a reading of Bird's list that lacks it, and that
// includes a run that died. The wait for the list is never cut short, and a list that cannot be
// read is waited for until the key expires. What the list cannot prove, such as a call whose
// answer was lost, is resent by key alone, as [Client.Submit] would.
//
// A first run takes the operation as never sent, unless it was in doubt when it was stored.
func (c *Client) RunJob(ctx context.Context, job Job) JobResult {
	s := *c.settings
	s.MaxElapsed, s.MaxRetries = turnPatience, 0
	op, note, err := job.open(time.Now())
	if err != nil { // what earlier runs did is not known
		return JobResult{Next: JobRetry, Note: job.Note, Err: unknownError(op, err)}
	}
	if err := op.Validate(); err != nil {
		return JobResult{Next: JobFailed, Note: job.Note, Err: invalidCall(op, &s, err)}
	}
	call, err := c.newCall(op, &s, rawReading(op.Method, nil))
	if err != nil {
		return JobResult{Next: JobFailed, Note: job.Note, Err: err}
	}
	if note.Accepted {
		return JobResult{Next: JobDone, Note: job.Note, IDs: note.IDs, Response: call.Route.AnswerWith(note.IDs)}
	}

	call.job = &jobRun{Job: job}
	var result JobResult
	s.ResponseInto = &result.Response
	result.Err = call.conduct(ctx, func(ctx context.Context) *Error {
		call.doubt = call.doubt.AfterLooks(note.Lag, note.UnreadSince)
		failed := call.step(ctx)
		result.Next, result.Wait = call.nextStep(ctx, failed)
		return failed
	})
	if result.Next != JobDone {
		result.Note = noteOf(call.doubt).encode()
		return result
	}
	for _, receipt := range call.Route.Receipts(call.answer.Body) {
		result.IDs = append(result.IDs, receipt.ID)
	}
	result.Note = jobNote{Version: noteVersion, Accepted: true, IDs: result.IDs}.encode()
	return result
}

// open returns a copy of the operation that knows what the earlier runs did.
func (j Job) open(now time.Time) (*Operation, jobNote, error) {
	if j.Operation == nil || j.Save == nil {
		return &Operation{}, jobNote{}, errors.New("a job needs an Operation and a Save")
	}
	op := *j.Operation
	if op.assumedDoubt && op.InDoubtSince.Equal(op.CreatedAt) {
		op.InDoubtSince = time.Time{}
	}
	known := doubt.State{Record: op.known()}
	var note jobNote
	if len(j.Note) > 0 {
		if err := note.decode(j.Note); err != nil {
			return &op, note, err
		}
		known.Record = note.record()
	}
	if note.Sending {
		known = known.Died(now)
	}
	if j.Died {
		known = known.Sending(wire.Earliest(cmp.Or(j.DueSince, op.CreatedAt), now), time.Time{}).Died(now)
	}
	*bridge.RecordOf(&op), op.InDoubtSince = known.Record, known.Since
	return &op, note, nil
}

// jobRun is what a call has if it is a run of a job.
type jobRun struct {
	Job
	hasSaved bool
}

// noteSending saves what the next run has to assume if this one dies.
func (c *call) noteSending(ctx context.Context) error {
	if c.job.hasSaved || wire.IsRead(c.Method) {
		return nil
	}
	now := time.Now()
	if age := now.Sub(c.job.DueSince); age >= 0 && age < unsavedWindow && !c.doubt.InDoubt() {
		return nil
	}
	note := noteOf(c.doubt.Sending(now, c.client.sender.BirdsTime(now)))
	note.Sending = true
	if err := c.job.Save(ctx, note.encode()); err != nil {
		return fmt.Errorf("it is not sent, as the job's note could not be saved: %w", err)
	}
	c.job.hasSaved = true
	return ctx.Err()
}

// step is one turn of [call.loop], without its waits.
func (c *call) step(ctx context.Context) *Error {
	if c.doubt.InDoubt() {
		standing := c.standing(ctx, time.Time{}, c.resendBarred(0) != nil)
		action, obstacle := c.look(ctx, standing, c.readingEnd(ctx))
		if action == doubt.Accept {
			return nil
		}
		if action != doubt.Send {
			return c.giveUp(ctx, causesOf(obstacle, c.resendBarred(0)))
		}
	}

	result := c.attempt(ctx, 0)
	if c.answer.Reconciled { // by a last look, as its turn was slow to come
		return nil
	}
	if objection, objected := result.NotMade.(*screen.Objection); objected { //nolint:errorlint // It is never wrapped.
		if objection.Ruling == screen.Refused {
			return c.withhold(ctx, objection)
		}
		c.retryAt = objection.Until
	}
	if result.NotMade != nil {
		return c.giveUp(ctx, result.NotMade)
	}
	c.Tell(ctx, c.Report(c.attempts, &result))
	if result.Verdict.Effect == verdict.Accepted {
		return nil
	}
	if barred := c.resendBarred(0); barred != nil && result.Verdict.Next != verdict.Finish {
		return c.giveUp(ctx, barred)
	}
	return c.conclude(ctx, result.Verdict)
}

// readingEnd leaves half of the run's time for the resend.
func (c *call) readingEnd(ctx context.Context) time.Time {
	patience := readingPatience
	if c.search != nil {
		patience += time.Duration(len(c.search.Sent)) * time.Second
	}
	if deadline, ok := ctx.Deadline(); ok {
		patience = min(patience, time.Until(deadline)/2)
	}
	return time.Now().Add(patience)
}

// nextStep decides what follows a run, and has its error say so.
func (c *call) nextStep(ctx context.Context, failed *Error) (JobStep, time.Duration) {
	if failed == nil {
		return JobDone, 0
	}
	failed.expires = time.Time{} // resending it is the queue's task, and no advice
	told := max(time.Until(failed.RetryAt), 0)
	switch failed.Outcome {
	case OutcomeUnknown:
		noResend := c.resendBarred(0) != nil || errors.Is(failed, guard.ErrRefused)
		standing := c.standing(ctx, time.Time{}, noResend)
		standing.Now = time.Now()
		if c.doubt.Next(standing) == doubt.Stop {
			failed.causes = append([]error{ErrUnresolved}, failed.causes...)
			return JobFailed, 0
		}
		return JobWait, max(told, time.Until(c.doubt.ComeBackAt(standing)))
	case OutcomeNotExecuted:
		if errors.Is(failed, ErrRateLimited) {
			return JobWait, told + headStart
		}
		if !failed.RetryAt.IsZero() {
			return JobWait, max(told, time.Second)
		}
		return JobRetry, 0
	default:
		return JobFailed, 0
	}
}
