package main

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/riverqueue/river"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/transport"
)

func Example() {
	main()
	// Output:
	// Run 1: job_failed
	// Run 2: job_completed
	// The stand-in accepted 1 email.
}

// ending says what River makes of a run's error.
func ending(err error) string {
	if errors.As(err, new(*river.JobCancelError)) {
		return "canceled"
	} else if err != nil {
		return "retried"
	}
	return "completed"
}

func TestWork_KeepsWhatEachRunKnows(t *testing.T) {
	const day = 24 * time.Hour
	for name, row := range map[string]struct {
		// fault spoils all of the first run, and dies ends it before it has stored anything more.
		fault         birdtest.Fault
		dies          bool
		pause         time.Duration
		first, second string
		emails        int
	}{
		"a 401, and a day later":               {birdtest.StatusBefore(401), false, day, "retried", "completed", 1},
		"E01033, and a day later":              {birdtest.Unavailable(), false, day, "retried", "completed", 1},
		"it went, and a minute later":          {birdtest.StatusAfter(500), false, time.Minute, "retried", "completed", 1},
		"it went, and a day later":             {birdtest.StatusAfter(500), false, day, "retried", "completed", 1},
		"it may have gone, and a minute later": {birdtest.StatusBefore(500), false, time.Minute, "retried", "completed", 1},
		"it may have gone, and a day later":    {birdtest.StatusBefore(500), false, day, "retried", "canceled", 0},
		"it went and died, and an hour later":  {birdtest.StatusAfter(500), true, time.Hour, "", "completed", 1},
		"it went and died, and a day later":    {birdtest.StatusAfter(500), true, day, "", "completed", 1},
		"it is refused":                        {birdtest.StoredRefusal(422), false, time.Minute, "canceled", "canceled", 0},
		"it completes, and is run again":       {birdtest.Fault{}, false, day, "completed", "completed", 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				srv := birdtest.New(t, birdtest.InMemory(), birdtest.WithWeakIdempotency())
				db, err := open(t.Context(), filepath.Join(t.TempDir(), "jobs.db"))
				require.NoError(t, err)
				defer db.Close()
				worker := &mailWorker{db: db, client: srv.Client(option.WithMaxRetries(0), option.WithAttemptHook(func(context.Context, transport.Attempt) {
					if row.dies {
						panic("killed")
					}
				}))}
				jobs, err := queueFor(worker)
				require.NoError(t, err)
				require.NoError(t, welcome(t.Context(), worker, jobs))
				work := func() {
					assert.Equal(t, row.first, ending(worker.Work(t.Context(), &river.Job[mailArgs]{Args: mailArgs{welcomeKey}})))
				}

				time.Sleep(day) // in the queue
				srv.SetFaults(func(birdtest.Request) birdtest.Fault { return row.fault })
				if row.dies {
					require.Panics(t, work)
				} else {
					work()
				}
				srv.SetFaults(nil)
				time.Sleep(row.pause)
				worker.client = srv.Client()
				err = worker.Work(t.Context(), &river.Job[mailArgs]{Args: mailArgs{welcomeKey}})
				assert.Equal(t, row.second, ending(err), err)
				assert.Len(t, srv.Emails(), row.emails)
			})
		})
	}
}
