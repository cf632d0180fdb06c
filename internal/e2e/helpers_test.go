package e2e_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	secretKey    = "bk_eu1_s3cretS3cretS3cret"
	acceptedBody = `{"id":"em_1","status":"accepted"}`
)

// answer is a canned reply. With no status it is a broken connection.
type answer struct {
	status int
	body   string
	header []string // name, value, …
}

func coded(status int, code string, header ...string) answer {
	return answer{status, `{"error":{"code":"` + code + `","name":"Canned","request_id":"req_1"}}`, header}
}

func (a answer) write(w http.ResponseWriter) {
	for i := 0; i < len(a.header); i += 2 {
		w.Header().Add(a.header[i], a.header[i+1])
	}
	w.WriteHeader(a.status)
	_, _ = io.WriteString(w, a.body)
}

// script gives its answers in order, the last one for ever, and keeps the requests.
type script struct {
	// lists is set if the answers are for look-ups too. Otherwise those are refused, and not kept.
	lists    bool
	mu       sync.Mutex
	answers  []answer
	requests []*http.Request
	times    []time.Time
}

func (s *script) next(r *http.Request) answer {
	_, _ = io.Copy(io.Discard, r.Body)
	if isLookup(r.Header) && !s.lists {
		return coded(403, "E09999")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests, s.times = append(s.requests, r), append(s.times, time.Now())
	return s.answers[min(len(s.requests), len(s.answers))-1]
}

func (s *script) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.requests)
}

func (s *script) RoundTrip(r *http.Request) (*http.Response, error) {
	a := s.next(r)
	if a.status == 0 {
		return nil, errors.New("connection reset")
	}
	recorder := httptest.NewRecorder()
	a.write(recorder)
	return recorder.Result(), nil
}

func (s *script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a := s.next(r)
	if a.status == 0 {
		panic(http.ErrAbortHandler)
	}
	a.write(w)
}

func newClient(t *testing.T, baseURL string, transport http.RoundTripper, opts ...option.RequestOption) *bird.Client {
	t.Helper()
	client, err := bird.NewClient(append([]option.RequestOption{
		option.WithAPIKey(secretKey), option.WithBaseURL(baseURL), option.WithHTTPClient(&http.Client{Transport: transport}),
	}, opts...)...)
	require.NoError(t, err)
	return client
}

// mocked returns a client whose transport is a script.
func mocked(t *testing.T, answers ...answer) (*bird.Client, *script) {
	t.Helper()
	s := &script{answers: answers}
	return newClient(t, "http://127.0.0.1:1", s), s
}

// served returns a client for a handler on a loopback socket.
func served(t *testing.T, handler http.Handler, opts ...option.RequestOption) *bird.Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return newClient(t, server.URL, server.Client().Transport, append(opts, testkit.Quick)...)
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func posts(srv *birdtest.Server) (requests []birdtest.Request) {
	for _, r := range srv.Requests() {
		if r.Method == http.MethodPost && strings.HasPrefix(r.Path, "/v1/") {
			requests = append(requests, r)
		}
	}
	return requests
}

func isLookup(header http.Header) bool {
	return strings.HasSuffix(header.Get("User-Agent"), "(look-up)")
}

// listing returns a client that gets one answer to every look-up.
func listing(t *testing.T, page answer) (*bird.Client, *script) {
	t.Helper()
	client, s := mocked(t, page)
	s.lists = true
	return client, s
}
