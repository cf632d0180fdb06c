package outbox_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/sqlite"
)

func Example() {
	srv, err := birdtest.Start()
	check(err)
	defer srv.Close()
	srv.Inject(birdtest.DropAfter()) // the email is accepted, and the answer is lost
	dir, err := os.MkdirTemp("", "outbox")
	check(err)
	defer os.RemoveAll(dir)

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	box, err := sqlite.Open(ctx, filepath.Join(dir, "outbox.db"), srv.Client(),
		outbox.WithCallback(func(_ context.Context, entry *outbox.Entry) error {
			fmt.Println(entry.Key, entry.State)
			stop()
			return nil
		}))
	check(err)
	defer box.Close()

	_, err = box.EnqueueEmail(ctx, "receipt/ord_1", bird.EmailSendParams{
		From: "shop@yourdomain.com", To: []string{"delivered@messagebird.dev"}, Subject: "Your receipt", Text: "Thank you.",
	})
	check(err)
	check(box.Run(ctx))
	fmt.Println(len(srv.Emails()), "email")
	// Output:
	// receipt/ord_1 accepted
	// 1 email
}

func ExampleBox_Find() {
	ctx := context.Background()
	srv, err := birdtest.Start() // a stand-in for Bird
	check(err)
	defer srv.Close()
	dir, err := os.MkdirTemp("", "outbox")
	check(err)
	defer os.RemoveAll(dir)
	box, err := sqlite.Open(ctx, filepath.Join(dir, "shop.db"), srv.Client())
	check(err)
	defer box.Close()

	_, err = box.Add(ctx, outbox.Message{Key: "receipt/ord_1", Params: bird.EmailSendParams{
		From: "shop@harbor.dev", To: []string{"ada@harbor.dev"}, Subject: "Your receipt", Text: "Thank you.",
	}})
	check(err)
	check(box.Drain(ctx))

	for entry, err := range box.Find(ctx, "Ada <Ada@Harbor.dev>") {
		check(err)
		fmt.Println(entry.Key, entry.Recipients, entry.State)
	}
	// Output: receipt/ord_1 [ada@harbor.dev] accepted
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func ExampleBox_Health() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	box, err := sqlite.Open(ctx, filepath.Join(dir, "shop.db"), nil)
	check(err)
	defer box.Close()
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
