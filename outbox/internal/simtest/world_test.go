// Package simtest mixes every method of an outbox with faults, outages, crashes, restores and jumps of the clock,
// and judges the result by the server's record. It runs on SQLite in virtual time, and on PostgreSQL in real time.
// The seed fixes the story. The
// order in which goroutines run is not fixed, so a failure prints what happened.
package simtest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
	"github.com/oncebird/bird/webhook"
)

var (
	seeds         = flag.Uint64("seeds", 2, "how many stories to run")
	first         = flag.Uint64("first", 1, "the seed of the first story")
	postgresSeeds = flag.Uint64("postgres-seeds", 0, "how many of them to run on PostgreSQL too, which takes minutes for each")
)

const (
	steps = 80
	// longestLag is the outbox's default. The server's list stays within it.
	longestLag = 10 * time.Second
)

func TestSimulation(t *testing.T) {
	testkit.Long(t)
	for seed := *first; seed < *first+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			dbtest.Virtual(t, func(t *testing.T, db *dbtest.DB) { newWorld(t, db, seed).run() })
		})
	}
	for seed := *first; seed < *first+*postgresSeeds; seed++ {
		t.Run(fmt.Sprint("postgres ", seed), func(t *testing.T) {
			t.Parallel()
			newWorld(t, dbtest.Postgres(t), seed).run()
		})
	}
}

func (w *world) run() {
	for step := range steps {
		w.act()
		if step%20 == 0 {
			w.judge()
		}
	}
	w.calmDown()
	w.judge()
	w.settleByHand()
	w.judge()
	w.judgeTheEnd()
}

// world is one shop with its outbox, and Bird.
type world struct {
	t      *testing.T
	db     *dbtest.DB
	srv    *birdtest.Server
	random *rand.Rand
	began  time.Time

	// machine is nil while the shop is down.
	machine atomic.Pointer[machine]
	backup  *backup

	// messages are all that were ever added, and current has the one that each key stands for.
	messages []*message
	current  map[string]*message
	// paused has groups, and the empty name while all is.
	paused map[string]bool
	// listIsRefused is set while Bird answers reads with 403.
	listIsRefused bool
	// clockJumps is set for a story in which it does. The ledger's is then ahead by clockError.
	clockJumps bool
	clockError time.Duration
	// isGuarded is set for a story whose clients have a guard.
	isGuarded bool

	mu    sync.Mutex
	story []string
	// calledBack has the last state that the callback has heard of, by key.
	calledBack map[string]outbox.State
	// delivery statuses has the last that the delivery callback has heard, and reachedAt when it first heard
	// that a message had reached its person.
	fates     map[string]outbox.Delivery
	reachedAt map[string]time.Time
	errors    []string
}

func newWorld(t *testing.T, db *dbtest.DB, seed uint64) *world {
	w := &world{
		t: t, db: db, random: rand.New(rand.NewPCG(seed, 0)), began: time.Now(),
		current: map[string]*message{}, paused: map[string]bool{}, calledBack: map[string]outbox.State{},
		fates: map[string]outbox.Delivery{}, reachedAt: map[string]time.Time{}, clockJumps: seed%4 >= 2, isGuarded: seed%5 < 2,
	}
	db.AllowJumps()
	verifier, err := webhook.NewVerifier(birdtest.WebhookSecret)
	require.NoError(t, err)
	opts := []birdtest.Option{
		birdtest.WithWeakIdempotency(), birdtest.WithListLag(3 * time.Second), birdtest.WithCallLimits(2, 3), birdtest.WithDeliveryTime(2 * time.Second),
		birdtest.WithQuota("email_send", 6, 5*time.Second), birdtest.WithQuota("email_batch", 4, 5*time.Second),
	}
	if seed%3 > 0 { // of 100,000 such lags, none is likely to be over the longest
		opts = append(opts, birdtest.WithRandomListLag(seed, 1500*time.Millisecond, 0.36))
	}
	if seed%2 == 0 {
		opts = append(opts, birdtest.WithWebhookHandler(verifier.Handler(w.record), birdtest.WebhookSecret), birdtest.WithWebhookDisorder(seed, 2, 20*time.Second))
	}
	w.srv = db.Server(opts...)
	w.boot(nil)
	t.Cleanup(func() {
		if w.shutDown(); t.Failed() {
			t.Log("\n" + strings.Join(w.story, "\n"))
		}
	})
	return w
}

// now is the true time, which is Bird's.
func (w *world) now() time.Time { return w.srv.Now() }

// pass has a long time go by, in which nothing runs.
func (w *world) pass(d time.Duration) {
	w.db.Pass(d)
	if !w.db.Virtual {
		w.srv.Advance(d)
	}
}

// awaitQuiet lets the workers do what they can at this moment.
func (w *world) awaitQuiet() {
	if w.db.Virtual {
		synctest.Wait()
	} else {
		time.Sleep(200 * time.Millisecond)
	}
}

// tell adds a line to the story.
func (w *world) tell(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.story = append(w.story, fmt.Sprintf("%9.3f ", w.now().Sub(w.began).Seconds())+fmt.Sprintf(format, args...))
}

// Write takes a line of the outbox's log.
func (w *world) Write(line []byte) (int, error) {
	w.tell("log: %s", strings.TrimSpace(string(line)))
	if strings.Contains(string(line), "level=ERROR") && !strings.Contains(string(line), errGuardIsDown.Error()) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.errors = append(w.errors, string(line))
	}
	return len(line), nil
}

var errDown = errors.New("the shop is down")

// machine runs one or two workers, or three on PostgreSQL, each with a box of its own.
type machine struct {
	client *bird.Client
	boxes  []*dbtest.Box
	next   http.RoundTripper
	// powered ends when the machine can no longer be heard.
	powered  context.Context
	cutPower context.CancelFunc
}

func (m *machine) RoundTrip(request *http.Request) (*http.Response, error) {
	if m.powered.Err() != nil {
		return nil, errDown
	}
	return m.next.RoundTrip(request)
}

// boot starts the machine. prepare runs before any worker does, and can be nil.
func (w *world) boot(prepare func(*dbtest.Box)) {
	m := &machine{next: w.srv.HTTPClient().Transport}
	m.powered, m.cutPower = context.WithCancel(context.Background())
	workers := 1 + w.random.IntN(2)
	if !w.db.Virtual {
		workers = 3
	}
	for range workers {
		opts := []option.RequestOption{option.WithHTTPClient(&http.Client{Transport: m})}
		if w.isGuarded {
			opts = append(opts, option.WithGuard(w.guard))
		}
		m.client = w.srv.Client(opts...)
		m.boxes = append(m.boxes, w.db.Open(m.client, outbox.WithCallback(w.callBack), outbox.WithDeliveryCallback(w.hearStatus),
			outbox.WithWorkers(4+w.random.IntN(60)),
			outbox.WithShutdownGrace(time.Duration(w.random.IntN(3))*time.Second), outbox.WithLogger(slog.New(slog.NewTextHandler(w, nil)))))
	}
	w.tell("boot with %d workers", len(m.boxes))
	if w.machine.Store(m); prepare != nil {
		prepare(m.boxes[0])
	}
	for _, box := range m.boxes {
		box.Start(w.t)
	}
	w.awaitQuiet()
}

func (w *world) shutDown() {
	w.awaitQuiet()
	m := w.machine.Swap(nil)
	if m == nil {
		return
	}
	for _, box := range m.boxes {
		require.NoError(w.t, box.Disconnect())
	}
	m.cutPower()
}

// box returns one of those that are open.
func (w *world) box() *dbtest.Box {
	boxes := w.machine.Load().boxes
	return boxes[w.random.IntN(len(boxes))]
}

func (w *world) record(ctx context.Context, event *webhook.Event) error {
	if m := w.machine.Load(); m != nil && m.powered.Err() == nil {
		return m.boxes[0].Record(ctx, event)
	}
	return errDown
}

func (w *world) callBack(_ context.Context, entry *outbox.Entry) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calledBack[entry.Key] = entry.State
	return nil
}
