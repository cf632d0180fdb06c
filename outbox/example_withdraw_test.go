package outbox_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/outbox"
)

func ExampleBox_Cancel() {
	ctx := context.Background()
	box, _, cleanUp := openExample()
	defer cleanUp()

	addReceipt(box, "receipt/ord_1", "ada@harbor.dev", "")
	check(box.Drain(ctx))
	addReceipt(box, "receipt/ord_2", "bo@harbor.dev", "")

	for _, key := range []string{"receipt/ord_1", "receipt/ord_2"} {
		entry, err := box.Cancel(ctx, key)
		tooLate := errors.Is(err, outbox.ErrInDoubt) || errors.Is(err, outbox.ErrWrongState)
		if !tooLate {
			check(err)
		}
		fmt.Println(key, entry.State, "too late:", tooLate)
	}
	// Output:
	// receipt/ord_1 accepted too late: true
	// receipt/ord_2 canceled too late: false
}

func ExampleTxBox_CancelTx() {
	ctx := context.Background()
	box, _, cleanUp := openExample()
	defer cleanUp()

	addReceipt(box, "reminder/ord_1", "ada@harbor.dev", "")

	tx, err := box.DB().BeginTx(ctx, nil)
	check(err)
	// Cancel the order here, in the same transaction.
	entry, err := box.CancelTx(ctx, tx, "reminder/ord_1")
	check(err)
	check(tx.Commit())
	fmt.Println(entry.State)
	// Output: canceled
}

func ExampleBox_CancelGroup() {
	ctx := context.Background()
	box, _, cleanUp := openExample()
	defer cleanUp()

	addReceipt(box, "march/1", "ada@harbor.dev", "march")
	addReceipt(box, "march/2", "bo@harbor.dev", "march")

	counts, err := box.CancelGroup(ctx, "march")
	check(err)
	fmt.Println(counts.Canceled, "canceled,", counts.Pending, "in doubt")
	// Output: 2 canceled, 0 in doubt
}

// A bug has added messages that must not go. Stop everything first, and then take those back.
func ExampleBox_CancelAdded() {
	ctx := context.Background()
	box, _, cleanUp := openExample()
	defer cleanUp()

	for i := range 3 { // the bug
		addReceipt(box, fmt.Sprint("receipt/", i), "ada@harbor.dev", "")
	}

	check(box.PauseAll(ctx))
	counts, err := box.CancelAdded(ctx, outbox.Added{Since: time.Now().Add(-20 * time.Minute), Channel: guard.Email})
	check(err)
	check(box.ResumeAll(ctx))
	fmt.Println(counts.Canceled, "canceled")
	// Output: 3 canceled
}

func ExampleBox_Pause() {
	ctx := context.Background()
	box, srv, cleanUp := openExample()
	defer cleanUp()

	addReceipt(box, "march/1", "ada@harbor.dev", "march")

	check(box.Pause(ctx, "march"))
	check(box.Drain(ctx))
	fmt.Println("while paused:", len(srv.Emails()))

	check(box.Resume(ctx, "march"))
	check(box.Drain(ctx))
	fmt.Println("once resumed:", len(srv.Emails()))
	// Output:
	// while paused: 0
	// once resumed: 1
}

func ExampleBox_Replace() {
	ctx := context.Background()
	box, srv, cleanUp := openExample()
	defer cleanUp()

	addReceipt(box, "receipt/ord_1", "ada at harbor.dev", "")
	check(box.Drain(ctx)) // Bird rejects it

	_, err := box.Replace(ctx, outbox.Message{Key: "receipt/ord_1", Params: receiptTo("ada@harbor.dev")})
	check(err)
	check(box.Drain(ctx))
	fmt.Println(srv.Emails()[0].To)
	// Output: [ada@harbor.dev]
}

func ExampleBox_EraseAddress() {
	ctx := context.Background()
	box, _, cleanUp := openExample()
	defer cleanUp()

	addReceipt(box, "receipt/ord_1", "ada@harbor.dev", "")
	check(box.Drain(ctx))

	_, err := box.EraseAddress(ctx, "ada@harbor.dev") // after ErrInDoubt, call it again later
	check(err)

	entry, err := box.Get(ctx, "receipt/ord_1")
	check(err)
	fmt.Println(entry.State, entry.Erased, entry.Recipients)
	// Output: accepted true []
}
