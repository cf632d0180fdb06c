package birdtest

import (
	"encoding/json"
	"net/http"
	"time"
)

// Request is a request that arrived whole. Its header and body must not be modified.
type Request struct {
	// Number counts arrivals from 1.
	Number int
	Time   time.Time
	Method string
	// Path includes the query.
	Path   string
	Header http.Header
	Body   []byte
	// Key is the Idempotency-Key.
	Key string

	// The rest is set once the server has decided on its answer.

	Fault Fault
	// Executed reports that this very request took effect.
	Executed bool
	// Status is zero if no answer was sent.
	Status   int
	Replayed bool
}

// Email is an accepted email. Addresses are bare, without their names.
type Email struct {
	ID string
	// Key is the Idempotency-Key of its request, which a batch shares.
	Key         string
	WorkspaceID string
	CreatedAt   time.Time
	From        string
	To, Cc, Bcc []string
	Subject     string
	HTML, Text  string
	// Template is an id or a slug. Parameters are the template's, or else those of the inline content. Their
	// numbers are json.Number.
	Template    string
	Parameters  map[string]any
	Headers     map[string]string
	Category    string
	Reference   string
	Attachments []Attachment
	Canceled    bool
	// JSON is the message as it was sent.
	JSON json.RawMessage
}

// Attachment is a file of an accepted email.
type Attachment struct {
	Filename    string
	ContentType string
	Content     []byte
}

// Call is an accepted voice call.
type Call struct {
	ID          string
	LegID       string
	Key         string
	WorkspaceID string
	CreatedAt   time.Time
	From, To    string
	// Said is all that its inline sequence speaks, and Digit what is pressed when that asks.
	// Both are empty for a call that is not answered.
	Said, Digit string
	// RejectionReason is set for a call that was over [WithCallLimits], and so never rang.
	RejectionReason string
	// JSON is the request as it was sent.
	JSON json.RawMessage
}

// Requests returns every request so far, in the order of arrival.
func (s *Server) Requests() []Request {
	return snapshot(s, &s.requests, func(r *Request) Request { return *r })
}

// Emails returns every email accepted so far, in all workspaces, oldest first.
func (s *Server) Emails() []Email {
	return snapshot(s, &s.emails.rows, func(m *message) Email { return m.Email })
}

// Calls returns every call accepted so far, in all workspaces, oldest first.
func (s *Server) Calls() []Call {
	return snapshot(s, &s.calls.rows, func(c *call) Call { return c.Call })
}

func snapshot[Row, View any](s *Server, rows *[]Row, view func(Row) View) []View {
	s.mu.Lock()
	defer s.mu.Unlock()
	views := make([]View, len(*rows))
	for i, row := range *rows {
		views[i] = view(row)
	}
	return views
}

func (s *Server) arrive(x *exchange) Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.arrivals++
	x.record = &Request{
		Number: s.arrivals, Time: s.now(), Method: x.Method, Path: x.URL.RequestURI(),
		Header: x.Header, Body: x.body, Key: x.key,
	}
	if s.config.memoryLimit == 0 {
		s.requests = append(s.requests, x.record)
	}
	return *x.record
}

func (s *Server) depart(x *exchange, answer reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	x.record.Fault, x.record.Status, x.record.Replayed = x.fault, answer.status, answer.replayed
	s.end(x, answer)
}
