package outbox_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

// rig is an outbox with short waits, in front of a stand-in.
type rig struct {
	*dbtest.Box
	t      *testing.T
	db     *dbtest.DB
	srv    *birdtest.Server
	client *bird.Client
	log    *logbook
}

func newRig(t *testing.T, db *dbtest.DB, srv *birdtest.Server, opts ...outbox.Option) *rig {
	client := srv.Client(option.WithBackoff(time.Millisecond, time.Millisecond), option.WithTimeout(dbtest.Patience))
	r := &rig{t: t, db: db, srv: srv, client: client, log: new(logbook)}
	r.Box = db.Open(r.client, append([]outbox.Option{
		outbox.WithBackoff(time.Millisecond, 10*time.Millisecond), outbox.WithListLag(0), outbox.WithLogger(slog.New(slog.NewTextHandler(r.log, nil))),
	}, opts...)...)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(r.log)
		}
	})
	return r
}

// each runs a test on both databases, with the default stand-in.
func each(t *testing.T, test func(*testing.T, *rig), opts ...birdtest.Option) {
	dbtest.Both(t, func(t *testing.T, db *dbtest.DB) { test(t, newRig(t, db, db.Server(opts...))) })
}

type logbook struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logbook) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logbook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (r *rig) awaitLog(text string) {
	r.t.Helper()
	dbtest.Until(r.t, "the log has "+text, func() bool { return strings.Contains(r.log.String(), text) })
}

func email(name string) bird.EmailSendParams {
	return bird.EmailSendParams{From: "shop@yourdomain.com", To: []string{"delivered+" + name + "@messagebird.dev"}, Subject: "For " + name, Text: "Hello."}
}

// emails has the keys notice/000, notice/001 and so on.
func emails(n int) []outbox.Email {
	all := make([]outbox.Email, n)
	for i := range all {
		all[i] = outbox.Email{Key: fmt.Sprintf("notice/%03d", i), Params: email(fmt.Sprint(i))}
	}
	return all
}

func (r *rig) enqueue(keys ...string) {
	r.t.Helper()
	for _, key := range keys {
		_, err := r.EnqueueEmail(r.t.Context(), key, email(key))
		require.NoError(r.t, err)
	}
}

func (r *rig) enqueueAll(all []outbox.Email) {
	r.t.Helper()
	_, err := r.EnqueueEmails(r.t.Context(), all)
	require.NoError(r.t, err)
}

func (r *rig) call(key string) *bird.Operation {
	op, err := r.client.Voice.Calls.PrepareCreate(bird.VoiceCallsCreateParams{
		From: "+12025550143", To: "+12025550178", Sequence: bird.Say("Your order is ready.", "en-US"),
	}, option.WithIdempotencyKey(key))
	require.NoError(r.t, err)
	return op
}

func (r *rig) posts() (posts []birdtest.Request) {
	for _, request := range r.srv.Requests() {
		if request.Method == http.MethodPost {
			posts = append(posts, request)
		}
	}
	return posts
}

// references lists those of the emails that the server accepted.
func (r *rig) references() (references []string) {
	for _, sent := range r.srv.Emails() {
		references = append(references, sent.Reference)
	}
	return references
}

// spoilOnce gives each request that is due one attempt, spoiled by fault, and leaves the
// outbox stopped with the next steps up to an hour off.
func (r *rig) spoilOnce(fault birdtest.Fault) {
	r.t.Helper()
	r.srv.SetFaults(func(birdtest.Request) birdtest.Fault { return fault })
	defer r.srv.SetFaults(nil)
	box := r.db.Open(r.client, outbox.WithBackoff(time.Hour, time.Hour))
	defer box.Start(r.t)()
	dbtest.Until(r.t, "every request has failed", func() bool { return r.db.Count("@bird_outbox_requests WHERE failure = 'null' OR lease <> ''") == 0 })
}

// pass has time go by for the ledger and for the server.
func (r *rig) pass(d time.Duration) {
	if r.db.Pass(d); !r.db.Virtual {
		r.srv.Advance(d)
	}
}

// virtual runs a test that waits for long, and so only on SQLite.
func virtual(t *testing.T, test func(*testing.T, *rig), opts ...birdtest.Option) {
	dbtest.Virtual(t, func(t *testing.T, db *dbtest.DB) { test(t, newRig(t, db, db.Server(opts...))) })
}

// usual opens another box, with the default waits.
func (r *rig) usual(client *bird.Client, opts ...outbox.Option) *dbtest.Box {
	return r.db.Open(client, append([]outbox.Option{outbox.WithLogger(slog.New(slog.NewTextHandler(r.log, nil)))}, opts...)...)
}

func always(fault birdtest.Fault) func(birdtest.Request) birdtest.Fault {
	return func(birdtest.Request) birdtest.Fault { return fault }
}

// on spoils every request that has a method.
func on(method string, fault birdtest.Fault) func(birdtest.Request) birdtest.Fault {
	return func(r birdtest.Request) birdtest.Fault { return map[string]birdtest.Fault{method: fault}[r.Method] }
}

// through returns a client whose requests pass a function first.
func (r *rig) through(before func(*http.Request) *http.Response, opts ...option.RequestOption) *bird.Client {
	return r.srv.Client(append(opts, option.WithHTTPClient(&http.Client{Transport: detour{r.srv.HTTPClient().Transport, before}}))...)
}

// detour lets a function delay a request, or answer it.
type detour struct {
	next   http.RoundTripper
	before func(*http.Request) *http.Response
}

func (d detour) RoundTrip(request *http.Request) (*http.Response, error) {
	if answer := d.before(request); answer != nil {
		return answer, nil
	}
	return d.next.RoundTrip(request)
}

func (r *rig) emailLane() outbox.LaneStats {
	r.t.Helper()
	stats, err := r.Stats(r.t.Context())
	require.NoError(r.t, err)
	for _, lane := range stats.Lanes {
		if lane.Lane == "POST /v1/email/messages" {
			return lane
		}
	}
	return outbox.LaneStats{}
}

func (r *rig) retry(key string) {
	r.t.Helper()
	_, err := r.Retry(r.t.Context(), key)
	require.NoError(r.t, err)
}
