package outbox_test

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

func inGroup(group string, messages ...outbox.Message) []outbox.Message {
	for i := range messages {
		messages[i].Group = group
	}
	return messages
}

func TestAbandon_SendsNothingAndStillTakesProof(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.enqueue("a", "b")
		_, err := r.Abandon(t.Context(), "a")
		require.ErrorIs(t, err, outbox.ErrWrongState)
		r.strand()
		since := r.Entry(t, "a").InDoubtSince
		for _, key := range []string{"a", "a", "b"} {
			entry, err := r.Abandon(t.Context(), key)
			require.NoError(t, err)
			assert.Equal(t, outbox.StateAbandoned, entry.State)
		}
		assert.Equal(t, since, r.Entry(t, "a").InDoubtSince)
		assert.Equal(t, outbox.Counts{Abandoned: 2}, r.Settle(t))
		assert.Equal(t, outbox.DeliveryUnknown, r.delivery("a").Status)
		assert.Zero(t, r.db.Count("@bird_outbox_entries WHERE body IS NOT NULL OR subject <> ''"))

		_, retryErr := r.Retry(t.Context(), "a")
		_, cancelErr := r.Cancel(t.Context(), "a")
		_, replaceErr := r.Replace(t.Context(), message("a"))
		for _, err := range []error{retryErr, cancelErr, replaceErr} {
			assert.ErrorIs(t, err, outbox.ErrWrongState)
		}
		r.enqueue("a")
		r.record(emailEvent("email.accepted", birdtest.Email{ID: "em_1", WorkspaceID: r.workspace(), Reference: "a"}, "er_1", since))
		assert.Equal(t, outbox.EvidenceEvent, r.Entry(t, "a").AcceptedBy)
		_, err = r.Resolve(t.Context(), "b")
		require.NoError(t, err)
		assert.Equal(t, outbox.Counts{Accepted: 2}, r.Settle(t))
		assert.Empty(t, r.srv.Emails())
	})
}

func TestAbandon_LetsAnErasureFinish(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.enqueue("secret-key")
		r.strand()
		_, err := r.Erase(t.Context(), "secret-key")
		require.NoError(t, err)
		_, err = r.Abandon(t.Context(), "secret-key")
		require.NoError(t, err)
		time.Sleep(31 * 24 * time.Hour)
		r.Start(t)
		dbtest.Until(t, "it is deleted", func() bool { return r.db.Count("@bird_outbox_entries") == 0 })
		assert.Equal(t, outbox.StateAbandoned, r.add(message("secret-key"))[0].State)
		assert.Empty(t, r.srv.Emails())
	})
}

// unresolved returns messages that end so at their first look, without having gone.
func (r *rig) unresolved(group string, n int) (all []outbox.Message) {
	for i := range n {
		key := fmt.Sprint(group, "/", i)
		op, err := r.client.Email.PrepareSend(email(key), option.WithIdempotencyKey(key), option.WithInDoubtSince(r.db.Now().Add(-4*time.Hour)))
		require.NoError(r.t, err)
		all = append(all, outbox.Message{Params: op, Group: group})
	}
	return all
}

func TestSettlingMany_GoesByGroupAndTime(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		ctx := t.Context()
		r.add(slices.Concat(r.unresolved("old", 2), r.unresolved("a", 120))...)
		r.drain()
		time.Sleep(5 * time.Millisecond)
		between := r.db.Now()
		time.Sleep(5 * time.Millisecond)
		r.add(slices.Concat(r.unresolved("b", 3), r.unresolved("c", 4), inGroup("a", mailTo("bad", "nobody"), message("fine")))...)
		r.drain()
		_, err := r.Erase(ctx, "a/7")
		require.NoError(t, err)

		for _, s := range []outbox.Selection{{}, {Until: between}, {Group: " a"}, {Since: between.Add(time.Hour)}} {
			_, err := r.RetryAll(ctx, s)
			assert.ErrorIs(t, err, outbox.ErrInvalidQuery)
		}
		done := func(n int, err error) int {
			require.NoError(t, err)
			return n
		}
		assert.Equal(t, 7, done(r.CountAll(ctx, outbox.Selection{Since: between})))
		assert.Equal(t, 0, done(r.ResolveAll(ctx, outbox.Selection{Group: "b", Until: between})))
		assert.Equal(t, 3, done(r.ResolveAll(ctx, outbox.Selection{Group: "b"})))
		assert.Equal(t, 4, done(r.AbandonAll(ctx, outbox.Selection{Since: between})))
		n, err := r.RetryAll(ctx, outbox.Selection{Group: "a"})
		assert.Equal(t, 119, n)
		require.ErrorIs(t, err, outbox.ErrWrongState)
		assert.ErrorContains(t, err, `1 were passed over, as they are erased, invalid or damaged, such as "a/7"`)
		assert.Equal(t, 1, done(r.RetryAll(ctx, outbox.Selection{Group: "a", Rejected: true})))

		assert.Equal(t, outbox.Counts{Accepted: 3 + 119 + 1, Abandoned: 4, Unresolved: 2 + 1, Rejected: 1}, r.Settle(t))
		assert.Len(t, r.srv.Emails(), 120)
	})
}

func TestRetryAll_TakesEachEntryOnceBesideAnotherCaller(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.add(r.unresolved("a", 150)...)
		r.drain()
		r.Start(t)
		var (
			callers sync.WaitGroup
			retried atomic.Int32
		)
		for range 3 {
			callers.Go(func() {
				n, err := r.RetryAll(t.Context(), outbox.Selection{Group: "a"})
				assert.NoError(t, err)
				retried.Add(int32(n))
			})
		}
		callers.Wait()
		assert.EqualValues(t, 150, retried.Load())
		r.Settled(t)
		assert.Len(t, r.srv.Emails(), 150)
	})
}

func TestEntry_TellsOfItsAttemptsThroughBatches(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.add(newsletter(3, outbox.PriorityBulk)...)
		r.srv.Inject(birdtest.Unavailable(), birdtest.RateLimited(0), birdtest.StatusAfter(500))
		r.drain()
		e := r.Entry(t, "news/001")
		var told []string
		for _, a := range e.FailedAttempts {
			told = append(told, fmt.Sprint(a.Outcome, ": ", a.Cause))
			assert.WithinRange(t, a.At, e.CreatedAt, e.ChangedAt)
		}
		assert.Equal(t, []string{
			"not_executed: 503 Service Unavailable E01033", "not_executed: 429 Too Many Requests E01003", "unknown: 500 Internal Server Error E00000",
		}, told)
		assert.Equal(t, outbox.EvidenceList, e.AcceptedBy)
		assert.Len(t, r.srv.Emails(), 3)
	})
}

func TestEntry_NamesTheLookAlikesOfACall(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.add(outbox.Message{Params: r.call("call")})
		r.srv.Inject(birdtest.StatusAfter(500))
		r.drain()
		assert.Equal(t, []string{r.srv.Calls()[0].ID}, r.Entry(t, "call").Failure.LookAlikes)
	})
}
