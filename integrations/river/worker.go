package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/riverqueue/river"

	"github.com/oncebird/bird"
)

const schema = `CREATE TABLE mail (key TEXT PRIMARY KEY, operation TEXT NOT NULL, may_have_gone BOOLEAN NOT NULL)`

type mailArgs struct{ Key string }

func (mailArgs) Kind() string { return "mail" }

// enqueue takes what client.Email.PrepareSend returns.
func enqueue(ctx context.Context, tx *sql.Tx, jobs *river.Client[*sql.Tx], op *bird.Operation) error {
	data, err := json.Marshal(op)
	if err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, `INSERT INTO mail VALUES ($1, $2, false)`, op.Key, string(data)); err != nil {
		return err
	}
	_, err = jobs.InsertTx(ctx, tx, mailArgs{op.Key}, nil)
	return err
}

type mailWorker struct {
	river.WorkerDefaults[mailArgs]
	db     *sql.DB
	client *bird.Client
}

func (w *mailWorker) Work(ctx context.Context, job *river.Job[mailArgs]) error {
	op, err := w.load(ctx, job.Args.Key)
	if err != nil {
		return err
	}
	worst := *op // what the next run must assume if this one dies
	if worst.InDoubtSince.IsZero() {
		worst.InDoubtSince = time.Now()
	}
	if err := w.store(ctx, &worst); err != nil {
		return err
	}
	sendErr := w.client.Submit(ctx, op, nil)
	if err := w.store(context.WithoutCancel(ctx), op); err != nil && sendErr != nil {
		return errors.Join(sendErr, err)
	}
	if errors.Is(sendErr, bird.ErrKeyExpired) {
		return w.reconcile(ctx, op, sendErr)
	}

	switch bird.OutcomeOf(sendErr) {
	case bird.OutcomeAccepted:
		return nil
	case bird.OutcomeRejected:
		return river.JobCancel(sendErr) // it did not go, and needs mending
	case bird.OutcomeConflict:
		return river.JobCancel(sendErr) // another request has used the key
	case bird.OutcomeNotExecuted:
		return sendErr // it did not go, so a run on any later day can send it
	default:
		return sendErr // it may have gone, so the next run searches before it sends
	}
}

// reconcile is for a mail that may have gone over 3 hours ago, and so cannot be resent.
func (w *mailWorker) reconcile(ctx context.Context, op *bird.Operation, sendErr error) error {
	found, err := w.client.Reconcile(ctx, op)
	if err != nil || found.Verdict == bird.VerdictFound {
		return err
	}
	return river.JobCancel(sendErr) // a person has to decide
}

func (w *mailWorker) load(ctx context.Context, key string) (*bird.Operation, error) {
	var data []byte
	var mayHaveGone bool
	row := w.db.QueryRowContext(ctx, `SELECT operation, may_have_gone FROM mail WHERE key = $1`, key)
	if err := row.Scan(&data, &mayHaveGone); err != nil {
		return nil, err
	}
	op := new(bird.Operation)
	err := json.Unmarshal(data, op)
	if !mayHaveGone {
		op.InDoubtSince = time.Time{} // decoding assumes that it may have
	}
	return op, err
}

func (w *mailWorker) store(ctx context.Context, op *bird.Operation) error {
	data, err := json.Marshal(op)
	if err == nil {
		_, err = w.db.ExecContext(ctx, `UPDATE mail SET operation = $1, may_have_gone = $2 WHERE key = $3`,
			string(data), !op.InDoubtSince.IsZero(), op.Key)
	}
	return err
}
