package main

import (
	"context"
	"encoding/json"
	"time"

	"github.com/oncebird/bird"
)

// delivery is a job as your queue hands it over.
type delivery interface {
	Body() []byte // json.Marshal of what a Prepare method returned
	// Note is empty at first. Keep it by the job's id, such as in a table or in Redis.
	Note(ctx context.Context) (json.RawMessage, error)
	SetNote(ctx context.Context, note json.RawMessage) error
	Done(ids []string) error
	Delay(wait time.Duration) error
	Discard(why error) error
}

// work is one run of a job. After an error, the queue delivers it again.
func work(ctx context.Context, client *bird.Client, job delivery) error {
	var op bird.Operation
	if err := json.Unmarshal(job.Body(), &op); err != nil {
		return err
	}
	note, err := job.Note(ctx)
	if err != nil {
		return err
	}
	result := client.RunJob(ctx, bird.Job{Operation: &op, Note: note, Save: job.SetNote})
	if err := job.SetNote(context.WithoutCancel(ctx), result.Note); err != nil {
		return err
	}
	switch result.Next {
	case bird.JobDone:
		return job.Done(result.IDs)
	case bird.JobWait:
		return job.Delay(result.Wait)
	case bird.JobFailed:
		return job.Discard(result.Err)
	default:
		return result.Err
	}
}
