package birdtest

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/inbox"
)

// WithInbox serves a web page at the server's URL. It shows each message with the
// attempts that it took, has buttons for faults, and lets a person write in. Its own requests
// meet no fault, and are not in [Server.Requests]. Under [WithMemoryLimit], a quarter of
// the limit goes to the newest attachments, so that the page can show them.
//
// So that no web site can read it, the server then answers only by an IP address, a name
// without dots, or one given to [WithHostName].
func WithInbox() Option { return set(func(c *config) { c.inbox = true }) }

func (s *Server) openInbox() {
	s.inbox = inbox.New(pageServer{s})
	s.page = s.inbox.Handler(s.config.origins)
	s.attachments.limit = s.memory.limit / 4
	s.memory.limit -= s.attachments.limit
}

// isForThePage also takes what a browser asks for by itself, such as an icon, so that it uses up no fault.
func (s *Server) isForThePage(r *http.Request) bool {
	if s.inbox == nil || inbox.Owns(r.URL.Path) {
		return s.inbox != nil
	}
	_, handled := s.handled.Handler(r)
	isAPI := strings.HasPrefix(r.URL.Path, "/v1/") || strings.HasPrefix(r.URL.Path, filesPath) || handled != ""
	return !isAPI && isRead(r.Method) && r.Header.Get("Authorization") == ""
}

// pageServer is the server as its page sees it.
type pageServer struct{ s *Server }

func (p pageServer) Lock()                            { p.s.mu.Lock() }
func (p pageServer) Unlock()                          { p.s.mu.Unlock() }
func (p pageServer) Now() time.Time                   { return p.s.now() }
func (p pageServer) Remember(size int, forget func()) { p.s.memory.add(size, forget) }

func (p pageServer) Controls() inbox.Controls {
	const most = 10
	s := p.s
	controls := inbox.Controls{Weak: s.config.weak}
	if s.now().Before(s.downUntil) {
		controls.DownUntil = s.downUntil
	}
	next := slices.Concat(s.pressed, s.script[:min(len(s.script), most)])
	for _, fault := range next[:min(len(next), most)] {
		controls.Spoiling = append(controls.Spoiling, fault.String())
	}
	return controls
}

// Press sets a state and toggles none, so a page that is out of date cannot do the opposite of what it says.
func (p pageServer) Press(button string) bool {
	const outage = 30 * time.Second
	s := p.s
	switch button {
	case "lose-answer":
		s.pressed = append(s.pressed, DropAfter())
	case "fail-after":
		s.pressed = append(s.pressed, StatusAfter(http.StatusInternalServerError))
	case "no-faults":
		s.script, s.pressed = nil, nil
	case "outage-start":
		s.downUntil = s.now().Add(outage)
	case "outage-end":
		s.downUntil = time.Time{}
	case "weak", "strong":
		s.config.weak = button == "weak"
	case "clear":
		s.forgetAll()
	default:
		return false
	}
	return true
}

// pagesKey is the API key that the page suggests.
const pagesKey = "bk_us1_test"

func (p pageServer) Receive(m inbox.Incoming) (id string, err error) {
	if m.Answers != "" {
		return p.s.receiveReply(m.Answers, m.Text)
	}
	if m.Workspace == "" {
		m.Workspace = p.s.workspaceOf(pagesKey)
	}
	return p.s.receive(m.Workspace, written(strings.ToLower(string(m.Kind)), m.From, m.To, m.Text)), nil
}

// forgetAll leaves the settings, and what a test has set up. It needs the lock.
func (s *Server) forgetAll() {
	s.emails, s.calls, s.codes = table[*message]{}, table[*call]{}, table[Code]{}
	s.sms, s.whatsApp, s.files = table[*text]{}, table[*text]{}, table[file]{}
	s.requests, s.hooks, s.script, s.pressed, s.downUntil = nil, nil, nil, nil, time.Time{}
	s.memory, s.attachments = ledger{limit: s.memory.limit}, ledger{limit: s.attachments.limit}
	s.inbox.Clear()
	clear(s.keys)
	clear(s.windows)
	clear(s.wroteAt)
	clear(s.subjects)
}
