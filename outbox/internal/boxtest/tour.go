// Package boxtest has the test that every database driver has to pass. It imports no driver.
package boxtest

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/webhook"
)

// Patience bounds a test's waits, so that one that is stuck fails with a reason.
const Patience = 110 * time.Second

// Until waits for something that has to happen.
func Until(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for start := time.Now(); !happened(); time.Sleep(10*time.Millisecond + time.Since(start)/25) {
		require.Less(t, time.Since(start), Patience, "gave up waiting until %s", what)
	}
}

func message(key, to string, priority outbox.Priority) outbox.Message {
	return outbox.Message{Key: key, Priority: priority, Group: "tour", Params: bird.EmailSendParams{
		From: "shop@yourdomain.com", To: []string{to}, Subject: "For " + key, Text: "Hello.",
	}}
}

// Tour takes an empty outbox through each kind of statement that the ledger makes.
func Tour(t *testing.T, srv *birdtest.Server, open func(*bird.Client, ...outbox.Option) *outbox.Box) {
	const sound = "delivered@messagebird.dev"
	var (
		ctx     = t.Context()
		log     bytes.Buffer
		calls   atomic.Int32
		pressed atomic.Bool
	)
	box := open(srv.Client(), outbox.WithBackoff(time.Millisecond, time.Millisecond), outbox.WithListLag(0), outbox.WithRetention(time.Hour),
		outbox.WithLogger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelError}))),
		outbox.WithCallback(func(context.Context, *outbox.Entry) error {
			calls.Add(1)
			return nil
		}), outbox.WithDeliveryCallback(func(_ context.Context, d *outbox.Delivery) error {
			pressed.Store(pressed.Load() || d.Digit == "1")
			return nil
		}))
	t.Cleanup(func() { assert.NoError(t, box.Close()) })
	await := func(want outbox.Counts) {
		Until(t, fmt.Sprintf("the counts are %+v", want), func() bool { return must(box.Counts(ctx))(t) == want })
	}

	expiring := message("expires", sound, 0)
	expiring.NotBefore, expiring.ExpiresAt = time.Now().Add(time.Second), time.Now().Add(time.Second+time.Millisecond)
	require.NoError(t, box.Pause(ctx, "tour"))
	all := []outbox.Message{
		message("it's $1 ?", sound, outbox.PriorityUrgent), message("typo", "not an address", 0), message("canceled", sound, 0), expiring,
		message("bulk/1", sound, outbox.PriorityBulk), message("bulk/2", sound, outbox.PriorityBulk), message("bulk/3", sound, outbox.PriorityBulk),
	}
	must(box.Add(ctx, all...))(t)
	must(box.Add(ctx, all...))(t)
	must(box.Cancel(ctx, "canceled"))(t)
	assert.Equal(t, 3, must(box.Stats(ctx))(t).Lanes[0].Paused)

	stopped := make(chan error)
	go func() { stopped <- box.Run(ctx) }()
	await(outbox.Counts{Pending: 5, Canceled: 1, Expired: 1})
	srv.Inject(birdtest.DropAfter(), birdtest.Unavailable(), birdtest.DropBefore())
	require.NoError(t, box.Resume(ctx, "tour"))
	await(outbox.Counts{Accepted: 4, Rejected: 1, Canceled: 1, Expired: 1})
	must(box.Retry(ctx, "typo"))(t)
	await(outbox.Counts{Accepted: 4, Rejected: 1, Canceled: 1, Expired: 1})
	must(box.Replace(ctx, message("typo", sound, 0)))(t)
	await(outbox.Counts{Accepted: 5, Canceled: 1, Expired: 1})
	Until(t, "the callback has heard of all", func() bool { return calls.Load() >= 7 })

	require.Len(t, srv.Emails(), 5)
	for _, sent := range srv.Emails() {
		assert.Equal(t, []string{sent.ID}, must(box.Get(ctx, sent.Reference))(t).IDs)
		for _, kind := range []webhook.EventType{"email.accepted", "email.bounced", "email.delivered"} {
			require.NoError(t, box.Record(ctx, &webhook.Event{Type: kind, Timestamp: time.Now(), Email: &webhook.EmailData{
				EmailID: sent.ID, WorkspaceID: sent.WorkspaceID, Reference: sent.Reference, RecipientID: "er_1", Recipient: sound,
			}}))
		}
	}
	assert.Equal(t, outbox.DeliveryCounts{Failed: 6, Canceled: 1}, must(box.GroupDeliveryCounts(ctx, "tour"))(t))
	assert.Equal(t, 5, count(t, box.List(ctx, outbox.StateAccepted)))
	groups := must(box.Groups(ctx, ""))(t)
	require.Len(t, groups, 1)
	assert.Equal(t, "tour", groups[0].Name)
	tourChain(t, srv, box)
	Until(t, "the delivery callback has heard of the call", pressed.Load)
	assert.Equal(t, 8, count(t, box.Find(ctx, sound)))
	for _, q := range []outbox.Query{{ID: srv.Emails()[0].ID}, {State: outbox.StateExpired}, {Group: "tour", Delivery: outbox.DeliveryFailed}} {
		assert.NotEmpty(t, must(box.Browse(ctx, q))(t).Entries)
	}
	for _, s := range []outbox.Selection{{Group: "tour"}, {Since: time.Now().Add(-time.Hour)}} {
		assert.Zero(t, must(box.AbandonAll(ctx, s))(t))
	}
	require.NoError(t, box.PauseAll(ctx))
	require.NoError(t, box.Pause(ctx, "tour/"))
	must(box.Add(ctx, outbox.Message{Key: "held", Group: "tour/held", Params: message("", "held@messagebird.dev", 0).Params}))(t)
	assert.True(t, must(box.Health(ctx))(t).Stats.Paused)
	require.NoError(t, box.ResumeAll(ctx))
	assert.Len(t, must(box.Browse(ctx, outbox.Query{Group: "tour/", State: outbox.StatePending}))(t).Entries, 1)
	assert.Equal(t, 1, must(box.CancelAdded(ctx, outbox.Added{Since: time.Now().Add(-time.Hour), Group: "tour/"}))(t).Canceled)
	require.NoError(t, box.Drain(ctx))
	require.NoError(t, box.Record(ctx, &webhook.Event{Type: "email.bounced", Email: &webhook.EmailData{EmailID: "em_other", Reference: "other", Recipient: sound}}))
	assert.Equal(t, 5, must(box.EraseAddress(ctx, sound))(t).Accepted)
	must(box.EraseGroup(ctx, "tour"))(t)
	assert.Empty(t, must(box.Delivery(ctx, "typo"))(t).Recipients[0].Address)
	assert.True(t, must(box.Add(ctx, message("typo", sound, 0)))(t)[0].Erased)
	require.NoError(t, box.Restored(ctx, time.Now()))
	require.NoError(t, box.Rebind(ctx))

	require.NoError(t, box.Close())
	require.NoError(t, <-stopped)
	assert.Empty(t, log.String())
}

// tourChain has a call reach its person, so that its fallback is skipped.
func tourChain(t *testing.T, srv *birdtest.Server, box *outbox.Box) {
	const to = "+12025550178"
	srv.SetDigit(to, "1")
	fallback := message("fallback", "delivered@messagebird.dev", 0)
	fallback.Fallback = outbox.Fallback{For: "call", After: time.Hour}
	must(box.Add(t.Context(), outbox.Message{Key: "call", Params: bird.VoiceCallsCreateParams{From: "+12025550143", To: to, Sequence: bird.Ask("Well?", "en", "1")}}, fallback))(t)
	Until(t, "the chain is done", func() bool { return must(box.Chain(t.Context(), "fallback"))(t).Done })
	assert.Equal(t, 1, must(box.CancelGroup(t.Context(), "tour"))(t).Skipped)
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func count(t *testing.T, entries iter.Seq2[*outbox.Entry, error]) (n int) {
	for _, err := range entries {
		require.NoError(t, err)
		n++
	}
	return n
}
