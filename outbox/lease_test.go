package outbox_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

// roomyLease outlasts the seconds that a write can take on a busy machine under -race.
const roomyLease = 30 * time.Second

// assertOutlastsItsLease answers the send of "a" once the lease that it has now is over.
func (r *rig) assertOutlastsItsLease(release chan<- birdtest.Fault) {
	r.t.Helper()
	time.Sleep(time.Until(r.Entry(r.t, "a").DueAt) + time.Second)
	release <- birdtest.Fault{}
	assert.Equal(r.t, outbox.Counts{Accepted: 1}, r.Settled(r.t))
	assert.Equal(r.t, 1, r.Entry(r.t, "a").Attempts)
	assert.Len(r.t, r.srv.Requests(), 1)
}

func TestLease_IsRenewedDuringASlowSend(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.DB) {
		r := newRig(t, db, birdtest.New(t), outbox.WithLease(roomyLease))
		arrived, release := r.holdFirst()
		r.enqueue("a")
		r.Start(t)
		<-arrived
		r.assertOutlastsItsLease(release)
	})
}

// Only PostgreSQL can hold up the claim and let River fetch the job.
func TestLease_IsRenewedAtOnceAfterASlowClaim(t *testing.T) {
	t.Parallel()
	r := newRig(t, dbtest.Postgres(t), birdtest.New(t), outbox.WithLease(roomyLease))
	arrived, release := r.holdFirst()
	r.enqueue("a")
	tx := r.Begin(t)
	require.NoError(t, tx.Exec(r.db.Qualify("SELECT 1 FROM @bird_outbox_requests FOR UPDATE")))
	r.Start(t)
	dbtest.Until(t, "a worker has the job", func() bool { return r.db.Count("@river_job WHERE state = 'running'") > 0 })
	time.Sleep(roomyLease * 7 / 10) // less is left than the time between renewals
	require.NoError(t, tx.Rollback())
	<-arrived
	r.assertOutlastsItsLease(release)
}

func TestLease_FencesOutAWorkerThatLostIt(t *testing.T) {
	for _, late := range []birdtest.Fault{birdtest.StatusBefore(http.StatusUnprocessableEntity), birdtest.Unavailable()} {
		t.Run(late.String(), func(t *testing.T) {
			dbtest.Each(t, func(t *testing.T, db *dbtest.DB) {
				r := newRig(t, db, birdtest.New(t), outbox.WithLease(time.Hour), outbox.WithBackoff(time.Hour, time.Hour))
				arrived, release := r.holdFirst()
				_, err := r.Enqueue(t.Context(), r.call("call"))
				require.NoError(t, err)
				stop := r.Start(t)
				<-arrived

				r.srv.Inject(birdtest.DropAfter())
				r.db.Age(61 * time.Minute)
				dbtest.Until(t, "another worker has sent it", func() bool { return r.Entry(t, "call").Failure != nil })
				before := r.Entry(t, "call")
				release <- late
				stop()
				assert.Equal(t, before, r.Entry(t, "call"))
				assert.NotZero(t, before.InDoubtSince)
				assert.Len(t, r.srv.Calls(), 1)
			})
		})
	}
}
