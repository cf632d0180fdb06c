package outbox_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// holdFirst keeps the first request at the server, until release says what becomes of it.
func (r *rig) holdFirst() (arrived <-chan struct{}, release chan<- birdtest.Fault) {
	here, fate := make(chan struct{}), make(chan birdtest.Fault, 1)
	r.srv.SetFaults(func(request birdtest.Request) (fault birdtest.Fault) {
		if request.Number == 1 {
			close(here)
			select {
			case fault = <-fate:
			case <-r.t.Context().Done():
			}
		}
		return fault
	})
	return here, fate
}

func TestRun_FinishesTheSendsInFlightWhenStopped(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		arrived, release := r.holdFirst()
		r.enqueue("a")
		stop := r.Start(t)
		<-arrived
		time.AfterFunc(300*time.Millisecond, func() { release <- birdtest.Fault{} })
		stop()
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Count(t))
		assert.Empty(t, r.log.String())
	})
}

func TestRun_LeavesInDoubtASendThatOutlastsTheGrace(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.srv.Inject(birdtest.StallAfter())
		r.enqueue("a")
		stop := r.db.Open(r.client, outbox.WithShutdownGrace(time.Second)).Start(t)
		dbtest.Until(t, "it took effect", func() bool { return len(r.srv.Emails()) == 1 })
		stop()
		assert.NotZero(t, r.Entry(t, "a").InDoubtSince)
		assert.Zero(t, r.db.Count("@bird_outbox_requests WHERE lease <> ''"))
		assert.Equal(t, outbox.Counts{Accepted: 1}, r.Settle(t))
		assert.Len(t, r.posts(), 1)
	})
}

func TestRun_LogsWhatDoesNotGoInBoundedVolumeAndWithoutAddresses(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.add(message("lost"))
		r.strand()
		r.add(outbox.Message{Key: "late", Params: email("a"), ExpiresAt: time.Now().Add(-time.Second)}, message("sound"))
		for i := range 30 {
			bad := email("a")
			bad.To = []string{"ida@example.com"}
			r.add(outbox.Message{Key: fmt.Sprintf("welcome/%d/ida@example.com", i), Params: bad})
		}
		assert.Equal(t, outbox.Counts{Accepted: 1, Rejected: 30, Expired: 1, Unresolved: 1}, r.Settle(t))
		log := r.log.String()
		assert.Regexp(t, `(?s)is unresolved" key=lost.*is expired" key=late.*is rejected" key=welcome/.* status=422.*rejected=1\d`, log)
		assert.LessOrEqual(t, strings.Count(log, "\n"), 22)
		assert.NotContains(t, log, "ida@")

		for _, want := range []int{30, 0} {
			stats, err := r.Stats(t.Context())
			require.NoError(t, err)
			assert.Equal(t, want, stats.RecentlyRejected)
			r.pass(time.Hour)
		}
	})
}

func TestRun_EndsWithClose(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.enqueue("a")
		result := make(chan error)
		go func() { result <- r.Run(t.Context()) }()
		r.Settled(t)
		require.NoError(t, r.Close())
		require.NoError(t, <-result)
		assert.ErrorContains(t, r.Run(t.Context()), "closed")
		assert.ErrorContains(t, r.db.Open(nil).Run(t.Context()), "without a client")
	})
}

func TestRun_RefusesAClientThatMayNotResend(t *testing.T) {
	box := dbtest.SQLite(t).Open(birdtest.New(t).Client(option.WithoutResend()))
	assert.ErrorContains(t, box.Run(t.Context()), "WithoutResend")
}

func TestRun_StopsAtASchemaThatHasBecomeNewer(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		result := make(chan error)
		r.enqueue("before")
		go func() { result <- r.Run(t.Context()) }()
		r.Settled(t)
		later := message("after")
		later.NotBefore = time.Now().Add(time.Second)
		r.add(later)
		r.db.Exec("UPDATE @bird_outbox_version SET version = 99")
		r.db.Exec("ALTER TABLE @bird_outbox_version RENAME COLUMN salt TO pepper")
		_, err := r.Add(t.Context(), message("refused"))
		require.ErrorIs(t, err, outbox.ErrSchemaTooNew)
		require.ErrorIs(t, <-result, outbox.ErrSchemaTooNew)
		assert.Equal(t, []string{"before"}, r.references())
	})
}

func TestRun_ReportsTrueNumbersAndWords(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.srv.Inject(birdtest.Unavailable(), birdtest.StatusBefore(401))
		var attempts []string
		hook := option.WithAttemptHook(func(_ context.Context, a bird.Attempt) {
			attempts = append(attempts, fmt.Sprint(a.Number, a.Retry, a.Wait > 0))
		})
		r.enqueue("a")
		r.db.Open(r.srv.Client(hook), outbox.WithBackoff(time.Millisecond, time.Millisecond)).Settle(t)
		assert.Equal(t, []string{"1 true true", "2 true true", "3 false false"}, attempts)

		r.enqueue("b")
		r.spoilOnce(birdtest.StatusBefore(401))
		assert.Contains(t, r.Entry(t, "b").Failure.Message, "outcome not_executed after 1 attempt")
		_, err := r.EnqueueEmail(t.Context(), "b", email("other"))
		assert.Equal(t, bird.OutcomeConflict, bird.OutcomeOf(err))
	})
}

func TestOpen_RefusesOptionsByName(t *testing.T) {
	for name, opt := range map[string]outbox.Option{
		"WithWorkers": outbox.WithWorkers(0), "WithLease": outbox.WithLease(0), "WithRetention": outbox.WithRetention(-1),
		"WithListLag": outbox.WithListLag(-1), "WithBackoff": outbox.WithBackoff(2, 1), "WithLogger": outbox.WithLogger(nil), "WithCallback": outbox.WithCallback(nil),
	} {
		_, err := dbtest.SQLite(t).TryOpen(nil, opt)
		assert.ErrorContains(t, err, name)
	}
}

func TestRun_GivesBackWhatItHasClaimedAheadOnceBirdIsSlow(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		const workers = 4
		r.srv.SetFaults(func(request birdtest.Request) birdtest.Fault {
			if request.Number > 40 {
				return birdtest.Slow(10 * time.Second)
			}
			return birdtest.Slow(time.Millisecond)
		})
		r.add(newsletter(100, 0)...)
		r.usual(r.client, outbox.WithWorkers(workers)).Start(t)
		time.Sleep(100 * time.Millisecond)
		require.Greater(t, r.emailLane().InDoubt, workers, "it has claimed ahead")
		time.Sleep(time.Second)
		assert.Len(t, r.posts(), 40+workers)
		assert.Equal(t, workers, r.emailLane().InDoubt)
		assert.Equal(t, workers, r.db.Count("@bird_outbox_requests WHERE attempts > 0"))

		r.srv.SetFaults(nil)
		assert.Equal(t, outbox.Counts{Accepted: 100}, r.Settled(t))
		assert.Len(t, r.posts(), 100)
	})
}
