package outbox_test

import (
	"context"
	"fmt"
	"time"

	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/webhook"
)

func ExampleBox_Record() {
	ctx := context.Background()
	box, srv, cleanUp := openExample()
	defer cleanUp()

	addReceipt(box, "receipt/ord_1", "ada@harbor.dev", "")
	check(box.Drain(ctx))

	// In a program, this is http.Handle("/bird", verifier.Handler(box.Record)).
	check(box.Record(ctx, &webhook.Event{
		Type: webhook.EmailDelivered, Timestamp: time.Now(),
		Email: &webhook.EmailData{EmailID: srv.Emails()[0].ID, Recipient: "ada@harbor.dev"},
	}))

	delivery, err := box.Delivery(ctx, "receipt/ord_1")
	check(err)
	fmt.Println(delivery.Status)
	// Output: delivered
}

func ExampleBox_Refresh() {
	ctx := context.Background()
	box, _, cleanUp := openExample()
	defer cleanUp()

	addReceipt(box, "receipt/ord_1", "bounce@messagebird.dev", "")
	check(box.Drain(ctx))

	delivery, err := box.Refresh(ctx, "receipt/ord_1")
	check(err)
	fmt.Println(delivery.Status, delivery.Recipients[0].Status)
	// Output: failed bounced
}

func ExampleWithDeliveryCallback() {
	ctx := context.Background()
	box, _, cleanUp := openExample(outbox.WithDeliveryCallback(func(_ context.Context, delivery *outbox.Delivery) error {
		fmt.Println(delivery.Key, delivery.Status)
		return nil
	}))
	defer cleanUp()

	addReceipt(box, "receipt/ord_1", "ada@harbor.dev", "")
	check(box.Drain(ctx))
	_, err := box.Refresh(ctx, "receipt/ord_1") // or an event, through Record
	check(err)
	check(box.Drain(ctx)) // a worker calls the callback
	// Output: receipt/ord_1 delivered
}

// The bounce report of a group.
func ExampleBox_GroupDeliveries() {
	ctx := context.Background()
	box, _, cleanUp := openExample()
	defer cleanUp()

	for key, address := range map[string]string{"march/1": "ada@harbor.dev", "march/2": "bounce@messagebird.dev"} {
		addReceipt(box, key, address, "march")
		check(box.Drain(ctx))
		_, err := box.Refresh(ctx, key) // or an event, through Record
		check(err)
	}

	for delivery, err := range box.GroupDeliveries(ctx, "march", outbox.DeliveryFailed) {
		check(err)
		fmt.Println(delivery.Key, delivery.Recipients[0].Address)
	}
	// Output: march/2 bounce@messagebird.dev
}

func ExampleBox_Find() {
	ctx := context.Background()
	box, _, cleanUp := openExample()
	defer cleanUp()

	addReceipt(box, "receipt/ord_1", "ada@harbor.dev", "")
	check(box.Drain(ctx))

	for entry, err := range box.Find(ctx, "Ada <Ada@Harbor.dev>") {
		check(err)
		fmt.Println(entry.Key, entry.Recipients, entry.State)
	}
	// Output: receipt/ord_1 [ada@harbor.dev] accepted
}

func ExampleBox_List() {
	ctx := context.Background()
	box, _, cleanUp := openExample()
	defer cleanUp()

	addReceipt(box, "receipt/ord_1", "ada@harbor.dev", "")
	addReceipt(box, "receipt/ord_2", "", "")

	for entry, err := range box.List(ctx, outbox.StateRejected) {
		check(err)
		fmt.Println(entry.Key, entry.Failure.Kind)
	}
	// Output: receipt/ord_2 recipient
}

func ExampleBox_Browse() {
	ctx := context.Background()
	box, _, cleanUp := openExample()
	defer cleanUp()

	for _, key := range []string{"march/1", "march/2", "march/3"} {
		addReceipt(box, key, "ada@harbor.dev", "march")
	}

	query := outbox.Query{Group: "march", State: outbox.StatePending, Size: 2}
	for {
		page, err := box.Browse(ctx, query)
		check(err)
		fmt.Println(len(page.Entries), "from", page.Entries[0].Key)
		if page.Next == "" {
			break
		}
		query.After = page.Next
	}
	// Output:
	// 2 from march/1
	// 1 from march/3
}

func ExampleBox_Groups() {
	ctx := context.Background()
	box, _, cleanUp := openExample()
	defer cleanUp()

	addReceipt(box, "receipt/7/1", "ada@harbor.dev", "tenant/7/receipts")
	addReceipt(box, "news/7/1", "ada@harbor.dev", "tenant/7/news")
	addReceipt(box, "news/8/1", "bo@harbor.dev", "tenant/8/news")

	groups, err := box.Groups(ctx, "tenant/7/")
	check(err)
	for _, group := range groups {
		fmt.Println(group.Name, group.Counts.Pending)
	}
	// Output:
	// tenant/7/news 1
	// tenant/7/receipts 1
}
