package outbox_test

import (
	"context"
	"math"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

func TestEnqueueEmail_GoesOutOnceUnderItsKey(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		entry, err := r.EnqueueEmail(t.Context(), "receipt/ord_1", email("jo"))
		require.NoError(t, err)
		assert.Equal(t, outbox.StatePending, entry.State)
		assert.Zero(t, entry.InDoubtSince)
		assert.WithinDuration(t, time.Now(), entry.CreatedAt, time.Minute)
		assert.Empty(t, r.srv.Requests())

		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Settle(t))
		require.Len(t, r.srv.Requests(), 1)
		sent := r.srv.Emails()[0]
		assert.Equal(t, "receipt/ord_1", sent.Key)
		assert.Equal(t, "receipt/ord_1", sent.Reference)
		entry = r.Entry(t, "receipt/ord_1")
		assert.Equal(t, []string{sent.ID}, entry.IDs)
		assert.Equal(t, 1, entry.Attempts)
		assert.Zero(t, r.db.Count("@bird_outbox_entries WHERE body IS NOT NULL"))
		assert.Empty(t, r.log.String())
	})
}

func TestEnqueue_KnownKeySendsNothingNewEvenAfterThreeHours(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.enqueue("a", "a")
		r.Settle(t)
		r.pass(48 * time.Hour)

		same, err := r.EnqueueEmail(t.Context(), "a", email("a"))
		require.NoError(t, err)
		assert.Equal(t, outbox.StateAccepted, same.State)
		other, err := r.EnqueueEmail(t.Context(), "a", email("other"))
		require.ErrorIs(t, err, bird.ErrKeyReuse)
		assert.Equal(t, same, other)
		many, err := r.EnqueueEmails(t.Context(), []outbox.Email{{Key: "a", Params: email("other")}, {Key: "b", Params: email("b")}})
		require.ErrorIs(t, err, bird.ErrKeyReuse)
		assert.Equal(t, same, many[0])

		assert.Equal(t, outbox.Counts{Accepted: 2}, r.Settle(t))
		assert.Equal(t, []string{"a", "b"}, r.references())
	})
}

func TestEnqueue_SendsAnyMutationWithItsOwnBytes(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.srv.Handle("/v1/things/", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }))
		raw, err := r.client.Prepare(http.MethodPut, "/v1/things/1?a=b", bird.RawBody{ContentType: "application/octet-stream", Data: []byte("\x00\xff ")})
		require.NoError(t, err)
		empty, err := r.client.Prepare(http.MethodDelete, "/v1/things/2", nil)
		require.NoError(t, err)
		batch, err := r.client.Email.PrepareSendBatch(bird.EmailSendBatchParams{Messages: []bird.EmailSendParams{email("a"), email("b")}})
		require.NoError(t, err)
		ops := map[string]*bird.Operation{}
		for _, op := range []*bird.Operation{r.call("call/1"), raw, empty, batch} {
			ops[op.Key] = op
			_, err := r.Enqueue(t.Context(), op)
			require.NoError(t, err)
		}

		assert.Equal(t, outbox.Counts{Accepted: 4}, r.Settle(t))
		require.Len(t, r.srv.Requests(), 4)
		for _, got := range r.srv.Requests() {
			op := ops[got.Key]
			assert.Equal(t, []string{op.Method, op.Path, op.ContentType, string(op.Body)},
				[]string{got.Method, got.Path, got.Header.Get("Content-Type"), string(got.Body)})
		}
		assert.Equal(t, []string{r.srv.Calls()[0].ID}, r.Entry(t, "call/1").IDs)
		assert.Equal(t, []string{r.srv.Emails()[0].ID, r.srv.Emails()[1].ID}, r.Entry(t, batch.Key).IDs)
	})
}

func TestEnqueue_RefusesWhatCannotBeSentSafely(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		ctx := t.Context()
		for _, key := range []string{"", " padded", "a\x00b", "\xff", strings.Repeat("k", 256), bird.Key("receipt", "")} {
			_, err := r.EnqueueEmail(ctx, key, email("a"))
			assert.ErrorIs(t, err, bird.ErrInvalidKey, "%q", key)
			_, err = r.EnqueueEmails(ctx, append(emails(2), outbox.Email{Key: key, Params: email("a")}))
			assert.ErrorIs(t, err, bird.ErrInvalidKey, "%q", key)
			_, err = r.Get(ctx, key)
			assert.ErrorIs(t, err, outbox.ErrNotFound, "%q", key)
			_, err = r.Retry(ctx, key)
			assert.ErrorIs(t, err, outbox.ErrNotFound, "%q", key)
		}
		keyless, err := r.client.Email.PrepareSend(email("a"), option.WithoutIdempotencyKey())
		require.NoError(t, err)
		for _, op := range []*bird.Operation{
			nil, keyless, {Key: "read", Method: http.MethodGet, Path: "/v1/email/messages"},
			{Key: "elsewhere", Method: http.MethodPost, Path: "http://127.0.0.1:1/v1/email/messages"},
		} {
			_, err := r.Enqueue(ctx, op)
			assert.Error(t, err)
		}
		unencodable := email("a")
		unencodable.Metadata = map[string]any{"n": math.NaN()}
		_, err = r.EnqueueEmail(ctx, "nan", unencodable)
		assert.ErrorContains(t, err, "metadata")
		assert.Zero(t, r.Count(t))
	})
}

func TestEnqueue_KeysStayText(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		keys := []string{"'); DROP TABLE bird_outbox_entries; --", "{entries} $1 ?", "Zoë/订单", "007", "7", "a", "A", `%_\"`}
		for _, key := range keys {
			_, err := r.EnqueueEmail(t.Context(), key, email("a"))
			require.NoError(t, err)
		}
		assert.Equal(t, outbox.Counts{Accepted: len(keys)}, r.Settle(t))
		for _, sent := range r.srv.Emails() {
			assert.Equal(t, []string{sent.ID}, r.Entry(t, sent.Key).IDs)
		}
	})
}

func TestEnqueueTx_CommitsAndRollsBackWithTheCallersData(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.DB) {
		r := newRig(t, db, db.Server())
		r.db.Exec("CREATE TABLE @orders (id TEXT)")
		r.Start(t)
		for _, name := range []string{"undone", "kept"} {
			tx := r.Begin(t)
			_, err := tx.EnqueueEmail(name, email(name))
			require.NoError(t, err)
			_, err = tx.EnqueueEmail(name, email("other bytes"))
			require.ErrorIs(t, err, bird.ErrKeyReuse)
			_, err = tx.EnqueueEmails([]outbox.Email{{Key: name + "/batched", Params: email(name)}})
			require.NoError(t, err)
			_, err = tx.Enqueue(r.call(name + "/call"))
			require.NoError(t, err)
			require.NoError(t, tx.Exec(r.db.Qualify("INSERT INTO @orders VALUES ('"+name+"')")))
			assert.Empty(t, r.srv.Requests())
			if name == "kept" {
				require.NoError(t, tx.Commit())
			} else {
				require.NoError(t, tx.Rollback())
			}
		}
		assert.Equal(t, outbox.Counts{Accepted: 3}, r.Settled(t))
		assert.ElementsMatch(t, []string{"kept", "kept/batched"}, r.references())
		assert.Len(t, r.srv.Calls(), 1)
		assert.Equal(t, 1, r.db.Count("@orders"))
	})
}

func TestEnqueueTx_AFailureHalfWayLeavesTheTransactionAsItWas(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.db.Exec("CREATE TABLE @orders (id TEXT)")
		r.db.Exec("ALTER TABLE @bird_outbox_requests RENAME TO gone")
		tx := r.Begin(t)
		require.NoError(t, tx.Exec(r.db.Qualify("INSERT INTO @orders VALUES ('1')")))
		_, err := tx.EnqueueEmail("a", email("a"))
		require.ErrorContains(t, err, "bird_outbox_requests")
		require.NoError(t, tx.Commit())
		assert.Equal(t, 1, r.db.Count("@orders"))
		assert.Zero(t, r.Count(t))
	})
}

func TestEnqueue_RacingProcessesSendEachKeyOnce(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		all := emails(120)
		var racers sync.WaitGroup
		for i := range 4 {
			box := newRig(t, r.db, r.srv)
			box.Start(t)
			racers.Go(func() {
				for _, one := range all[100:] {
					_, err := box.EnqueueEmail(t.Context(), one.Key, one.Params)
					assert.NoError(t, err)
				}
			})
			racers.Go(func() {
				_, err := box.EnqueueEmails(t.Context(), all[i*10:])
				assert.NoError(t, err)
			})
		}
		racers.Wait()
		assert.Equal(t, outbox.Counts{Accepted: 120}, r.Settled(t))
		assert.Len(t, r.srv.Emails(), 120)
	})
}

// endsAfter is a context that has ended once it has been asked so many times.
type endsAfter struct {
	context.Context
	end   context.CancelFunc
	asked *atomic.Int32
}

func (c endsAfter) Done() <-chan struct{} { _ = c.Err(); return c.Context.Done() }

func (c endsAfter) Err() error {
	if c.asked.Add(-1) == 0 {
		c.end()
	}
	return c.Context.Err()
}

func TestAddTx_WhoseContextEndsLeavesTheTransactionIntact(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.DB) {
		r := newRig(t, db, db.Server())
		db.Exec("CREATE TABLE @orders (id TEXT)")
		for patience, err := int32(1), context.Canceled; err != nil; patience++ {
			ctx, end := context.WithCancel(t.Context())
			asked := new(atomic.Int32)
			asked.Store(patience)
			tx := r.Begin(t)
			require.NoError(t, tx.Exec(db.Qualify("INSERT INTO @orders VALUES ('before')")))
			if _, err = tx.AddWithin(endsAfter{ctx, end, asked}, newsletter(50, 0)...); err != nil {
				require.ErrorIs(t, err, context.Canceled)
			}
			end()
			require.NoError(t, tx.Exec(db.Qualify("INSERT INTO @orders VALUES ('after')")))
			require.NoError(t, tx.Commit())
			require.Equal(t, 2*int(patience), db.Count("@orders"))
			require.Equal(t, map[bool]int{true: 50}[err == nil], r.Count(t).Pending)
		}
	})
}
