package birdtest

import (
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	phonePattern    = regexp.MustCompile(`^\+[1-9][0-9]{3,14}$`)
	nodePattern     = regexp.MustCompile(`^[a-z][a-z0-9_]{0,63}$`)
	sequencePattern = idPattern("vsq")

	finalLegStatuses = []string{"answered", "no_answer", "busy", "canceled", "failed", "rejected", "unknown"}
	legStatuses      = append([]string{"ringing", "in_progress"}, finalLegStatuses...)
)

// call is an accepted call, which rings, may be answered, and ends.
type call struct {
	Call
	serial        int
	result        string
	answers, ends time.Time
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
	sequenceID := readSequence(o.take("sequence").required())
	if o.close(); len(*body.found) > 0 {
		return x.invalid(*body.found)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.serial++
	c.serial, c.CreatedAt, c.result = s.serial, s.now().Truncate(time.Millisecond), s.config.callResults[c.To]
	c.ends = c.CreatedAt.Add(s.config.deliveryTime)
	if c.result == "busy" || c.result == "canceled" {
		c.result = "failed" // as Bird reports an outbound leg
	}
	if c.result == "" || c.result == "answered" {
		c.result, c.answers = "answered", c.CreatedAt.Add(s.config.deliveryTime/2)
	}
	s.calls.add(&s.memory, c.LegID, c, cap(x.body))
	s.announceCall(c)

	snapshot := callJSON{ID: c.ID, WorkspaceID: c.WorkspaceID, InitialLegID: c.LegID, Direction: "outbound", Parties: []struct{}{}}
	snapshot.Sequence.ID, snapshot.Sequence.RunID = orNull(sequenceID), newID("vsr")
	return jsonReply(http.StatusAccepted, snapshot)
}

func readSequence(v value) (id string) {
	o := v.object()
	defer o.close()
	if o.has("id") == o.has("definition") {
		o.refuse("needs exactly one of id and definition")
	}
	entry := o.take("entry_node_id").required()
	if slices.Contains([]string{"true", "false", "null", "in"}, entry.matching(nodePattern)) {
		entry.refuse("is a reserved word")
	}
	o.take("trigger_data").required().freeForm(16 << 10)

	definition := o.take("definition").object()
	definition.take("schema_version").required().integer(1, 1)
	definition.take("expression_environment").required().oneOf("bird.cel.v1")
	for _, node := range definition.take("nodes").required().list(0, math.MaxInt) {
		node.object()
	}
	definition.take("settings").object()
	definition.take("presentation").object()
	definition.close()
	return o.take("id").matching(sequencePattern)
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

func (s *Server) getLeg(x *exchange) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	c, now := s.calls.byID[x.PathValue("id")], s.now()
	if c == nil || !s.visible(x, c.WorkspaceID, c.CreatedAt, now) {
		return x.refusal(http.StatusNotFound, "No such leg.")
	}
	return x.filters().unless(jsonReply(http.StatusOK, x.legFor(c.at(now))))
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
	var rows []row[legJSON]
	for _, c := range slices.Backward(s.calls.rows) {
		if s.visible(x, c.WorkspaceID, c.CreatedAt, now) && sip == "" && admits(direction, "outbound") &&
			admits(callID, c.ID) && admits(from, c.From) && admits(to, c.To) &&
			(strings.Contains(c.From, number) || strings.Contains(c.To, number)) &&
			!c.CreatedAt.Before(after) && (before.IsZero() || !c.CreatedAt.After(before)) &&
			slices.Contains(statuses, c.at(now).Status) {
			rows = append(rows, row[legJSON]{-c.serial, func() legJSON { return x.legFor(c.at(now)) }})
		}
	}
	return page(f, rows)
}

// wholeNumber takes a filter's number with a +, with 00, or bare.
func wholeNumber(filter string) string {
	if filter == "" {
		return ""
	}
	return "+" + strings.TrimPrefix(strings.TrimPrefix(filter, "+"), "00")
}
