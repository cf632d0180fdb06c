// Package riverbird sends Bird's messages from River jobs, whose retries then do not send twice.
//
//	river.AddWorker(workers, riverbird.NewWorker(client))
//
//	op, err := client.Email.PrepareSend(params, option.WithIdempotencyKey(bird.Key("receipt", order.ID)))
//	_, err = jobs.InsertTx(ctx, tx, riverbird.Args{Operation: op}, nil)
//
// What one run knows is kept for the next in the job's [Output], so it needs no table of its own.
// The rules and their limits are those of [bird.Client.RunJob].
package riverbird

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/oncebird/bird"
)

// Output is what each run records as the job's output. Decode it from JobRow.Output.
type Output struct {
	// Outcome covers all runs that have ended.
	Outcome bird.Outcome `json:"outcome"`
	// IDs are Bird's, one for each message, once it is accepted.
	IDs []string `json:"ids,omitempty"`
	// Error is that of the last run. River keeps none for a run that snoozes.
	Error string `json:"error,omitempty"`
	// Note is for the next run.
	Note json.RawMessage `json:"note,omitempty"`
}

// Worker works the jobs of [Args].
type Worker struct {
	river.WorkerDefaults[Args]
	client *bird.Client
}

// NewWorker returns one that sends through client.
func NewWorker(client *bird.Client) *Worker { return &Worker{client: client} }

// Work is [Send] with the worker's client.
func (w *Worker) Work(ctx context.Context, job *river.Job[Args]) error {
	return Send(ctx, w.client, job.JobRow, job.Args)
}

// Send is for the Work method of a worker of your own, which has to return its error and record no other output.
//
//   - It snoozes the job for a rate limit, a guard's postponement, or a send that may have gone.
//   - It cancels a job that is rejected, meets a key conflict, or is [bird.ErrUnresolved].
//   - Any other failure has sent nothing, and River retries it as usual.
func Send(ctx context.Context, client *bird.Client, row *rivertype.JobRow, args Args) error {
	if err := args.check(); err != nil {
		return river.JobCancel(err)
	}
	job := bird.Job{
		Operation: args.Operation,
		Save: func(ctx context.Context, note json.RawMessage) error {
			return storeNow(ctx, row.ID, Output{Outcome: bird.OutcomeUnknown, Note: note})
		},
	}
	if stored := row.Output(); stored != nil {
		var last Output
		if err := json.Unmarshal(stored, &last); err != nil {
			return fmt.Errorf("riverbird: nothing is sent, as the job's output is not that of an earlier run: %w", err)
		}
		job.Note = last.Note
	} else { // this spares most jobs a write, which would more than halve River's throughput
		job.DueSince, job.Died = row.CreatedAt, hasDied(row)
	}

	result := client.RunJob(ctx, job)
	output := Output{Outcome: bird.OutcomeOf(result.Err), IDs: result.IDs, Note: result.Note}
	if result.Err != nil {
		output.Error = result.Err.Error()
	}
	// River stores this in the same statement as the job's new state.
	if err := river.RecordOutput(ctx, output); err != nil {
		return errors.Join(result.Err, err)
	}

	switch result.Next {
	case bird.JobWait:
		return river.JobSnooze(result.Wait)
	case bird.JobFailed:
		return river.JobCancel(result.Err)
	default:
		return result.Err
	}
}

// hasDied reports whether any earlier run has not returned. Those of a job with no output that
// did return never got as far as [Send], as when a middleware fails.
func hasDied(row *rivertype.JobRow) bool {
	returned := 0
	for _, failed := range row.Errors {
		if failed.Trace == "" && !strings.Contains(failed.Error, "JobRescuer") {
			returned++
		}
	}
	// A rescue leaves two signs, of which River promises neither.
	return returned < row.Attempt-1 || bytes.Contains(row.Metadata, []byte(`"river:rescue_count"`))
}

// storeNow stores an output in mid-run. River finds its client by the driver's type of transaction, of which there are two.
func storeNow(ctx context.Context, id int64, output Output) error {
	params := &river.JobUpdateParams{Output: output}
	if jobs, err := river.ClientFromContextSafely[pgx.Tx](ctx); err == nil {
		_, err = jobs.JobUpdate(ctx, id, params)
		return err
	}
	jobs, err := river.ClientFromContextSafely[*sql.Tx](ctx)
	if err == nil {
		_, err = jobs.JobUpdate(ctx, id, params)
	}
	return err
}
