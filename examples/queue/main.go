// Command queue sends an email from a queue of one job, whose first run Bird refuses, and whose
// second gets no answer. It runs on the stand-in, and never calls Bird.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	srv, err := birdtest.Start()
	if err != nil {
		return err
	}
	defer srv.Close()
	srv.Inject(birdtest.StatusBefore(http.StatusUnauthorized), birdtest.DropAfter().ForgettingKey())
	client := srv.Client()

	op, err := client.Email.PrepareSend(bird.EmailSendParams{
		From: "hello@yourdomain.com", To: []string{"ada@harbor.dev"}, Subject: "Welcome!", Text: "Hello.", Category: bird.CategoryTransactional,
	}, option.WithIdempotencyKey("welcome/usr_1"))
	if err != nil {
		return err
	}
	job := new(inMemory)
	if job.body, err = json.Marshal(op); err != nil {
		return err
	}
	for !job.isOver {
		if err := work(ctx, client, job); err != nil {
			fmt.Println("The run has failed:", bird.OutcomeOf(err))
		}
	}
	fmt.Printf("The stand-in accepted %d email.\n", len(srv.Emails()))
	return nil
}

// inMemory stands for your queue.
type inMemory struct {
	body, note []byte
	isOver     bool
}

func (j *inMemory) Body() []byte { return j.body }

func (j *inMemory) Note(context.Context) (json.RawMessage, error) { return j.note, nil }

func (j *inMemory) SetNote(_ context.Context, note json.RawMessage) error {
	j.note = note
	return nil
}

func (j *inMemory) Done(ids []string) error {
	fmt.Printf("The job is done, with %d id.\n", len(ids))
	j.isOver = true
	return nil
}

func (j *inMemory) Delay(wait time.Duration) error {
	fmt.Printf("The job waits %v.\n", wait.Round(time.Second))
	time.Sleep(wait)
	return nil
}

func (j *inMemory) Discard(why error) error {
	j.isOver = true
	return why
}
