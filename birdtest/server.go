// Package birdtest is a stand-in for Bird, for tests of code that sends through
// it, and above all of what that code does when things fail.
//
//	srv := birdtest.New(t)
//	srv.Inject(birdtest.DropAfter()) // accept the next request, and lose the answer
//	_, err := srv.Client().Email.Send(ctx, params)
//	// err == nil, len(srv.Requests()) == 2, len(srv.Emails()) == 1
//
// It follows Bird's public documents and has not been compared with the live
// service. Where they give no error code it answers E00000, which is not Bird's.
// It shares no encoding or validation code with the client.
package birdtest

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/inbox"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/transport"
)

// APIKey is the key of the clients that [Server.Client] returns. The server
// takes any key of the form bk_{region}_{token}, and gives each a workspace of
// its own, unless [WithSharedWorkspace] says otherwise.
const APIKey = "bk_us1_standin000000"

// TB is the part of testing.TB that [New] uses.
type TB interface {
	Helper()
	Cleanup(func())
	Fatal(args ...any)
}

// Server is a running stand-in. It is safe for concurrent use.
type Server struct {
	// URL is the base URL, such as "http://127.0.0.1:41231".
	URL string

	config    config
	http      *httptest.Server
	transport *http.Transport
	builtIn   *http.ServeMux
	handled   *http.ServeMux    // the routes of Handle
	policies  map[string]string // by route; only built-in routes
	uploads   chan struct{}     // slots for large bodies, under a memory limit
	life      context.Context
	stop      context.CancelFunc
	workers   sync.WaitGroup
	inbox     *inbox.Inbox // nil without WithInbox
	page      http.Handler // the inbox's
	// startWebhooks starts their delivery, once there is a subscriber.
	startWebhooks func()

	mu             sync.Mutex
	skew           time.Duration
	advanced       chan struct{} // closed and replaced by Advance
	script         []Fault
	pressed        []Fault            // those of the inbox's buttons
	access         map[string]*access // by API key
	choose         func(Request) Fault
	downUntil      time.Time
	arrivals       int
	serial         int // of the last message or call
	requests       []*Request
	keys           map[scoped]*keyRecord
	windows        map[scoped]*window
	emails         table[*message]
	calls          table[*call]
	sms, whatsApp  table[*text]
	files          table[file]
	codes          table[Code]
	fates          map[scoped][]string  // by channel and recipient
	emailFates     map[string]string    // by address, the name in the sandbox that it goes like
	digits         map[string]string    // by number
	wroteAt        map[scoped]time.Time // by contact
	subjects       map[scoped]*subject
	emailBlocks    suppressions
	smsBlocks      suppressions
	whatsAppBlocks suppressions
	unsubscribed   map[string]bool // by address, in lower case
	endpoints      collection[*endpoint]
	memory         ledger
	attachments    ledger      // the inbox's, apart so that a few large files push out no keys
	hooks          []*delivery // by due time
	hookAdded      chan struct{}
}

// scoped is a name within one workspace.
type scoped struct{ workspace, name string }

// New starts a server that is closed when the test ends.
func New(tb TB, opts ...Option) *Server {
	tb.Helper()
	s, err := Start(opts...)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(s.Close)
	return s
}

// Start starts a server, on a free loopback port unless an option says
// otherwise. The caller closes it.
func Start(opts ...Option) (*Server, error) {
	s := &Server{
		config:       config{deliveryTime: 100 * time.Millisecond, quotas: map[string]quota{}, callResults: map[string]string{}, workspaces: map[string]string{}},
		builtIn:      http.NewServeMux(),
		handled:      http.NewServeMux(),
		policies:     map[string]string{},
		uploads:      make(chan struct{}, 2),
		advanced:     make(chan struct{}),
		keys:         map[scoped]*keyRecord{},
		windows:      map[scoped]*window{},
		fates:        map[scoped][]string{},
		access:       map[string]*access{},
		emailFates:   map[string]string{},
		digits:       map[string]string{},
		wroteAt:      map[scoped]time.Time{},
		subjects:     map[scoped]*subject{},
		unsubscribed: map[string]bool{},
		hookAdded:    make(chan struct{}, 1),
	}
	for _, opt := range append([]Option{WithListLag(0)}, opts...) {
		if err := opt(&s.config); err != nil {
			return nil, fmt.Errorf("birdtest: %w", err)
		}
	}
	s.choose, s.memory.limit = s.config.faults, s.config.memoryLimit
	s.skew = s.config.clockOffset
	s.startWebhooks = sync.OnceFunc(func() { s.workers.Go(s.deliverWebhooks) })
	s.routes()
	if s.config.inbox {
		s.openInbox()
	}
	s.life, s.stop = context.WithCancel(context.Background())
	if err := s.listen(); err != nil {
		s.stop()
		return nil, fmt.Errorf("birdtest: %w", err)
	}
	if s.config.webhook != nil {
		s.startWebhooks()
	}
	return s, nil
}

var errOutage = errors.New("connection refused: the stand-in is down")

func (s *Server) listen() error {
	s.transport = transport.NewHTTPTransport()
	s.transport.Proxy = nil
	dial := s.transport.DialContext

	var listener net.Listener
	if s.config.inMemory {
		pipes := newPipeListener()
		listener, dial = pipes, pipes.dial
	} else {
		var err error
		if listener, err = new(net.ListenConfig).Listen(s.life, "tcp", cmp.Or(s.config.addr, "127.0.0.1:0")); err != nil {
			return err
		}
	}
	s.transport.DialContext = func(ctx context.Context, network, addr string) (net.Conn, error) {
		if s.down() {
			return nil, &net.OpError{Op: "dial", Net: network, Err: errOutage}
		}
		return dial(ctx, network, addr)
	}

	s.http = &httptest.Server{Listener: listener, EnableHTTP2: s.config.http2, Config: &http.Server{
		Handler:           s,
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}}
	if s.config.http2 {
		s.http.StartTLS()
		s.transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		s.transport.TLSClientConfig.RootCAs.AddCert(s.http.Certificate())
	} else {
		s.http.Start()
	}
	s.URL = s.http.URL
	return nil
}

// Close stops the server, and cuts off the requests in flight.
func (s *Server) Close() {
	s.stop()
	s.http.CloseClientConnections()
	s.http.Close()
	s.transport.CloseIdleConnections()
	s.workers.Wait()
}

// Client returns a client for this server, with opts applied last. It panics
// if they are invalid.
func (s *Server) Client(opts ...option.RequestOption) *bird.Client {
	base := []option.RequestOption{option.WithAPIKey(APIKey), option.WithBaseURL(s.URL), option.WithHTTPClient(s.HTTPClient())}
	if s.config.addr != "" { // which can be on another interface
		base = append(base, option.WithInsecureHTTP())
	}
	client, err := bird.NewClient(append(base, opts...)...)
	if err != nil {
		panic(err)
	}
	return client
}

// HTTPClient returns an HTTP client that reaches the server, also in memory or over TLS.
func (s *Server) HTTPClient() *http.Client {
	if s.inbox != nil {
		return &http.Client{Transport: notingTransport{s.transport, s}}
	}
	return &http.Client{Transport: s.transport}
}

// Now returns the time by the server's clock.
func (s *Server) Now() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.now()
}

func (s *Server) now() time.Time { return time.Now().Add(s.skew).UTC() }

// Advance moves the server's clock forward: keys expire, locks lapse, quotas
// refill and mail is delivered. The client's clock stays; to move both, sleep
// in testing/synctest with [InMemory].
func (s *Server) Advance(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.skew += max(d, 0)
	close(s.advanced)
	s.advanced = make(chan struct{})
}

// sleepUntil waits for a time on the server's clock. It returns false if the
// server closes first, or wake delivers.
func (s *Server) sleepUntil(t time.Time, wake <-chan struct{}) bool {
	for {
		s.mu.Lock()
		left, advanced := t.Sub(s.now()), s.advanced
		s.mu.Unlock()
		if left <= 0 {
			return true
		}
		select {
		case <-time.After(left):
		case <-advanced:
		case <-wake:
			return false
		case <-s.life.Done():
			return false
		}
	}
}
