package outbox_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
	"github.com/oncebird/bird/outbox/internal/slice"
)

func (r *rig) problems(limits ...outbox.HealthOption) []outbox.ProblemKind {
	r.t.Helper()
	health, err := r.Health(r.t.Context(), limits...)
	require.NoError(r.t, err)
	assert.Equal(r.t, len(health.Problems) > 0, health.Err() != nil)
	return slice.Map(health.Problems, func(p outbox.Problem) outbox.ProblemKind { return p.Kind })
}

// named returns a message for each group, with that as its key too.
func named(groups ...string) []outbox.Message {
	return slice.Map(groups, func(group string) outbox.Message {
		m := message("any")
		m.Key, m.Group = group, group
		return m
	})
}

func TestPauseAll_HoldsAllThatIsUntriedAndLeavesOtherPauses(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.DB) {
		r, ctx := newRig(t, db, db.Server()), t.Context()
		r.add(message("doubted"))
		r.spoilOnce(birdtest.DropBefore())
		r.pass(2 * time.Hour)
		r.add(append(named("own pause", "a/b"), message("before"))...)
		require.NoError(t, r.Pause(ctx, "own pause"))
		require.NoError(t, db.Open(nil).PauseAll(ctx))
		require.NoError(t, r.PauseAll(ctx))
		require.NoError(t, r.Resume(ctx, "a/"))
		r.add(append(newsletter(2, outbox.PriorityBulk), message("after"))...)
		assert.Equal(t, 4, r.emailLane().Paused)
		r.drain()
		assert.Equal(t, []string{"doubted"}, r.references())
		assert.Equal(t, []outbox.ProblemKind{outbox.ProblemPaused}, r.problems())

		r.Start(t)
		require.NoError(t, db.Open(nil).ResumeAll(ctx))
		r.awaitAccepted(6)
		assert.Equal(t, outbox.Counts{Accepted: 6, Pending: 1}, r.Count(t))
		assert.NotContains(t, r.references(), "own pause")
		assert.Empty(t, r.problems())
	})
}

func TestPauseAll_ThatWasCutShortIsFinishedByAWorker(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.add(append(named("a/b/c"), message("alone"))...)
		r.db.Exec(`INSERT INTO @bird_outbox_pauses (name) VALUES ('')`)
		r.Start(t)
		time.Sleep(time.Minute)
		assert.Empty(t, r.posts())
		r.db.Exec(`DELETE FROM @bird_outbox_pauses`)
		assert.Equal(t, outbox.Counts{Accepted: 2}, r.Settled(t))
	})
}

func TestGroup_ThatEndsInASlashStandsForAllUnderIt(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.DB) {
		r, ctx := newRig(t, db, db.Server()), t.Context()
		under := []string{"t_%/7/", "t_%/7//x", "t_%/7/a", `t_%/7/é/\/深`, "t_%/7/😀"}
		others := []string{"t_%/7", "t_%/70/a", "T_%/7/a", "tx%/7/a", "x/t_%/7/a"}
		r.add(named(under[:3]...)...)
		require.NoError(t, r.Pause(ctx, "t_%/7/a"))
		require.NoError(t, r.Pause(ctx, "t_%/7/"))
		require.NoError(t, r.Resume(ctx, "t_%/7/😀"))
		r.add(named(slices.Concat(under[3:], others)...)...)
		r.drain()
		assert.ElementsMatch(t, others, r.references())
		for _, g := range r.groups("t_%/7/") {
			assert.Equal(t, outbox.Counts{Pending: 1}, g.Counts)
			assert.Equal(t, "t_%/7/", g.PausedBy)
		}

		var listed []string
		for q, more := (outbox.Query{Group: "t_%/7/", State: outbox.StatePending, Size: 2}), true; more; more = q.After != "" {
			page, err := r.Browse(ctx, q)
			require.NoError(t, err)
			listed, q.After = append(listed, slice.Map(page.Entries, func(e *outbox.Entry) string { return e.Key })...), page.Next
		}
		assert.Equal(t, under, listed)

		n, err := r.CancelGroup(ctx, "t_%/7/é/")
		require.NoError(t, err)
		assert.Equal(t, outbox.Counts{Canceled: 1}, n)
		require.NoError(t, r.Resume(ctx, "t_%/7/"))
		r.drain()
		n, err = r.EraseGroup(ctx, "t_%/7/")
		require.NoError(t, err)
		assert.Equal(t, outbox.Counts{Accepted: 4, Canceled: 1}, n)
		for _, key := range slices.Concat(under, others) {
			assert.Equal(t, slices.Contains(under, key), r.Entry(t, key).Erased, key)
		}
	})
}

func TestAdded_CountsAndCancelsARunaway(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.DB) {
		r, ctx := newRig(t, db, db.Server()), t.Context()
		add := func(messages ...outbox.Message) time.Time {
			time.Sleep(5 * time.Millisecond)
			return r.add(messages...)[0].CreatedAt
		}
		later := text("earlier")
		later.NotBefore = time.Now().Add(24 * time.Hour)
		add(later)
		since := add(text("sent"))
		r.drain()
		op, err := r.client.SMS.PrepareSend(sms(), option.WithIdempotencyKey("doubted"), option.WithInDoubtSince(time.Now().Add(-time.Minute)))
		require.NoError(t, err)
		add(outbox.Message{Params: op})
		until := add(text("loop"), message("mail"), inGroup("t/1", text("grouped"))[0])
		add(text("afterwards"))

		texts := outbox.Added{Since: since, Until: until, Channel: guard.SMS}
		for added, want := range map[outbox.Added]outbox.Counts{
			texts: {Accepted: 1, Pending: 3}, {Since: since}: {Accepted: 1, Pending: 5}, {Since: since, Group: "t/"}: {Pending: 1}, {Since: since, Channel: guard.Voice}: {},
		} {
			n, err := r.CountAdded(ctx, added)
			require.NoError(t, err)
			assert.Equal(t, want, n, added)
		}
		for _, bad := range []outbox.Added{{}, {Group: "t/1"}, {Since: until, Until: since}, {Since: since, Channel: "fax"}, {Since: until.Add(time.Hour)}, {Since: since, Group: " "}} {
			_, err := r.CancelAdded(ctx, bad)
			assert.ErrorIs(t, err, outbox.ErrInvalidQuery, bad)
		}

		n, err := r.CancelAdded(ctx, texts)
		require.NoError(t, err)
		assert.Equal(t, outbox.Counts{Accepted: 1, Canceled: 2, Pending: 1}, n)
		r.drain()
		assert.Equal(t, outbox.Counts{Accepted: 3, Canceled: 2, Unresolved: 1, Pending: 1}, r.Count(t))
		assert.Len(t, r.srv.SMS(), 2)
	})
}

func TestTx_CancelsAndReplacesWithTheApplicationsOwnChange(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.DB) {
		r := newRig(t, db, db.Server())
		r.add(message("sent"))
		r.drain()
		r.add(append(chainOf(time.Hour, message("order"), text("fallback")), message("typo"))...)
		change := func() dbtest.Tx {
			tx := r.Begin(t)
			entry, err := tx.Cancel("order")
			require.NoError(t, err)
			assert.Equal(t, outbox.StateCanceled, entry.State)
			_, err = tx.Cancel("absent")
			assert.ErrorIs(t, err, outbox.ErrNotFound)
			_, err = tx.Cancel("sent")
			assert.ErrorIs(t, err, outbox.ErrWrongState)
			_, err = tx.Replace(message("sent"))
			assert.ErrorIs(t, err, outbox.ErrWrongState)
			_, err = tx.Replace(mailTo("typo", "bo@harbor.dev"))
			require.NoError(t, err)
			return tx
		}
		require.NoError(t, change().Rollback())
		assert.Equal(t, outbox.Counts{Accepted: 1, Pending: 3}, r.Count(t))
		assert.NotContains(t, r.Entry(t, "typo").Recipients, "bo@harbor.dev")

		tx := change()
		r.Start(t)
		time.Sleep(200 * time.Millisecond)
		assert.Len(t, r.posts(), 1, "nothing goes while it is open")
		require.NoError(t, tx.Commit())
		assert.Equal(t, outbox.Counts{Accepted: 2, Canceled: 1, Skipped: 1}, r.Settled(t))
		assert.Equal(t, []string{"sent", "typo"}, r.references())
		assert.Contains(t, string(r.posts()[1].Body), "bo@harbor.dev")
	})
}

func TestHealth_NamesEachThingThatNeedsAPerson(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.add(r.unresolved("g", 1)...)
		r.add(mailTo("bad", "nobody"))
		r.drain()
		assert.Equal(t, []outbox.ProblemKind{outbox.ProblemUnresolved, outbox.ProblemRejected}, r.problems())
		assert.Equal(t, []outbox.ProblemKind{outbox.ProblemUnresolved}, r.problems(outbox.MaxRejected(1)))
		r.add(message("waits"))
		time.Sleep(2 * time.Hour)
		assert.Equal(t, []outbox.ProblemKind{outbox.ProblemNoWorker, outbox.ProblemUnresolved, outbox.ProblemOverdue}, r.problems())
		assert.NotContains(t, r.problems(outbox.MaxAge(3*time.Hour)), outbox.ProblemOverdue)
	})
}
