package e2e_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
)

const day = 24 * time.Hour

// queue holds one job, as its store would.
type queue struct {
	bird.Job
	saves, runs int
}

// queued stores an operation, and reads it back.
func queued(t *testing.T, op *bird.Operation, err error) *queue {
	t.Helper()
	require.NoError(t, err)
	data, err := json.Marshal(op)
	require.NoError(t, err)
	q := new(queue)
	require.NoError(t, json.Unmarshal(data, &q.Operation))
	q.Save = func(_ context.Context, note json.RawMessage) error {
		q.Note = note
		q.saves++
		return nil
	}
	return q
}

func queuedEmail(t *testing.T, srv *birdtest.Server) *queue {
	t.Helper()
	op, err := srv.Client().Email.PrepareSend(testkit.Welcome(), option.WithIdempotencyKey("welcome/1"))
	return queued(t, op, err)
}

func (q *queue) run(ctx context.Context, client *bird.Client) bird.JobResult {
	result := client.RunJob(ctx, q.Job)
	q.Note = result.Note
	q.runs++
	return result
}

// die is a run whose result nobody hears.
func (q *queue) die(ctx context.Context, client *bird.Client) { client.RunJob(ctx, q.Job) }

// finish runs the job for as long as it asks to wait, each time in a new process.
func (q *queue) finish(t *testing.T, srv *birdtest.Server, opts ...option.RequestOption) bird.JobResult {
	t.Helper()
	for {
		began := time.Now()
		result := q.run(t.Context(), srv.Client(opts...))
		if result.Next != bird.JobWait {
			return result
		}
		assert.Positive(t, result.Wait)
		assert.LessOrEqual(t, time.Since(began), 75*time.Second, "long waits are the queue's")
		require.Less(t, q.runs, 250)
		time.Sleep(result.Wait)
	}
}

func TestJob_KeepsWhatEachRunKnows(t *testing.T) {
	const died = bird.JobStep(-1)
	for name, row := range map[string]struct {
		fault   birdtest.Fault
		first   bird.JobStep
		pause   time.Duration
		outcome bird.Outcome
		emails  int
	}{
		"a 401, and a day later":               {birdtest.StatusBefore(401), bird.JobRetry, day, bird.OutcomeAccepted, 1},
		"a 429, and a day later":               {birdtest.RateLimited(time.Minute), bird.JobWait, day, bird.OutcomeAccepted, 1},
		"it went, and a minute later":          {birdtest.StatusAfter(500), bird.JobWait, time.Minute, bird.OutcomeAccepted, 1},
		"it went, and a day later":             {birdtest.StatusAfter(500), bird.JobWait, day, bird.OutcomeAccepted, 1},
		"it may have gone, and at once":        {birdtest.StatusBefore(500), bird.JobWait, 0, bird.OutcomeAccepted, 1},
		"it may have gone, and a day later":    {birdtest.StatusBefore(500), bird.JobWait, day, bird.OutcomeUnknown, 0},
		"it went and died, and at once":        {birdtest.StatusAfter(500), died, 0, bird.OutcomeAccepted, 1},
		"it went and died, and a day later":    {birdtest.StatusAfter(500), died, day, bird.OutcomeAccepted, 1},
		"it died unsent, and an hour later":    {birdtest.DropBefore(), died, time.Hour, bird.OutcomeAccepted, 1},
		"it died unsent, and a day later":      {birdtest.DropBefore(), died, day, bird.OutcomeUnknown, 0},
		"it died, and Bird is still at it":     {birdtest.Slow(29 * time.Second).ForgettingKey(), died, 0, bird.OutcomeAccepted, 1},
		"it is refused":                        {birdtest.StoredRefusal(422), bird.JobFailed, time.Minute, bird.OutcomeRejected, 0},
		"it is refused and died":               {birdtest.StoredRefusal(422), died, time.Minute, bird.OutcomeRejected, 0},
		"it is done, and is run again a month": {birdtest.Fault{}, bird.JobDone, 40 * day, bird.OutcomeAccepted, 1},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
				q := queuedEmail(t, srv)
				time.Sleep(day) // in the queue
				srv.Inject(row.fault)
				if row.first == died {
					q.die(within(t, time.Second), srv.Client())
				} else {
					assert.Equal(t, row.first, q.run(t.Context(), srv.Client()).Next)
				}
				require.Len(t, srv.Requests(), 1, "a first run reads no list, and makes one attempt")

				time.Sleep(row.pause)
				result := q.finish(t, srv)
				time.Sleep(time.Minute)
				assert.Equal(t, row.outcome, bird.OutcomeOf(result.Err), result.Err)
				assert.Equal(t, row.outcome == bird.OutcomeUnknown, errors.Is(result.Err, bird.ErrUnresolved))
				require.Len(t, srv.Emails(), row.emails)
				if row.emails == 0 {
					assert.Equal(t, bird.JobFailed, result.Next)
				} else {
					assert.Equal(t, []string{srv.Emails()[0].ID}, result.IDs)
				}
			}, birdtest.WithWeakIdempotency(), birdtest.WithListLag(4*time.Second))
		})
	}
}

func TestJob_KeepsTheDoubtThatWasStored(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		srv.Inject(birdtest.StatusAfter(500).ForgettingKey())
		_, err := srv.Client(option.WithMaxRetries(0)).Email.Send(within(t, time.Second), testkit.Welcome())
		assert.Equal(t, bird.JobDone, queued(t, testkit.Failure(t, err).Operation(), nil).finish(t, srv).Next)
		assert.Len(t, srv.Emails(), 1)

		// A copy that was decoded, and stored again, may have been sent in between.
		copied := queued(t, queuedEmail(t, srv).Operation, nil)
		time.Sleep(day)
		assert.ErrorIs(t, copied.finish(t, srv).Err, bird.ErrUnresolved)
		assert.Len(t, srv.Emails(), 1)
	}, birdtest.WithListLag(4*time.Second))
}

func TestJob_WaitsForAListThatCannotBeRead(t *testing.T) {
	for name, fault := range map[string]birdtest.Fault{
		"500": birdtest.StatusBefore(500), "401": birdtest.StatusBefore(401), "429": birdtest.RateLimited(time.Minute), "silence": birdtest.StallBefore(),
	} {
		for _, outage := range []time.Duration{2 * time.Hour, day} {
			testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
				q := queuedEmail(t, srv)
				srv.Inject(birdtest.StatusAfter(500).ForgettingKey())
				q.run(t.Context(), srv.Client())
				spoilReads(srv, fault)
				defer time.AfterFunc(outage, func() { srv.SetFaults(nil) }).Stop()

				result := q.finish(t, srv)
				assert.Len(t, posts(srv), 1, name)
				if outage == day {
					assert.ErrorIs(t, result.Err, bird.ErrUnresolved, name)
					assert.ErrorContains(t, result.Err, "a person has to decide", name)
					assert.NotContains(t, result.Err.Error(), "resend it", name)
				} else {
					assert.Equal(t, bird.JobDone, result.Next, name)
				}
			})
		}
	}
}

func TestJob_NoDeadlineCutsTheWaitShort(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		q := queuedEmail(t, srv)
		srv.Inject(birdtest.Slow(28 * time.Second).ForgettingKey())
		for q.run(within(t, 2*time.Second), srv.Client()).Next != bird.JobDone { // by a queue that ignores Wait
			time.Sleep(time.Second)
			require.Less(t, q.runs, 100)
		}
		assert.Len(t, posts(srv), 1)
	}, birdtest.WithListLag(4*time.Second))
}

func TestJob_GetsThroughASteadyLagBesideOtherSends(t *testing.T) {
	for _, fault := range []birdtest.Fault{birdtest.StatusBefore(500), birdtest.StatusAfter(500).ForgettingKey()} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			client, q, start := srv.Client(), queuedEmail(t, srv), time.Now()
			srv.Inject(fault)
			others := 0
			for result := q.run(t.Context(), client); result.Next != bird.JobDone; result = q.run(t.Context(), client) {
				require.Less(t, time.Since(start), 3*time.Minute, result.Err)
				for end := time.Now().Add(result.Wait); time.Now().Before(end); others++ {
					time.Sleep(time.Second)
					testkit.Send(t, client, testkit.WelcomeTo(testkit.Recipient(others)))
				}
			}
			assert.Len(t, srv.Emails(), others+1)
		}, birdtest.WithListLag(40*time.Second))
	}
}

func TestJob_OutlastsAnOutage(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		end := time.Now().Add(150 * time.Minute)
		srv.SetFaults(func(r birdtest.Request) birdtest.Fault {
			if r.Method == http.MethodPost && r.Time.Before(end) {
				return birdtest.StatusBefore(502)
			}
			return birdtest.Fault{}
		})
		q := queuedEmail(t, srv)
		assert.Equal(t, bird.JobDone, q.finish(t, srv).Next)
		assert.Len(t, srv.Emails(), 1)
		assert.Less(t, q.runs, 170, "about one a minute")
	})
}

func TestJob_LeavesTheWaitForQuotaToTheQueue(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client, fresh := srv.Client(), queuedEmail(t, srv)
		op, err := client.Email.PrepareSend(testkit.WelcomeTo(testkit.Recipient(0)))
		inDoubt := queued(t, op, err)
		srv.Inject(birdtest.DropBefore())
		inDoubt.run(t.Context(), client)
		time.Sleep(10 * time.Second)
		testkit.Send(t, client, testkit.WelcomeTo(testkit.Recipient(1)))

		start := time.Now()
		waiting := fresh.run(t.Context(), client)
		assert.Equal(t, bird.JobWait, waiting.Next)
		assert.Equal(t, bird.OutcomeNotExecuted, bird.OutcomeOf(waiting.Err))
		assert.Equal(t, start, time.Now())
		assert.Zero(t, fresh.saves)
		assert.Less(t, inDoubt.run(t.Context(), client).Wait, waiting.Wait-time.Second, "what is in doubt comes back first")

		time.Sleep(waiting.Wait)
		assert.Equal(t, bird.JobDone, fresh.run(t.Context(), client).Next)
		assert.Len(t, posts(srv), 3)
	}, birdtest.WithQuota("email_send", 1, time.Minute))
}

func TestJob_ObeysGuards(t *testing.T) {
	answering := func(err error) option.RequestOption {
		return option.WithGuard(func(context.Context, guard.Message) error { return err })
	}
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		q := queuedEmail(t, srv)
		postponed := q.run(t.Context(), srv.Client(answering(guard.Postpone(time.Now().Add(9*time.Hour)))))
		assert.Equal(t, bird.JobWait, postponed.Next)
		assert.Equal(t, 9*time.Hour, postponed.Wait)
		assert.Equal(t, bird.JobRetry, q.run(t.Context(), srv.Client(answering(errors.New("no database")))).Next)
		refused := q.run(t.Context(), srv.Client(answering(guard.Refuse("staging"))))
		assert.Equal(t, bird.JobFailed, refused.Next)
		assert.Equal(t, bird.OutcomeRejected, bird.OutcomeOf(refused.Err))
		assert.Empty(t, srv.Requests())

		srv.Inject(birdtest.DropBefore())
		q.run(t.Context(), srv.Client())
		start := time.Now()
		result := q.finish(t, srv, answering(guard.Refuse("staging")))
		assert.ErrorIs(t, result.Err, bird.ErrUnresolved)
		assert.ErrorIs(t, result.Err, guard.ErrRefused)
		assert.Less(t, time.Since(start), time.Minute)
		assert.Len(t, posts(srv), 1)
	})
}

func TestJob_OfWhatCarriesNoKey(t *testing.T) {
	call := func(c *bird.Client) (*bird.Operation, error) { return c.Voice.Calls.PrepareCreate(testkit.Reminder()) }
	code := func(c *bird.Client) (*bird.Operation, error) {
		return c.Verify.PrepareCreate(bird.VerifyCreateParams{To: testkit.Ida})
	}
	for name, row := range map[string]struct {
		prepare func(*bird.Client) (*bird.Operation, error)
		fault   birdtest.Fault
		pause   time.Duration
		next    bird.JobStep
		posts   int
	}{
		"a call whose answer is lost is replayed": {call, birdtest.DropAfter(), time.Hour, bird.JobDone, 2},
		"a call with a look-alike is not resent":  {call, birdtest.StatusAfter(500).ForgettingKey(), 0, bird.JobFailed, 1},
		"a code is resent inside its cooldown":    {code, birdtest.DropAfter(), 0, bird.JobDone, 2},
		"a code is not resent after it":           {code, birdtest.DropAfter(), time.Minute, bird.JobFailed, 1},
	} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			op, err := row.prepare(srv.Client())
			q := queued(t, op, err)
			srv.Inject(row.fault)
			assert.Equal(t, bird.JobWait, q.run(t.Context(), srv.Client()).Next, name)
			time.Sleep(row.pause)
			result := q.finish(t, srv)
			assert.Equal(t, row.next, result.Next, name)
			assert.Equal(t, row.next == bird.JobFailed, errors.Is(result.Err, bird.ErrUnresolved), name)
			assert.Len(t, posts(srv), row.posts, name)
			assert.Equal(t, 1, len(srv.Calls())+len(srv.Codes()), name)
		})
	}
}

func TestJob_OfALargeBatchIsReadInFull(t *testing.T) {
	for _, fault := range []birdtest.Fault{birdtest.StatusBefore(500), birdtest.StatusAfter(500).ForgettingKey()} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			op, err := srv.Client().Email.PrepareSendBatch(testkit.BatchOf(100))
			q := queued(t, op, err)
			srv.Inject(fault)
			q.die(t.Context(), srv.Client())
			for range 20 { // which bury it
				time.Sleep(time.Minute)
				_, err := srv.Client().Email.SendBatch(t.Context(), testkit.BatchOf(100))
				require.NoError(t, err)
			}
			assert.Len(t, q.finish(t, srv).IDs, 100)
			assert.Len(t, srv.Emails(), 2100)
		}, birdtest.WithQuota("list", 150, time.Minute))
	}
}

func TestJob_EndsOnAKeyConflict(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		testkit.Send(t, srv.Client(), testkit.WelcomeTo(testkit.Recipient(0)), option.WithIdempotencyKey("welcome/1"))
		result := queuedEmail(t, srv).finish(t, srv)
		assert.Equal(t, bird.JobFailed, result.Next)
		assert.Equal(t, bird.OutcomeConflict, bird.OutcomeOf(result.Err))
		assert.Len(t, srv.Emails(), 1)
	})
}

func TestJob_SendsNothingWithoutItsNote(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		for note, cause := range map[string]string{`{"version":2,"ids":7}`: "version 2", `{"ids":["em_1"]}`: "no format version", `{"vers`: "damaged"} {
			q := queuedEmail(t, srv)
			q.Note = json.RawMessage(note)
			result := q.run(t.Context(), srv.Client())
			assert.Equal(t, bird.JobRetry, result.Next)
			assert.Equal(t, bird.OutcomeUnknown, bird.OutcomeOf(result.Err))
			assert.ErrorContains(t, result.Err, cause)
			assert.Equal(t, note, string(result.Note))
		}
		assert.ErrorContains(t, srv.Client().RunJob(t.Context(), bird.Job{}).Err, "needs an Operation and a Save")

		q, full := queuedEmail(t, srv), errors.New("disk full")
		save := q.Save
		q.Save = func(context.Context, json.RawMessage) error { return full }
		result := q.run(t.Context(), srv.Client())
		assert.Equal(t, bird.JobRetry, result.Next)
		assert.ErrorIs(t, result.Err, full)
		assert.Empty(t, srv.Requests())

		time.Sleep(day)
		q.Save = save
		assert.Equal(t, bird.JobDone, q.run(t.Context(), srv.Client()).Next)
	})
}

func TestJob_OfAQueueThatCountsDeaths(t *testing.T) {
	for _, row := range []struct {
		age   time.Duration
		saves int
	}{{0, 0}, {4 * time.Minute, 0}, {5 * time.Minute, 1}, {-time.Second, 1}} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			q := queuedEmail(t, srv)
			q.DueSince = time.Now().Add(-row.age)
			srv.Inject(birdtest.DropAfter().ForgettingKey())
			q.die(t.Context(), srv.Client())
			assert.Equal(t, row.saves, q.saves, row.age)

			time.Sleep(day)
			q.Died = row.saves == 0
			assert.Equal(t, bird.JobDone, q.finish(t, srv).Next, row.age)
			assert.Len(t, posts(srv), 1, row.age)
		})
	}
}

func TestJob_ReadsNoteVersion1(t *testing.T) {
	note, err := os.ReadFile("../../testdata/job-note-v1.json")
	require.NoError(t, err)
	looked, err := os.ReadFile("../../testdata/job-note-v1-looked.json")
	require.NoError(t, err)
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		died := queuedEmail(t, srv)
		died.die(t.Context(), srv.Client())
		assert.JSONEq(t, string(note), string(died.Note))

		time.Sleep(day)
		q := queuedEmail(t, srv)
		q.Note = note
		assert.Equal(t, []string{srv.Emails()[0].ID}, q.finish(t, srv).IDs)
		q.Note = looked
		assert.JSONEq(t, string(looked), string(q.run(within(t, 0), srv.Client()).Note), "a run that does nothing keeps every field")
		q.Note = json.RawMessage(`{"version":1,"accepted":true,"ids":["em_1"]}`)
		assert.Equal(t, []string{"em_1"}, q.finish(t, srv).IDs)
		assert.Len(t, posts(srv), 1)
	})
}
