package outbox_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
)

func ExampleBox_Resolve() {
	ctx := context.Background()
	box, srv, cleanUp := openExample()
	defer cleanUp()

	id := makeUnresolved(box, srv, "receipt/ord_1")

	// A person has found that the email did go.
	entry, err := box.Resolve(ctx, "receipt/ord_1", id)
	check(err)
	fmt.Println(entry.State, "by", entry.AcceptedBy)
	// Output: accepted by person
}

func ExampleBox_Abandon() {
	ctx := context.Background()
	box, srv, cleanUp := openExample()
	defer cleanUp()

	makeUnresolved(box, srv, "receipt/ord_1")

	entry, err := box.Abandon(ctx, "receipt/ord_1")
	check(err)
	fmt.Println(entry.State)
	// Output: abandoned
}

func ExampleBox_Retry() {
	ctx := context.Background()
	box, srv, cleanUp := openExample()
	defer cleanUp()

	srv.Inject(birdtest.StatusBefore(http.StatusUnprocessableEntity)) // as for a domain that is not verified
	addReceipt(box, "receipt/ord_1", "ada@harbor.dev", "")
	check(box.Drain(ctx))

	_, err := box.Retry(ctx, "receipt/ord_1") // once the cause is fixed
	check(err)
	check(box.Drain(ctx))
	fmt.Println("emails:", len(srv.Emails()))
	// Output: emails: 1
}

func ExampleBox_RetryAll() {
	ctx := context.Background()
	box, srv, cleanUp := openExample()
	defer cleanUp()

	srv.Inject(birdtest.StatusBefore(http.StatusUnprocessableEntity))
	addReceipt(box, "march/1", "ada@harbor.dev", "march")
	check(box.Drain(ctx))

	retried, err := box.RetryAll(ctx, outbox.Selection{Group: "march", Rejected: true})
	check(err)
	fmt.Println(retried, "retried")
	// Output: 1 retried
}

func ExampleBox_Stats() {
	ctx := context.Background()
	box, _, cleanUp := openExample()
	defer cleanUp()

	addReceipt(box, "receipt/ord_1", "ada@harbor.dev", "")

	stats, err := box.Stats(ctx)
	check(err)
	for _, lane := range stats.Lanes {
		fmt.Println(lane.Lane, lane.Backlog)
	}
	// Output: POST /v1/email/messages 1
}

func ExampleBox_Health() {
	ctx := context.Background()
	box, _, cleanUp := openExample()
	defer cleanUp()

	check(box.PauseAll(ctx))

	ready := func(w http.ResponseWriter, r *http.Request) {
		health, err := box.Health(r.Context(), outbox.MaxRejected(10))
		if err := cmp.Or(err, health.Err()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	}
	answer := httptest.NewRecorder()
	ready(answer, httptest.NewRequestWithContext(ctx, http.MethodGet, "/ready", nil))
	fmt.Print(answer.Code, " ", answer.Body)
	// Output: 503 not healthy: the whole outbox is paused; no worker has been alive in the last minute
}

func ExampleBox_Restored() {
	ctx := context.Background()
	box, srv, cleanUp := openExample()
	defer cleanUp()

	// The backup has a pending receipt, which was sent after the backup was taken.
	addReceipt(box, "receipt/ord_1", "ada@harbor.dev", "")
	takenAt := time.Now()
	_, err := srv.Client().Email.Send(ctx, receiptTo("ada@harbor.dev"), option.WithIdempotencyKey("receipt/ord_1"))
	check(err)

	check(box.Restored(ctx, takenAt))
	check(box.Drain(ctx))

	entry, err := box.Get(ctx, "receipt/ord_1")
	check(err)
	fmt.Println(entry.State, "by", entry.AcceptedBy, "with", len(srv.Emails()), "email")
	// Output: accepted by list with 1 email
}
