// Package simtest mixes every method of an outbox with faults, outages, crashes and restores,
// in virtual time, and judges the result by the server's record. The seed fixes the story. The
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
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
	"github.com/oncebird/bird/webhook"
)

var (
	seeds = flag.Uint64("seeds", 2, "how many stories to run")
	first = flag.Uint64("first", 1, "the seed of the first story")
)

const (
	steps = 80
	// listLag is the server's. It is within the outbox's default.
	listLag = 3 * time.Second
)

func TestSimulation(t *testing.T) {
	for seed := *first; seed < *first+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			dbtest.Virtual(t, func(t *testing.T, db *dbtest.DB) {
				w := newWorld(t, db, seed)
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
			})
		})
	}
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
	paused   map[string]bool
	// listIsRefused is set while Bird answers reads with 403.
	listIsRefused bool

	mu    sync.Mutex
	story []string
	// calledBack has the last state that the callback has heard of, by key.
	calledBack map[string]outbox.State
	// fates has the last that the delivery callback has heard, and reachedAt when it first heard
	// that a message had reached its person.
	fates     map[string]outbox.Delivery
	reachedAt map[string]time.Time
	errors    []string
}

func newWorld(t *testing.T, db *dbtest.DB, seed uint64) *world {
	w := &world{
		t: t, db: db, random: rand.New(rand.NewPCG(seed, 0)), began: time.Now(),
		current: map[string]*message{}, paused: map[string]bool{}, calledBack: map[string]outbox.State{},
		fates: map[string]outbox.Delivery{}, reachedAt: map[string]time.Time{},
	}
	verifier, err := webhook.NewVerifier(birdtest.WebhookSecret)
	require.NoError(t, err)
	opts := []birdtest.Option{
		birdtest.WithWeakIdempotency(), birdtest.WithListLag(listLag), birdtest.WithCallLimits(2, 3), birdtest.WithDeliveryTime(2 * time.Second),
		birdtest.WithQuota("email_send", 6, 5*time.Second), birdtest.WithQuota("email_batch", 4, 5*time.Second),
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

// tell adds a line to the story.
func (w *world) tell(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.story = append(w.story, fmt.Sprintf("%9.3f ", time.Since(w.began).Seconds())+fmt.Sprintf(format, args...))
}

// Write takes a line of the outbox's log.
func (w *world) Write(line []byte) (int, error) {
	w.tell("log: %s", strings.TrimSpace(string(line)))
	if strings.Contains(string(line), "level=ERROR") {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.errors = append(w.errors, string(line))
	}
	return len(line), nil
}

var errDown = errors.New("the shop is down")

// machine runs one or two workers, each with a box of its own.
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
	for range 1 + w.random.IntN(2) {
		m.client = w.srv.Client(option.WithHTTPClient(&http.Client{Transport: m}))
		m.boxes = append(m.boxes, w.db.Open(m.client, outbox.WithCallback(w.callBack), outbox.WithDeliveryCallback(w.hearFate),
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
	synctest.Wait()
}

func (w *world) shutDown() {
	synctest.Wait()
	m := w.machine.Swap(nil)
	if m == nil {
		return
	}
	for _, box := range m.boxes {
		require.NoError(w.t, box.Close())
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

// copyLedger returns the database as it is at this moment.
func (w *world) copyLedger() []byte {
	path := w.db.Location + ".copy"
	// Without the pragma, the copy would have stray rows in its pages that the outbox never wrote.
	w.db.Exec("PRAGMA secure_delete = ON; VACUUM INTO ?", path)
	data, err := os.ReadFile(path)
	require.NoError(w.t, errors.Join(err, os.Remove(path)))
	return data
}

// putBack replaces the database of a machine that is down.
func (w *world) putBack(ledger []byte) {
	w.db.SQL.SetMaxIdleConns(0) // closes them, and with the last goes the log
	require.NoFileExists(w.t, w.db.Location+"-wal")
	require.NoError(w.t, os.WriteFile(w.db.Location, ledger, 0o600))
}
