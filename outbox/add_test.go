package outbox_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

// message is an email under its own name.
func message(key string) outbox.Message { return outbox.Message{Key: key, Params: email(key)} }

// newsletter has the keys news/000, news/001 and so on, in the group "news".
func newsletter(n int, priority outbox.Priority) []outbox.Message {
	all := make([]outbox.Message, n)
	for i := range all {
		all[i] = outbox.Message{Key: fmt.Sprintf("news/%03d", i), Params: email(fmt.Sprint(i)), Priority: priority, Group: "news"}
	}
	return all
}

func (r *rig) add(messages ...outbox.Message) []*outbox.Entry {
	r.t.Helper()
	entries, err := r.Add(r.t.Context(), messages...)
	require.NoError(r.t, err)
	return entries
}

func (r *rig) awaitAccepted(n int) {
	r.t.Helper()
	dbtest.Until(r.t, fmt.Sprint(n, " are accepted"), func() bool { return r.Count(r.t).Accepted >= n })
}

func TestAdd_SendsEveryChannelAloneUnderItsKey(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		all := []outbox.Message{
			message("email"), {Key: "sms", Params: sms()}, {Params: r.call("call")},
			{Key: "whatsapp", Params: &bird.WhatsAppSendParams{To: "+12025550178", Template: "bird_hello"}},
			{Key: "code", Params: bird.VerifyCreateParams{To: bird.VerifyRecipient{Email: "ida@harbor.dev"}}},
			{Key: "invalid", Params: bird.SMSSendParams{}, Group: "g"}, {Key: "nil"},
		}
		tx := r.Begin(t)
		entries, err := tx.Add(all...)
		require.NoError(t, err)
		require.NoError(t, tx.Commit())
		assert.Equal(t, r.Entry(t, "email").WireKey, entries[0].WireKey)
		assert.Contains(t, entries[5].Failure.Message, "to: is required")
		assert.Equal(t, outbox.Counts{Accepted: 5, Rejected: 2}, r.Settle(t))
		require.Len(t, r.posts(), 5)
		for _, post := range r.posts() {
			assert.Len(t, r.Entry(t, post.Key).IDs, 1)
		}
		assert.Equal(t, r.srv.Calls()[0].LegID, r.Entry(t, "call").LegID)
		r.add(all...)
		_, err = r.Add(t.Context(), outbox.Message{Key: "sms", Params: email("other")})
		assert.ErrorIs(t, err, bird.ErrKeyReuse)
	})
}

func TestAdd_StoresNothingForABadKeyOrOption(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		now, params := time.Now(), email("a")
		for want, bad := range map[string]outbox.Message{
			"idempotency key": {Params: params}, "frozen under": {Key: "other", Params: r.call("call")}, "not a priority": {Key: "a", Params: params, Priority: 7},
			"not a group": {Key: "a", Params: params, Group: "a\x00"}, "never be sent": {Key: "a", Params: params, NotBefore: now, ExpiresAt: now},
		} {
			_, err := r.Add(t.Context(), message("sound"), bad)
			assert.ErrorContains(t, err, want)
		}
		assert.Zero(t, r.Count(t))
	})
}

func TestAdd_PacksWhatTheQuotaCannotTakeMostUrgentFirst(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.add(message("spends the quota")) // and is rejected for its address
		r.Settle(t)
		all := newsletter(150, 0)
		all[149].Priority = outbox.PriorityUrgent
		all[148].Params = r.prepared(all[148].Key)
		r.add(all...)
		r.enqueue("enqueued")
		r.Start(t)
		r.awaitAccepted(149)

		posts := r.posts()
		require.Equal(t, 3, len(posts))
		for _, batch := range posts[1:] { // they can arrive in either order
			full := strings.Count(string(batch.Body), `"reference"`) == 100
			assert.Equal(t, full, strings.Contains(string(batch.Body), all[149].Key), "the urgent one is packed first")
		}
		assert.Equal(t, outbox.Counts{Accepted: 149, Rejected: 1, Pending: 2}, r.Count(t), "neither an operation nor Enqueue is packed")
		for _, sent := range r.srv.Emails() {
			assert.Equal(t, []string{sent.ID}, r.Entry(t, sent.Reference).IDs)
		}
	}, birdtest.WithQuota("email_send", 1, 9*time.Minute))
}

func (r *rig) prepared(key string) *bird.Operation {
	op, err := r.client.Email.PrepareSend(email("a"), option.WithIdempotencyKey(key))
	require.NoError(r.t, err)
	return op
}

func TestAdd_SendsBulkInBatchesAndLeavesSingleSendsFree(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		all := newsletter(250, outbox.PriorityBulk)
		all[3].Params = email("not an address")
		r.add(all...)
		r.Start(t)
		r.awaitAccepted(99)
		urgent := message("urgent")
		urgent.Priority = outbox.PriorityUrgent
		r.add(urgent)
		dbtest.Until(t, "it has gone", func() bool { return r.Entry(t, "urgent").State == outbox.StateAccepted })
		for _, post := range r.posts() {
			assert.Equal(t, post.Key == "urgent", post.Path == "/v1/email/messages")
		}
		assert.NotZero(t, r.Count(t).Pending)
	}, birdtest.WithQuota("email_batch", 2, 9*time.Minute))
}

func TestAdd_KeepsSMSBatchesSmallAndExpiriesApart(t *testing.T) {
	dbtest.Both(t, func(t *testing.T, db *dbtest.DB) {
		r, all := newRig(t, db, db.Server()), newsletter(106, outbox.PriorityBulk)
		long := sms()
		long.Text = strings.Repeat("<", 1800)
		soon := time.Now().Add(time.Hour)
		for i := range all {
			switch {
			case i < 100:
				all[i].Params = long
			case i < 102:
				all[i].ExpiresAt = soon
			case i < 104:
				all[i].ExpiresAt = soon.Add(time.Duration(i) * time.Hour)
			}
		}
		r.add(all...)
		var largest atomic.Int64
		client := r.srv.Client(option.WithHTTPClient(&http.Client{Transport: measuring{r.srv.HTTPClient().Transport, &largest}}))
		assert.Equal(t, outbox.Counts{Accepted: 106}, db.Open(client).Settle(t))
		assert.Less(t, largest.Load(), int64(256<<10))
		assert.Equal(t, 100, len(r.srv.SMS()))
		wireKey := func(i int) string { return r.Entry(t, all[i].Key).WireKey }
		assert.Equal(t, []string{wireKey(100), wireKey(102), wireKey(102)}, []string{wireKey(101), wireKey(103), wireKey(105)})
		assert.NotEqual(t, wireKey(100), wireKey(102))
	})
}

// measuring notes the size of the largest answer.
type measuring struct {
	http.RoundTripper
	largest *atomic.Int64
}

func (m measuring) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := m.RoundTripper.RoundTrip(r)
	if err == nil && resp.ContentLength > m.largest.Load() {
		m.largest.Store(resp.ContentLength)
	}
	return resp, err
}

func TestAdd_WaitsForItsStartAndExpires(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		later, stale, doubted := message("later"), message("stale"), message("doubted")
		later.NotBefore, doubted.ExpiresAt = time.Now().Add(time.Hour), time.Now().Add(30*time.Minute)
		stale.NotBefore, stale.ExpiresAt = later.NotBefore, later.NotBefore.Add(time.Minute)
		r.add(doubted)
		r.spoilOnce(birdtest.DropBefore())
		r.add(later, stale, message("now"), outbox.Message{Key: "past", Params: email("past"), ExpiresAt: time.Now().Add(-time.Second)})
		stop := r.Start(t)
		dbtest.Until(t, "two have settled", func() bool { return r.Count(t).Pending == 3 })
		stop()
		assert.Equal(t, []string{"now"}, r.references())

		r.pass(2 * time.Hour)
		assert.Equal(t, outbox.Counts{Accepted: 2, Expired: 2, Unresolved: 1}, r.Settle(t))
		assert.Equal(t, []string{"now", "later"}, r.references())
		assert.Contains(t, r.Entry(t, "doubted").Failure.Message, "expired while in doubt")
	})
}

func TestReplace_TakesOnlyWhatProvablyNeverWent(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		ctx := t.Context()
		r.add(message("unresolved"))
		r.strand()
		_, err := r.Retry(ctx, "unresolved")
		require.NoError(t, err)
		r.add(outbox.Message{Key: "typo", Params: email("not an address"), Group: "g"}, message("sent"))
		r.srv.SetFaults(func(r birdtest.Request) birdtest.Fault {
			return map[bool]birdtest.Fault{true: birdtest.StoredRefusal(422)}[strings.Contains(string(r.Body), "unresolved")]
		})
		require.Equal(t, outbox.Counts{Accepted: 1, Rejected: 1, Unresolved: 1}, r.Settle(t))
		r.add(message("doubted"))
		r.spoilOnce(birdtest.DropAfter())
		r.add(message("waiting"))

		for key, want := range map[string]error{
			"typo": nil, "waiting": nil, "sent": outbox.ErrWrongState, "unresolved": outbox.ErrWrongState, "doubted": outbox.ErrInDoubt, "absent": outbox.ErrNotFound,
		} {
			_, err := r.Replace(ctx, outbox.Message{Key: key, Params: email("corrected")})
			assert.ErrorIs(t, err, want, key)
		}
		assert.False(t, r.Entry(t, "doubted").CancelWanted)
		r.pass(time.Hour)
		assert.Equal(t, outbox.Counts{Accepted: 4, Unresolved: 1}, r.Settle(t))
		assert.Equal(t, "g", r.Entry(t, "typo").Group)
		for _, sent := range r.srv.Emails() {
			replaced := sent.Reference == "typo" || sent.Reference == "waiting"
			assert.Equal(t, replaced, sent.Subject == "For corrected" && sent.Key != sent.Reference)
		}
	})
}

func TestEnqueueAndAdd_ShareTheirKeys(t *testing.T) {
	dbtest.Both(t, func(t *testing.T, db *dbtest.DB) {
		r := newRig(t, db, db.Server())
		r.enqueue("a")
		r.add(message("a"), message("b"), message("b"))
		r.enqueue("b")
		assert.Equal(t, outbox.Counts{Accepted: 2}, r.Settle(t))
		assert.Len(t, r.srv.Emails(), 2)
	})
}

func TestAdd_PacksMessagesWhoseExpiriesAreClose(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		all := newsletter(400, outbox.PriorityBulk)
		for i := range all {
			all[i].ExpiresAt = time.Now().Add(10*time.Minute + time.Duration(i)*time.Millisecond)
		}
		r.add(all...)
		assert.Equal(t, outbox.Counts{Accepted: 400}, r.Settle(t))
		assert.Equal(t, 4, len(r.posts()))
	})
}

func TestAdd_TakesBytesThatDifferOnlyByTheMarkForTheSame(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		own := email("a")
		own.Reference = "order 1"
		copied := own
		copied.Metadata = map[string]any{"idempotency_key": "an older message's"}
		for key, params := range map[string]bird.EmailSendParams{"in the reference": email("a"), "in the metadata": own, "in the spare place": copied} {
			bare, err := r.client.Email.PrepareSend(params, option.WithIdempotencyKey(key), option.WithoutLookup())
			require.NoError(t, err)
			r.add(outbox.Message{Key: key, Params: params}, outbox.Message{Params: bare})
		}
		assert.Equal(t, outbox.Counts{Accepted: 3}, r.Settle(t))
	})
}

func TestAdd_RefusesWhatIsPastItsLimits(t *testing.T) {
	testkit.Long(t)
	virtual(t, func(t *testing.T, r *rig) {
		_, err := r.Add(t.Context(), make([]outbox.Message, 250_001)...)
		assert.ErrorContains(t, err, "at most 250000")
		huge := &bird.Operation{
			Key: "huge", Method: http.MethodPost, Path: "/v1/email/batches", ContentType: "application/json",
			Body: []byte(`{"messages":[` + strings.Repeat("{},", 1_000_000) + `{}]}`),
		}
		_, err = r.Enqueue(t.Context(), huge)
		assert.ErrorContains(t, err, "too large")
		assert.Contains(t, r.add(outbox.Message{Params: huge})[0].Failure.Message, "too large")
		assert.Equal(t, outbox.Counts{Rejected: 1}, r.Count(t))
	})
}

func TestAdd_OfManyChunksIsAllOrNone(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		_, err := r.Add(t.Context(), append(newsletter(600, 0), outbox.Message{Key: "z", Params: email("z"), Priority: 7})...)
		assert.ErrorContains(t, err, "message 600")
		assert.Zero(t, r.Count(t))
	})
}
