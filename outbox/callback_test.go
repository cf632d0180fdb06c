package outbox_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

func TestCallback_HearsOfEveryEndEvenAfterItFails(t *testing.T) {
	dbtest.Both(t, func(t *testing.T, db *dbtest.DB) {
		heard := make(chan *outbox.Entry, 100)
		var failed atomic.Bool
		r := newRig(t, db, db.Server(), outbox.WithLease(3*time.Second), outbox.WithCallback(func(_ context.Context, e *outbox.Entry) error {
			if !failed.Swap(true) {
				return errors.New("the shop is closed")
			}
			heard <- e
			return nil
		}))
		r.enqueue("lost")
		r.spoilOnce(birdtest.DropBefore())
		r.pass(pastTheWindow)
		r.enqueue("good", "not an address")
		r.Start(t)
		dbtest.Until(t, "three were heard", func() bool { return len(heard) == 3 })
		got := map[string]outbox.State{}
		for range 3 {
			entry := <-heard
			got[entry.Key] = entry.State
		}
		assert.Equal(t, map[string]outbox.State{"lost": outbox.StateUnresolved, "good": outbox.StateAccepted, "not an address": outbox.StateRejected}, got)
		assert.Contains(t, r.log.String(), "the shop is closed")

		_, err := db.Open(nil).Resolve(t.Context(), "lost")
		require.NoError(t, err)
		assert.Equal(t, outbox.StateAccepted, (<-heard).State)
		dbtest.Until(t, "none is owed", func() bool { return db.Count("@bird_outbox_tasks WHERE kind = 'callback-state'") == 0 })
	})
}

func TestCallback_ThatIsSlowIsMadeAboutOnceByTwoWorkers(t *testing.T) {
	dbtest.Virtual(t, func(t *testing.T, db *dbtest.DB) {
		var calls atomic.Int32
		opts := []outbox.Option{outbox.WithLease(3 * time.Second), outbox.WithCallback(func(context.Context, *outbox.Entry) error {
			calls.Add(1)
			time.Sleep(100 * time.Millisecond)
			return nil
		})}
		r := newRig(t, db, db.Server(), opts...)
		r.enqueueAll(emails(100))
		r.Start(t)
		newRig(t, db, r.srv, opts...).Start(t)
		r.Settled(t)
		dbtest.Until(t, "none is owed", func() bool { return db.Count("@bird_outbox_tasks WHERE kind = 'callback-state'") == 0 })
		assert.InDelta(t, 110, calls.Load(), 10)
	})
}

func TestCallback_ThatPanicsOrBlocksStopsNoOther(t *testing.T) {
	dbtest.Virtual(t, func(t *testing.T, db *dbtest.DB) {
		heard, never := make(chan string, 100), make(chan struct{})
		defer close(never)
		r := newRig(t, db, db.Server(), outbox.WithLease(3*time.Second), outbox.WithCallback(func(ctx context.Context, e *outbox.Entry) error {
			_, hasDeadline := ctx.Deadline()
			assert.True(t, hasDeadline)
			switch heard <- e.Key; e.Key {
			case "panics":
				panic("out of stock")
			case "blocks", "blocks too":
				<-never
			}
			return nil
		}))
		r.Start(t)
		for _, key := range []string{"panics", "blocks", "sound", "blocks too"} {
			r.enqueue(key)
			dbtest.Until(t, "it heard of "+key, func() bool { return len(heard) > 0 && <-heard == key })
		}
		require.NoError(t, r.Close())
		assert.Regexp(t, "(?s)panic: out of stock.*deadline", r.log.String())
		assert.Equal(t, 3, db.Count("@bird_outbox_tasks WHERE kind = 'callback-state'"))
	})
}

func TestCallback_IsNotLostToAWorkerThatHasNone(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		var calls atomic.Int32
		r.Start(t)
		r.enqueue("before")
		r.Settled(t)
		r.usual(r.client, outbox.WithCallback(func(context.Context, *outbox.Entry) error {
			calls.Add(1)
			return nil
		})).Start(t)
		dbtest.Until(t, "it has heard of the first", func() bool { return calls.Load() == 1 })
		r.enqueue("a", "b", "c")
		dbtest.Until(t, "it has heard of all", func() bool { return calls.Load() == 4 })
	})
}

func TestDeliveryCallback_HearsEachStatusOnceItIsKnownAndWhenItChanges(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		var failed atomic.Bool
		heard := make(chan string, 100)
		hears := func(want ...string) {
			t.Helper()
			dbtest.Until(t, "none is owed", func() bool { return r.db.Count("@bird_outbox_tasks WHERE kind = 'callback-delivery'") == 0 })
			var got []string
			for len(heard) > 0 {
				got = append(got, <-heard)
			}
			assert.ElementsMatch(t, want, got)
		}
		r.enqueue("early")
		r.spoilOnce(birdtest.DropAfter())
		r.record(emailEvent("email.delivered", r.srv.Emails()[0], "er_1", time.Now())) // before its id is known
		r.pass(2 * time.Hour)
		r.srv.SetDigit(ida, "7")
		r.add(append(chainOf(time.Hour, ask("call", ida), text("text")), message("mail"), message("not an address"))...)
		r.usual(r.client, outbox.WithCallback(func(context.Context, *outbox.Entry) error { return nil })).Start(t) // which leaves delivery statuses to others
		r.Settled(t)

		r.usual(r.client, outbox.WithLease(time.Second), outbox.WithDeliveryCallback(func(_ context.Context, d *outbox.Delivery) error {
			if !failed.Swap(true) {
				return errors.New("the shop is closed")
			}
			heard <- d.Key + " " + string(d.Status) + d.Digit
			return nil
		})).Start(t)
		hears("early delivered", "call delivered7", "text canceled", "not an address failed")

		mail := r.srv.Emails()[1]
		r.record(emailEvent("email.deferred", mail, "er_1", time.Now()))
		hears()
		r.record(emailEvent("email.delivered", mail, "er_1", time.Now()))
		hears("mail delivered")
		r.record(emailEvent("email.delivered", mail, "er_1", time.Now()), emailEvent("email.complained", mail, "er_1", time.Now()))
		hears()
		r.record(emailEvent("email.bounced", mail, "er_1", time.Now()))
		hears("mail failed")
	})
}
