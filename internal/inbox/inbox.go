// Package inbox is the web page of the stand-in. The stand-in tells it what happened, and it works out
// what to say of that. All that it shows is untrusted.
package inbox

import (
	"net/url"
	"sync"
	"time"
)

// Server is the stand-in, as the page sees it. Its lock guards the inbox too. The page holds that to call
// the other methods here, and the stand-in holds it to call those of [Inbox].
type Server interface {
	sync.Locker
	Now() time.Time
	// Remember counts some bytes against the memory limit. Once they are the oldest past it, it calls forget.
	Remember(size int, forget func())
	Controls() Controls
	// Press sets what a button is for, and returns false if there is no such button.
	Press(button string) bool
	// Receive has a person write in, and returns the id of their message.
	Receive(Incoming) (id string, err error)
}

// Controls are what the buttons have set.
type Controls struct {
	Weak bool
	// DownUntil is zero unless there is an outage.
	DownUntil time.Time
	// Spoiling names the faults that the next requests will meet.
	Spoiling []string
}

// Incoming is an SMS or a WhatsApp message that a person writes.
type Incoming struct {
	Text string
	// Answers is the id of an earlier message. If it is set, that decides the rest.
	Answers string

	Kind     Kind
	From, To string
	// Workspace is that of the latest request, and is empty if there was none.
	Workspace string
}

// Request is one that has arrived.
type Request struct {
	ID, Workspace, Method, Key string
	URL                        *url.URL
	Body                       []byte
	// Fault names the one that it meets, if any. IsSlow is set if that makes it outlast its sender's patience.
	Fault  string
	IsSlow bool
	IsRead bool
	// IsLookup is set if it says that it is a client's look for a send in doubt.
	IsLookup bool

	line    *timeline
	attempt *attempt
	// sent counts its messages.
	sent int
}

// Ending is what came of a request.
type Ending struct {
	Executed bool
	// Result is what the server itself made of the request, and is zero if a fault kept it from that.
	// IsRecalled is set if it is that of an earlier request under the key.
	Result     Reply
	IsRecalled bool
	// AtFault has the places in a batch of the messages that a refusal is about, where that does not name them itself.
	AtFault []int
	// Answer is what the server sent, and is zero if that was nothing.
	Answer Reply
	Loss   Loss
}

// Reply is a status with its body.
type Reply struct {
	Status int
	Body   []byte
}

// Loss is what kept a sender from getting an answer, other than a broken connection.
type Loss int

// The losses.
const (
	NoLoss Loss = iota
	CutOff
	SenderLeft
	ServerDown
	// NoConnection is for a request that never left its sender. Its body is not known.
	NoConnection
)

// Inbox has all that the page shows.
type Inbox struct {
	server Server
	// serial is that of the last item, and workspace that of the last request.
	serial    int
	workspace string
	history
}

// history is all that the page's button clears.
type history struct {
	// tabs has the items of each, oldest first.
	tabs      map[tab][]*item
	forgotten map[tab]int
	byID      map[string]*item
	// copies has the messages of each identity, oldest first.
	copies map[identity][]*item

	byKey, byReference map[scoped]*timeline
	// inDoubt are those whose senders have yet to learn what came of them, and may look.
	inDoubt []*timeline
}

// scoped is a name within one workspace.
type scoped struct{ workspace, name string }

// New returns an empty inbox.
func New(server Server) *Inbox {
	in := &Inbox{server: server}
	in.Clear()
	return in
}

// Clear forgets all. The server must not call any earlier forget after that.
func (in *Inbox) Clear() {
	in.history = history{
		tabs:        map[tab][]*item{},
		forgotten:   map[tab]int{},
		byID:        map[string]*item{},
		copies:      map[identity][]*item{},
		byKey:       map[scoped]*timeline{},
		byReference: map[scoped]*timeline{},
	}
}
