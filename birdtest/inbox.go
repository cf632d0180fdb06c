package birdtest

import (
	"net/http"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/inbox"
)

// WithInbox serves a web page at the server's URL. It shows each message with the
// attempts that it took, and has buttons for faults. Its own requests meet no fault,
// and are not in [Server.Requests]. Under [WithMemoryLimit], a quarter of the limit
// goes to the newest attachments, so that the page can show them.
//
// So that no web site can read it, the server then answers only by an IP address, a name
// without dots, or one given to [WithHostName].
func WithInbox() Option { return set(func(c *config) { c.inbox = true }) }

const buttonOutage = 30 * time.Second

// inboxSource is the server as its page sees it. The server's lock guards it.
type inboxSource struct {
	s    *Server
	page http.Handler
	// serial is that of the last item.
	serial int
	inboxHistory
}

// inboxHistory is all that the page's button clears.
type inboxHistory struct {
	// tabs has the items of each, oldest first.
	tabs map[inbox.Tab][]*item
	byID map[string]*item

	byKey, byReference map[scoped]*timeline
	// inDoubt are those whose senders have yet to learn what came of them, and may look.
	inDoubt []*timeline
	// attachments has a limit of its own, so that a few large files push out no keys.
	attachments ledger
}

func newInboxHistory(attachmentLimit int) inboxHistory {
	return inboxHistory{
		tabs: map[inbox.Tab][]*item{}, byID: map[string]*item{}, byKey: map[scoped]*timeline{}, byReference: map[scoped]*timeline{},
		attachments: ledger{limit: attachmentLimit},
	}
}

func (s *Server) openInbox() {
	s.inbox = &inboxSource{s: s, inboxHistory: newInboxHistory(s.memory.limit / 4)}
	s.inbox.page = inbox.New(s.inbox)
	s.memory.limit -= s.inbox.attachments.limit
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

func (in *inboxSource) Status() inbox.Status {
	s := in.s
	s.mu.Lock()
	defer s.mu.Unlock()
	status := inbox.Status{Weak: s.config.weak, Messages: len(in.tabs[inbox.Messages]), Refused: len(in.tabs[inbox.Refused]), Dropped: len(in.tabs[inbox.Dropped])}
	if s.now().Before(s.downUntil) {
		status.DownUntil = s.downUntil
	}
	for _, fault := range s.script[:min(len(s.script), 10)] {
		status.Spoiling = append(status.Spoiling, fault.String())
	}
	return status
}

// Press sets a state and toggles none, so a page that is out of date cannot do the opposite of what it says.
func (in *inboxSource) Press(button string) bool {
	s := in.s
	s.mu.Lock()
	defer s.mu.Unlock()
	switch button {
	case "lose-answer":
		s.script = append(s.script, DropAfter())
	case "fail-after":
		s.script = append(s.script, StatusAfter(http.StatusInternalServerError))
	case "no-faults":
		s.script = nil
	case "outage-start":
		s.downUntil = s.now().Add(buttonOutage)
	case "outage-end":
		s.downUntil = time.Time{}
	case "weak", "strong":
		s.config.weak = button == "weak"
	case "clear":
		in.forgetAll()
	default:
		return false
	}
	return true
}

// forgetAll leaves the settings, and what a test has set up. It needs the lock.
func (in *inboxSource) forgetAll() {
	s := in.s
	s.emails, s.calls, s.codes = table[*message]{}, table[*call]{}, table[Code]{}
	s.sms, s.whatsApp, s.files = table[*text]{}, table[*text]{}, table[file]{}
	s.requests, s.hooks, s.script, s.downUntil = nil, nil, nil, time.Time{}
	s.memory, in.inboxHistory = ledger{limit: s.memory.limit}, newInboxHistory(in.attachments.limit)
	clear(s.keys)
	clear(s.windows)
	clear(s.wroteAt)
	clear(s.subjects)
}
