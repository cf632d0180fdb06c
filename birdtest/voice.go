package birdtest

import (
	"net/http"
	"slices"
	"strings"
	"time"
)

var (
	phonePattern = shaped(`^\+[1-9][0-9]{3,14}$`, "a number with its + and country code and no spaces, such as +12025550178")

	finalLegStatuses = []string{"answered", "no_answer", "busy", "canceled", "failed", "rejected", "unknown"}
	legStatuses      = append([]string{"ringing", "in_progress"}, finalLegStatuses...)
)

// call is an accepted call, which rings, may be answered, and ends.
type call struct {
	Call
	serial        int
	listedAt      time.Time
	result        string
	answers, ends time.Time
	// trace is served once the call is over. It is nil for one that is not answered.
	trace *traceJSON
	asked bool
}

type callJSON struct {
	ID            string     `json:"id"`
	WorkspaceID   string     `json:"workspace_id"`
	InitialLegID  string     `json:"initial_leg_id"`
	Direction     string     `json:"direction"`
	StartedAt     *time.Time `json:"started_at"`
	EndedAt       *time.Time `json:"ended_at"`
	Live          bool       `json:"live"`
	HasRecording  bool       `json:"has_recording"`
	HasTranscript bool       `json:"has_transcript"`
	Parties       []struct{} `json:"parties"`
	Sequence      struct {
		ID    *string `json:"id"`
		RunID string  `json:"run_id"`
	} `json:"sequence"`
}

type legJSON struct {
	ID          string     `json:"id"`
	CallID      string     `json:"call_id,omitempty"`
	SessionID   string     `json:"session_id,omitempty"`
	WorkspaceID string     `json:"workspace_id"`
	Direction   string     `json:"direction"`
	From        string     `json:"from"`
	To          string     `json:"to"`
	Status      string     `json:"status"`
	Rejection   string     `json:"rejection_reason,omitempty"`
	StartedAt   time.Time  `json:"started_at"`
	AnsweredAt  *time.Time `json:"answered_at"`
	EndedAt     *time.Time `json:"ended_at"`
	DurationMS  *int64     `json:"duration_ms"`
	BillableMS  *int64     `json:"billable_ms"`
}

func (s *Server) createCall(x *exchange) reply {
	body, ok := x.parseBody()
	switch {
	case len(x.body) > 128<<10:
		return x.refusal(http.StatusRequestEntityTooLarge, "The request is over 128 KiB.")
	case !ok:
		return x.refusal(http.StatusBadRequest, "The body is not JSON.")
	}
	o := body.object()
	c := &call{Call: Call{ID: newID("vcs"), LegID: newID("vcl"), Key: x.key, WorkspaceID: x.workspace, JSON: x.body}}
	c.From, c.To = o.take("from").required().matching(phonePattern), o.take("to").required().matching(phonePattern)
	o.take("ringing_timeout_seconds").integer(5, 120)
	sequence := readSequence(o.take("sequence").required())
	if o.close(); len(*body.found) > 0 {
		return x.invalid(*body.found)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.serial++
	c.serial, c.CreatedAt = s.serial, s.now().Truncate(time.Millisecond)
	c.listedAt = c.CreatedAt.Add(s.config.lag())
	s.dial(c, sequence)
	s.calls.add(&s.memory, c.LegID, c, cap(x.body))
	s.showCall(x, c)
	s.announceCall(c)

	snapshot := callJSON{ID: c.ID, WorkspaceID: c.WorkspaceID, InitialLegID: c.LegID, Direction: "outbound", Parties: []struct{}{}}
	snapshot.Sequence.ID, snapshot.Sequence.RunID = orNull(sequence.id), newID("vsr")
	return jsonReply(http.StatusAccepted, snapshot)
}

// dial decides how a call goes. It needs the lock.
func (s *Server) dial(c *call, what sequence) {
	c.result, c.ends = s.config.callResults[c.To], c.CreatedAt.Add(s.config.deliveryTime)
	switch c.RejectionReason = s.overCallRate(c); {
	case c.RejectionReason != "":
		c.result, c.ends = "rejected", c.CreatedAt
	case c.result == "busy", c.result == "canceled":
		c.result = "failed" // as Bird reports an outbound leg
	case c.result == "", c.result == "answered":
		c.result, c.answers = "answered", c.CreatedAt.Add(s.config.deliveryTime/2)
		run := what.run(s.digits[c.To])
		c.Said, c.Digit, c.asked, c.trace = strings.Join(run.said, " "), run.pressed, run.asked, &run.trace
	}
}

// overCallRate returns the reason to reject a new call, if there is one. A call that was
// rejected so counts against neither limit.
func (s *Server) overCallRate(c *call) string {
	limits := s.config.callLimits
	if limits == (callLimits{}) {
		return ""
	}
	var lastSecond, live int
	for _, other := range slices.Backward(s.calls.rows) {
		age := c.CreatedAt.Sub(other.CreatedAt)
		if age >= max(time.Second, s.config.deliveryTime) {
			break
		}
		if other.WorkspaceID != c.WorkspaceID || other.RejectionReason != "" {
			continue
		}
		if age < time.Second {
			lastSecond++
		}
		if other.ends.After(c.CreatedAt) {
			live++
		}
	}
	switch {
	case limits.perSecond > 0 && lastSecond >= limits.perSecond:
		return "calls_per_second_exceeded"
	case limits.atOnce > 0 && live >= limits.atOnce:
		return "concurrent_calls_exceeded"
	}
	return ""
}

// SetDigit has the person at a number press digit, such as "1", whenever a later call asks.
// With an empty one, as by default, they listen and press nothing.
func (s *Server) SetDigit(to, digit string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.digits[typedNumber(to)] = digit
}

// at returns the call's leg as it reads at now.
func (c *call) at(now time.Time) legJSON {
	leg := legJSON{
		ID: c.LegID, CallID: c.ID, WorkspaceID: c.WorkspaceID, Direction: "outbound",
		From: c.From, To: c.To, Status: "ringing", StartedAt: c.CreatedAt,
	}
	var billable int64
	if !c.answers.IsZero() && !now.Before(c.answers) {
		leg.Status, leg.AnsweredAt, billable = "in_progress", &c.answers, c.ends.Sub(c.answers).Milliseconds()
	}
	if !now.Before(c.ends) {
		duration := c.ends.Sub(c.CreatedAt).Milliseconds()
		leg.Status, leg.EndedAt, leg.DurationMS, leg.BillableMS = c.result, &c.ends, &duration, &billable
		leg.Rejection = c.RejectionReason
	}
	return leg
}

// olderNames reports whether x comes by the paths that call a leg a call, and a
// call a session.
func (x *exchange) olderNames() bool { return strings.HasPrefix(x.URL.Path, "/v1/voice/calls") }

func (x *exchange) legFor(leg legJSON) legJSON {
	if x.olderNames() {
		leg.CallID, leg.SessionID = "", leg.CallID
	}
	return leg
}

// withCall serves an endpoint about one leg.
func (s *Server) withCall(serve func(*exchange, *call, time.Time) reply) func(*exchange) reply {
	return func(x *exchange) reply {
		s.mu.Lock()
		defer s.mu.Unlock()
		c, now := s.calls.byID[x.PathValue("id")], s.now()
		if c == nil || !x.visible(c.WorkspaceID, c.listedAt, now) {
			return x.refusal(http.StatusNotFound, "No such leg.")
		}
		return x.filters().unless(serve(x, c, now))
	}
}

func getLeg(x *exchange, c *call, now time.Time) reply {
	return jsonReply(http.StatusOK, x.legFor(c.at(now)))
}

func getTrace(x *exchange, c *call, now time.Time) reply {
	if c.trace == nil || now.Before(c.ends) {
		return x.refusal(http.StatusNotFound, "The leg has no trace.")
	}
	return jsonReply(http.StatusOK, c.trace)
}

func (s *Server) listLegs(x *exchange) reply {
	f := x.filters()
	statuses := finalLegStatuses
	if text := f.text("status"); text != "" {
		statuses = strings.Split(text, ",")
	}
	if slices.ContainsFunc(statuses, func(status string) bool { return !slices.Contains(legStatuses, status) }) {
		f.refuse("status", "must be among "+strings.Join(legStatuses, ", "))
	}
	callParam := "call_id"
	if x.olderNames() {
		callParam = "session_id"
	}
	direction, callID := f.oneOf("direction", []string{"inbound", "outbound"}), f.text(callParam)
	from, to, number := wholeNumber(f.text("from")), wholeNumber(f.text("to")), f.text("number")
	after, before := f.time("started_after"), f.time("started_before")
	sip := f.text("sip_trunk_id") + f.text("tag") // which no created call has

	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	matches := func(c *call) bool {
		return x.visible(c.WorkspaceID, c.listedAt, now) && sip == "" && admits(direction, "outbound") &&
			admits(callID, c.ID) && admits(from, c.From) && admits(to, c.To) &&
			(strings.Contains(c.From, number) || strings.Contains(c.To, number)) &&
			!c.CreatedAt.Before(after) && (before.IsZero() || !c.CreatedAt.After(before)) &&
			slices.Contains(statuses, c.at(now).Status)
	}
	serial := func(c *call) int { return c.serial }
	return page(f, newestFirst(s.calls.rows, serial, matches, func(c *call) legJSON { return x.legFor(c.at(now)) }))
}

// wholeNumber takes a filter's number with a +, with 00, or bare.
func wholeNumber(filter string) string {
	if filter == "" {
		return ""
	}
	return "+" + strings.TrimPrefix(strings.TrimPrefix(filter, "+"), "00")
}
