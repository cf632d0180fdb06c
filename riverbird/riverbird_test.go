package riverbird_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/riverbird"
	"github.com/oncebird/bird/transport"
)

const day = 24 * time.Hour

func TestWorker_OnEachDriver(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T, *river.Workers) *queue{"pgx": openPgx, "database/sql": openDatabaseSQL, "SQLite": openSQLite} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			srv := birdtest.New(t)
			var q *queue
			var midRun atomic.Value
			q = open(t, workersOf(riverbird.NewWorker(srv.Client(option.WithAttemptHook(func(ctx context.Context, a transport.Attempt) {
				if job, err := q.JobGet(ctx, 1); err == nil && a.Method == http.MethodPost {
					midRun.Store(string(job.Output()))
				}
			})))))
			srv.Inject(birdtest.StatusBefore(401), birdtest.StatusAfter(500).ForgettingKey())

			job := q.end(q.insert(welcome(t, srv.Client()), nil))

			require.Len(t, srv.Emails(), 1)
			assert.Equal(t, rivertype.JobStateCompleted, job.State)
			assert.Equal(t, 2, job.Attempt, "the 401 takes an attempt, and the wait for the list none")
			assert.Contains(t, midRun.Load(), `"sending"`, "the note is in the database while the request is under way")
			output := outputOf(t, job)
			assert.NotContains(t, string(output.Note), "sending")
			assert.Equal(t, riverbird.Output{Outcome: bird.OutcomeAccepted, IDs: []string{srv.Emails()[0].ID}, Note: output.Note}, output)
		})
	}
}

func TestWorker_EndsAJobForGood(t *testing.T) {
	for _, outcome := range []bird.Outcome{bird.OutcomeRejected, bird.OutcomeConflict, bird.OutcomeUnknown} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			client := srv.Client()
			switch outcome {
			case bird.OutcomeRejected:
				srv.Inject(birdtest.StoredRefusal(422))
			case bird.OutcomeConflict:
				testkit.Send(t, client, testkit.WelcomeTo("other@acme.dev"), option.WithIdempotencyKey("welcome/1"))
			default:
				srv.Inject(birdtest.StatusBefore(500))
				client = srv.Client(option.WithoutResend())
			}
			before := len(srv.Emails())
			q := openSQLite(t, workersOf(riverbird.NewWorker(client)))

			job := q.end(q.insert(welcome(t, client), nil))

			assert.Equal(t, rivertype.JobStateCancelled, job.State)
			assert.Equal(t, outcome, outputOf(t, job).Outcome)
			require.Len(t, job.Errors, 1)
			assert.Equal(t, outcome == bird.OutcomeUnknown, strings.Contains(job.Errors[0].Error, "a person has to decide"))
			assert.Len(t, srv.Emails(), before)
		})
	}
}

func TestWorker_SnoozesWithoutUsingAttempts(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		morning := time.Now().Add(time.Minute)
		client := srv.Client(option.WithGuard(func(context.Context, guard.Message) error {
			if time.Now().Before(morning) {
				return guard.Postpone(morning)
			}
			return nil
		}))
		srv.Inject(birdtest.RateLimited(time.Minute), birdtest.DropBefore(), birdtest.StallAfter().ForgettingKey())
		q := openSQLite(t, workersOf(riverbird.NewWorker(client)))
		id := q.insert(welcome(t, client), &river.InsertOpts{MaxAttempts: 1})

		waiting := q.await(id, func(job *rivertype.JobRow) bool { return job.State == rivertype.JobStateScheduled })
		assert.WithinDuration(t, morning, waiting.ScheduledAt, time.Second)
		assert.Contains(t, outputOf(t, waiting).Error, "postponed")

		job := q.end(id)
		assert.Equal(t, rivertype.JobStateCompleted, job.State)
		assert.Empty(t, job.Errors)
		assert.Len(t, srv.Emails(), 1)
	})
}

func TestWorker_LosesNothingToAnAccountThatIsRefusedForADay(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		srv.SetFaults(func(birdtest.Request) birdtest.Fault { return birdtest.StatusBefore(401) })
		q := openSQLite(t, workersOf(riverbird.NewWorker(srv.Client())))
		id := q.insert(welcome(t, srv.Client()), nil)
		job := q.await(id, func(job *rivertype.JobRow) bool { return len(job.Errors) == 3 })
		assert.Equal(t, bird.OutcomeNotExecuted, outputOf(t, job).Outcome)

		q.pause(day)
		srv.SetFaults(nil)
		assert.Equal(t, rivertype.JobStateCompleted, q.end(id).State)
		assert.Len(t, srv.Emails(), 1)
	})
}

// pause stops River for a time, which would be slow to poll through.
func (q *queue) pause(d time.Duration) {
	require.NoError(q.t, q.StopAndCancel(q.t.Context()))
	time.Sleep(d)
	require.NoError(q.t, q.Start(context.WithoutCancel(q.t.Context())))
}

// spoiled is a worker whose first run is another.
type spoiled struct {
	*riverbird.Worker
	first func(context.Context, *river.Job[riverbird.Args]) error
}

func (w spoiled) Work(ctx context.Context, job *river.Job[riverbird.Args]) error {
	if job.Attempt == 1 {
		return w.first(ctx, job)
	}
	return w.Worker.Work(ctx, job)
}

func TestWorker_FindsAJobThatDiedJustAfterItsSend(t *testing.T) {
	for name, row := range map[string]struct {
		// queued is the time before its first run, and down that before its second.
		queued, down time.Duration
		hangs        bool
	}{
		"it panics":                        {0, 0, false},
		"it panics, and a day later":       {0, day, false},
		"it panics after a day's backlog":  {day, 0, false},
		"River rescues it":                 {0, 2 * time.Hour, true},
		"River rescues it after a backlog": {day, day, true},
	} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			srv.Inject(birdtest.DropAfter().ForgettingKey())
			dying := riverbird.NewWorker(srv.Client(option.WithAttemptHook(func(context.Context, transport.Attempt) { panic("killed") })))
			q := openSQLite(t, workersOf(spoiled{riverbird.NewWorker(srv.Client()), dying.Work}))
			require.NoError(t, q.StopAndCancel(t.Context()))
			id := q.insert(welcome(t, srv.Client()), nil)
			q.pause(row.queued)
			died := q.await(id, func(job *rivertype.JobRow) bool { return len(job.Errors) == 1 })
			assert.Equal(t, row.queued == 0, died.Output() == nil, "%s: only a late first run saves a note", name)
			if row.hangs { // as if the process had gone with the panic
				require.NoError(t, q.exec("UPDATE river_job SET state = 'running', errors = NULL"))
			}
			q.pause(row.down)

			job := q.end(id)
			require.Len(t, srv.Emails(), 1, name)
			assert.Equal(t, []string{srv.Emails()[0].ID}, outputOf(t, job).IDs, name)
			assert.Equal(t, row.hangs, strings.Contains(job.Errors[0].Error, "rescued"), name)
		})
	}
}

func TestWorker_SendsWhatNoRunHasReached(t *testing.T) {
	for name, row := range map[string]struct {
		first     func(context.Context, *river.Job[riverbird.Args]) error
		scheduled bool
	}{
		"an error before Send":    {func(context.Context, *river.Job[riverbird.Args]) error { return errors.New("no such tenant") }, false},
		"a scheduled job's death": {func(context.Context, *river.Job[riverbird.Args]) error { panic("killed") }, true},
	} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			q := openSQLite(t, workersOf(spoiled{riverbird.NewWorker(srv.Client()), row.first}))
			var opts river.InsertOpts
			if row.scheduled {
				opts.ScheduledAt = time.Now().Add(time.Second)
			}
			id := q.insert(welcome(t, srv.Client()), &opts)
			q.await(id, func(job *rivertype.JobRow) bool { return len(job.Errors) == 1 })
			q.pause(day)

			assert.Equal(t, rivertype.JobStateCompleted, q.end(id).State, name)
			assert.Len(t, srv.Requests(), 1, name)
		})
	}
}

func TestWorker_KeepsItsDoubtThroughAHardStop(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		srv.Inject(birdtest.StallAfter().ForgettingKey())
		q := openSQLite(t, workersOf(riverbird.NewWorker(srv.Client(option.WithoutPacing()))))
		id := q.insert(welcome(t, srv.Client()), nil)
		q.await(id, func(*rivertype.JobRow) bool { return len(srv.Emails()) == 1 })
		q.pause(day)
		assert.Equal(t, rivertype.JobStateCompleted, q.end(id).State)

		_, err := q.JobRetry(t.Context(), id) // as from River's UI
		require.NoError(t, err)
		assert.Equal(t, []string{srv.Emails()[0].ID}, outputOf(t, q.end(id)).IDs)
		assert.Len(t, srv.Emails(), 1)
	})
}

func TestArgs_AreCheckedAtInsertion(t *testing.T) {
	q, email := openSQLite(t, nil), testkit.Welcome()
	email.Attachments = []bird.EmailAttachment{{Filename: "a.pdf", Content: make([]byte, riverbird.MaxBody)}}
	op, err := birdtest.New(t).Client().Email.PrepareSend(email)
	require.NoError(t, err)

	_, err = q.Insert(t.Context(), riverbird.Args{Operation: op}, nil)
	assert.ErrorContains(t, err, "a job takes 4194304")
	_, err = q.Insert(t.Context(), struct{ riverbird.Args }{}, nil)
	assert.ErrorContains(t, err, "no Operation")
}

func TestWorker_RunsAStoredJobOfVersion1(t *testing.T) {
	insert, err := os.ReadFile("testdata/job-v1.sql")
	require.NoError(t, err)
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		sent := testkit.Send(t, srv.Client(), testkit.Welcome(), option.WithIdempotencyKey("welcome/1"))
		time.Sleep(day)
		q := openSQLite(t, workersOf(riverbird.NewWorker(srv.Client())))
		require.NoError(t, q.exec(string(insert)))
		assert.Equal(t, []string{sent.ID}, outputOf(t, q.end(1)).IDs)
		assert.Len(t, srv.Emails(), 1)
	})
}
