// Package enginetest has the kill test that the modules for River and Temporal share. It runs
// in real time, with workers that are copies of the test's own program.
package enginetest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
)

var soak = flag.Int("soak", 0, "run the kill test with this many jobs, and beside it the obvious worker")

const workerVariable = "BIRD_TEST_WORKER"

// Main is TestMain. In a worker's process it calls work, which runs until that is killed.
func Main(m *testing.M, work func(client *bird.Client, place string) error) {
	place := os.Getenv(workerVariable)
	if place == "" {
		m.Run()
		return
	}
	client, err := bird.NewClient()
	if err == nil {
		err = work(client, place)
	}
	fmt.Fprintln(os.Stderr, "the worker has stopped:", err)
	os.Exit(1)
}

// Job is one email.
type Job struct {
	Key     string
	Email   bird.EmailSendParams
	Timeout time.Duration
}

// Ending is how the engine says that a job has ended.
type Ending struct {
	Outcome bird.Outcome
	ID      string
}

// Engine is a real one, with nothing in it.
type Engine struct {
	// Place tells a worker where the jobs are.
	Place string
	// Add enqueues a job for the module, or for the obvious worker. It returns what waits for its end.
	Add func(job Job, obvious bool) (wait func() Ending)
}

// KillWorkers has three workers send on the harsh day, while one of them is killed about every second.
func KillWorkers(t *testing.T, open func(*testing.T) Engine) {
	t.Run("the module", func(t *testing.T) {
		t.Parallel()
		sum := harshDay(t, open(t), false)
		assert.Equal(t, tally{accepted: sum.accepted}, sum)
	})
	if *soak > 0 {
		t.Run("the obvious worker", func(t *testing.T) {
			t.Parallel()
			assert.Positive(t, harshDay(t, open(t), true).twice, "or the day is too mild to show anything")
		})
	}
}

// tally judges jobs by the stand-in's own record.
type tally struct{ accepted, failed, twice, untrue int }

func harshDay(t *testing.T, engine Engine, obvious bool) (sum tally) {
	// The list's median lag is low enough for it to stay within its wait.
	srv := birdtest.New(t, testkit.HarshOptions(1, 100*time.Millisecond)...)
	srv.SetFaults(testkit.HarshFaults(1))
	// What a killed worker held comes back after its timeout, so a small day has only short ones.
	jobs, timeouts := 200, []time.Duration{3 * time.Second, 10 * time.Second}
	if *soak > 0 {
		jobs, timeouts = *soak, append(timeouts, 30*time.Second, time.Minute)
	}

	stops := make([]func(), 3)
	for i := range stops {
		stops[i] = startWorker(t, srv, engine.Place)
	}
	random, kills := rand.New(rand.NewPCG(1, 1)), 0
	waits := make([]func() Ending, jobs)
	for i := range waits {
		time.Sleep(50 * time.Millisecond)
		email := testkit.WelcomeTo(testkit.Recipient(i))
		waits[i] = engine.Add(Job{bird.Key("receipt", strconv.Itoa(i)), email, timeouts[i%len(timeouts)]}, obvious)
		if random.IntN(20) == 0 {
			victim := random.IntN(len(stops))
			stops[victim]()
			stops[victim] = startWorker(t, srv, engine.Place)
			kills++
		}
	}
	endings := make([]Ending, jobs)
	for i, wait := range waits {
		endings[i] = wait()
	}
	if *soak > 0 {
		time.Sleep(30 * time.Second) // a slow request may yet run
	}

	sum = judge(srv, endings)
	t.Logf("%d jobs and %d kills: %d accepted, %d failed, %d sent twice, %d false outcomes", jobs, kills, sum.accepted, sum.failed, sum.twice, sum.untrue)
	return sum
}

func judge(srv *birdtest.Server, endings []Ending) (sum tally) {
	copies, recipientOf := map[string]int{}, map[string]string{}
	for _, email := range srv.Emails() {
		copies[email.To[0]]++
		recipientOf[email.ID] = email.To[0]
	}
	for i, ending := range endings {
		to := testkit.Recipient(i)
		if copies[to] > 1 {
			sum.twice++
		}
		switch {
		case ending.Outcome == bird.OutcomeAccepted && recipientOf[ending.ID] == to:
			sum.accepted++
		case ending.Outcome == bird.OutcomeUnknown, ending.Outcome != bird.OutcomeAccepted && copies[to] == 0:
			sum.failed++
		default:
			sum.untrue++
		}
	}
	return sum
}

// startWorker returns what kills it.
func startWorker(t *testing.T, srv *birdtest.Server, place string) (kill func()) {
	t.Helper()
	worker := exec.CommandContext(t.Context(), os.Args[0])
	worker.Env = append(os.Environ(), workerVariable+"="+place, "BIRD_API_KEY=bk_us1_standin000000", "BIRD_BASE_URL="+srv.URL, "GORACE=halt_on_error=1")
	worker.Stderr = os.Stderr
	require.NoError(t, worker.Start())
	kill = sync.OnceFunc(func() {
		_ = worker.Process.Kill() // Wait tells what came of it
		_ = worker.Wait()
		assert.Equal(t, -1, worker.ProcessState.ExitCode(), "a worker has ended by itself")
	})
	t.Cleanup(kill)
	return kill
}
