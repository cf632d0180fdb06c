package outbox_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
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

// backUp returns a function that puts the ledger back as it is now.
func (r *rig) backUp() (restore func()) {
	tables := []string{"entries", "requests", "tasks", "lanes", "pauses", "tallies"}
	for _, table := range tables {
		r.db.Exec("CREATE TABLE @copy_" + table + " AS SELECT * FROM @bird_outbox_" + table)
	}
	return func() {
		all := "BEGIN; "
		for _, table := range tables {
			all += "DELETE FROM @bird_outbox_" + table + "; INSERT INTO @bird_outbox_" + table + " SELECT * FROM @copy_" + table + "; "
		}
		r.db.Exec(all + "COMMIT")
	}
}

func TestRestored_SendsNothingTwice(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		all := emails(9)
		all[1].Params.To = []string{"not an address"} // so the others go under a key that the backup lacks
		all[3].Params.Reference = "own"
		all[4].Params.Reference, all[4].Params.Metadata = "own", map[string]any{"no room for a mark": strings.Repeat("x", 2000)}
		r.enqueueAll(all[:6])
		r.enqueue("single")
		r.add(outbox.Message{Params: r.call("call")}, outbox.Message{Key: "code", Params: bird.VerifyCreateParams{To: bird.VerifyRecipient{Email: "ida@harbor.dev"}}})
		takenAt, restore := time.Now(), r.backUp()
		r.Settle(t)

		restore()
		r.enqueueAll(all[6:])
		require.Error(t, r.Restored(t.Context(), time.Time{}))
		require.NoError(t, r.Restored(t.Context(), takenAt))
		assert.WithinDuration(t, takenAt, r.Entry(t, "single").InDoubtSince, time.Millisecond)
		require.NoError(t, r.Restored(t.Context(), time.Now()))
		assert.WithinDuration(t, takenAt, r.Entry(t, "single").InDoubtSince, time.Millisecond, "earlier doubt is kept")

		assert.Equal(t, outbox.Counts{Accepted: 4 + 1 + 1 + 3, Rejected: 1, Unresolved: 2}, r.Settle(t))
		assert.Len(t, r.srv.Emails(), 5+1+3)
		assert.Len(t, r.srv.Calls(), 1)
		assert.Len(t, r.srv.Codes(), 1)
		for _, key := range []string{all[4].Key, "call"} {
			assert.Contains(t, r.Entry(t, key).Failure.Message, "these look like it")
		}
	})
}

func TestRestored_GivesTheRestOfABatchThatWentInPartToAPersonWithinMinutes(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		all := emails(3)
		all[1].Params.To = []string{"not an address"}
		r.enqueueAll(all)
		r.spoilOnce(birdtest.StatusBefore(502))
		r.pass(time.Hour)
		takenAt, restore := time.Now(), r.backUp()
		require.Equal(t, outbox.Counts{Accepted: 2, Rejected: 1}, r.Settle(t))

		restore()
		require.NoError(t, r.Restored(t.Context(), takenAt))
		r.pass(6 * time.Minute)
		assert.Equal(t, outbox.Counts{Accepted: 2, Unresolved: 1}, r.Settle(t))
		assert.Len(t, r.srv.Emails(), 2)
	})
}

func TestRestored_TakesProofFromThenToNow(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.enqueue("went")
		takenAt, restore := time.Now(), r.backUp()
		r.pass(24 * time.Hour)
		r.Settle(t)
		r.pass(24 * time.Hour)
		restore()
		r.add(message("unsent"), outbox.Message{Params: r.call("call")})
		require.NoError(t, r.Restored(t.Context(), takenAt))
		assert.Equal(t, outbox.Counts{Accepted: 2, Unresolved: 1}, r.Settle(t))
		assert.Equal(t, []string{"went", "unsent"}, r.references())
		assert.Empty(t, r.srv.Calls())
	})
}

func TestRestored_WithoutLookupResendsNothingThatMayHaveBeenPacked(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.add(newsletter(2, outbox.PriorityBulk)...)
		require.NoError(t, r.Restored(t.Context(), time.Now()))
		assert.Equal(t, outbox.Counts{Unresolved: 2}, r.usual(r.srv.Client(option.WithoutLookup())).Settle(t))
		assert.Contains(t, r.Entry(t, "news/000").Failure.Message, "another wire key")
		assert.Empty(t, r.srv.Requests())
	})
}

func TestRestored_KeepsPausesAndPacking(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		require.NoError(t, r.Pause(t.Context(), "held"))
		r.add(append(newsletter(400, outbox.PriorityBulk),
			outbox.Message{Key: "held", Params: email("held"), Group: "held"}, outbox.Message{Params: r.call("held call"), Group: "held"})...)
		require.NoError(t, r.Restored(t.Context(), time.Now()))
		stop := r.Start(t)
		r.awaitAccepted(400)
		dbtest.Until(t, "the list has cleared the rest", func() bool { return r.db.Count("@bird_outbox_requests WHERE paused = 0") == 0 })
		stop()
		assert.Equal(t, outbox.Counts{Accepted: 400, Pending: 2}, r.Count(t))
		assert.Len(t, r.posts(), 4)

		require.NoError(t, r.Resume(t.Context(), "held"))
		assert.Equal(t, outbox.Counts{Accepted: 402}, r.Settle(t))
	})
}

func TestRestore_IsNoticedByAWorkerThatStarts(t *testing.T) {
	for name, priority := range map[string]outbox.Priority{"singles": 0, "bulk": outbox.PriorityBulk} {
		t.Run(name, func(t *testing.T) {
			each(t, func(t *testing.T, r *rig) {
				r.add(newsletter(150, priority)...)
				restore := r.backUp()
				r.Settle(t)
				r.pass(pastTheWindow)
				restore()

				r.Start(t)
				assert.Equal(t, outbox.Counts{Accepted: 150}, r.usual(r.srv.Client()).Settle(t))
				assert.Len(t, r.srv.Emails(), 150)
				r.awaitLog("restored from a backup")
			})
		})
	}
}

func TestRestore_IsNoticedWhenWhatComesFirstNeverWent(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.add(message("canceled"))
		time.Sleep(time.Second)
		r.add(newsletter(5, 0)...)
		restore := r.backUp()
		r.cancel("canceled", nil)
		r.Settle(t)
		r.pass(pastTheWindow)
		restore()
		assert.Equal(t, outbox.Counts{Accepted: 6}, r.Settle(t), "a restore undoes a cancel")
		assert.Len(t, r.srv.Emails(), 6)
	})
}

func TestRestore_IsNoticedBeforeAnythingIsCalledExpired(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		all := newsletter(5, 0)
		for i := range all {
			all[i].ExpiresAt = time.Now().Add(time.Hour)
		}
		r.add(all...)
		restore := r.backUp()
		r.Settle(t)
		r.pass(2 * time.Hour)
		restore()
		assert.Equal(t, outbox.Counts{Accepted: 5}, r.Settle(t))
		assert.Len(t, r.srv.Emails(), 5)
	})
}

func TestRestore_IsNoticedByAWorkerThatIsRunning(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.add(newsletter(150, outbox.PriorityBulk)...)
		restore := r.backUp()
		r.Start(t)
		r.Settled(t)
		restore()
		assert.Equal(t, outbox.Counts{Accepted: 150}, r.Settled(t))
		assert.Len(t, r.srv.Emails(), 150)
	})
}

func TestRestore_IsNotSuspectedForAnOlderMessageOrASilentList(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		_, err := r.client.Email.Send(t.Context(), email("a"), option.WithIdempotencyKey("a"))
		require.NoError(t, err)
		r.pass(pastTheWindow)
		r.add(message("a"))
		r.Settle(t)
		assert.Len(t, r.srv.Emails(), 2)

		r.add(message("b"))
		silent := r.through(func(request *http.Request) *http.Response {
			if request.URL.Path == "/v1/email/messages" && request.Method == http.MethodGet {
				<-request.Context().Done()
			}
			return nil
		})
		start := time.Now()
		r.usual(silent).Settle(t)
		assert.Equal(t, 3*time.Second, r.srv.Emails()[2].CreatedAt.Sub(start).Round(time.Second))
		assert.Empty(t, r.log.String())
	})
}

func TestRestore_IsNoticedWhateverCameFirstAndHasGoneSince(t *testing.T) {
	rejected := func(n int) (all []outbox.Message) {
		for i := range n {
			all = append(all, outbox.Message{Key: fmt.Sprint("bad/", i), Params: email("not an address"), Priority: outbox.PriorityBulk})
		}
		return all
	}
	for name, c := range map[string]struct {
		first, last []outbox.Message
		since       int
	}{
		"a rejected email":          {first: rejected(1), since: 100},
		"many rejected at each end": {first: rejected(12)[:6], last: rejected(12)[6:], since: 1500},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(t *testing.T, r *rig) {
				for _, some := range [][]outbox.Message{c.first, newsletter(50, outbox.PriorityBulk), c.last} {
					r.add(some...)
					time.Sleep(5 * time.Millisecond)
				}
				restore := r.backUp()
				r.pass(10 * time.Minute)
				r.Settle(t)
				for some := range slices.Chunk(emails(c.since), 300) {
					r.pass(time.Hour)
					r.enqueueAll(some)
					r.Settle(t)
				}
				restore()
				r.usual(r.srv.Client()).Settle(t)
				assert.Len(t, r.srv.Emails(), 50+c.since)
				assert.Contains(t, r.log.String(), "restored from a backup")
			})
		})
	}
}

func TestRestore_IsNoticedWhenTheFirstFallbackWasSkipped(t *testing.T) {
	testkit.Long(t)
	virtual(t, func(t *testing.T, r *rig) {
		r.neverArrives()
		for i, m := range newsletter(50, outbox.PriorityBulk) {
			head := chat(fmt.Sprint("chat/", i))
			if i == 0 {
				head.Params = bird.WhatsAppSendParams{To: bo, Template: "bird_hello"}
			}
			r.add(chainOf(time.Minute, head, m)...)
			time.Sleep(time.Millisecond)
		}
		r.srv.SetFaults(spoilPath("GET /v1/whatsapp", birdtest.StatusBefore(503)))
		stop := r.Start(t)
		r.awaitAccepted(50)
		stop()
		r.srv.SetFaults(nil)
		restore := r.backUp()
		r.Settle(t)
		r.enqueueAll(emails(100))
		r.Settle(t)
		r.pass(pastTheWindow)
		restore()
		r.Settle(t)
		assert.Len(t, r.srv.Emails(), 49+100)
	})
}
