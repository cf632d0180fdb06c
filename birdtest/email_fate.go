package birdtest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird"
)

// message is an accepted email, with all that will ever happen to it.
type message struct {
	Email
	serial      int
	listedAt    time.Time
	view        messageJSON
	recipients  []*recipient
	canceledAt  time.Time
	hasCategory bool
	placeholder bool // a recipient is at a domain that Bird refuses
}

type recipient struct {
	id, role string
	address  addressJSON
	events   []eventJSON // by time, future ones too
}

const sandboxDomain = "@messagebird.dev"

// sandbox has the steps after acceptance for each name at Bird's sandbox. Any other is delivered.
var sandbox = func() map[string][]eventJSON {
	step := func(status string, class int, trouble troubleJSON) eventJSON {
		return eventJSON{Type: "email." + status, BounceClass: class, troubleJSON: trouble}
	}
	processed, delivered := eventJSON{Type: "email.processed"}, eventJSON{Type: "email.delivered"}
	steps := map[string][]eventJSON{
		"delivered":  {processed, delivered},
		"bounce":     {processed, step("bounced", 10, troubleJSON{BounceType: "hard", BounceCode: "550", BounceDescription: "no such mailbox"})},
		"softbounce": {processed, step("bounced", 20, troubleJSON{BounceType: "soft", BounceCode: "451", BounceDescription: "mailbox unavailable"})},
		"deferred":   {processed, step("deferred", 21, troubleJSON{BounceType: "soft", BounceCode: "451", BounceDescription: "try again later"})},
		"complaint":  {processed, delivered, {Type: "email.complained"}},
		"suppressed": {step("rejected", 0, troubleJSON{RejectionReason: "recipient_suppressed"})},
		"reject":     {step("rejected", 0, troubleJSON{RejectionReason: "transmission_failed"})},
	}
	steps["hardbounce"], steps["delay"], steps["spam"] = steps["bounce"], steps["deferred"], steps["complaint"]
	return steps
}()

// sandboxNames has the one whose steps end in each status.
var sandboxNames = map[bird.EmailStatus]string{
	bird.EmailStatusDelivered:  "delivered",
	bird.EmailStatusBounced:    "bounce",
	bird.EmailStatusComplained: "complaint",
	bird.EmailStatusDeferred:   "deferred",
	bird.EmailStatusRejected:   "reject",
}

// SetEmailFate has each later email to an address end as bounced, complained, deferred, rejected or, as by
// default, delivered. It panics for any other status.
//
// A bounce is a hard one. When it comes it suppresses the address in that workspace, with an
// email_suppression.created event, so that later mail is accepted and then rejected. A complaint does that for all
// but transactional mail. An address of Bird's own sandbox is never suppressed.
func (s *Server) SetEmailFate(address string, status bird.EmailStatus) {
	if sandboxNames[status] == "" {
		panic(fmt.Errorf("birdtest: an email cannot be made to end as %q; choose bounced, complained, deferred, rejected or delivered", status))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.emailFates[typedAddress(address)] = sandboxNames[status]
}

// stepsFor returns those after a message's acceptance, for one of its recipients. It needs the lock.
func (s *Server) stepsFor(m *message, address string) []eventJSON {
	if s.blocksEmail(m, address) {
		return sandbox["suppressed"]
	}
	address = strings.ToLower(address)
	name, inSandbox := strings.CutSuffix(address, sandboxDomain)
	name, _, _ = strings.Cut(name, "+") // a label changes nothing
	if !inSandbox || sandbox[name] == nil {
		name = "delivered"
	}
	return sandbox[cmp.Or(s.emailFates[address], name)]
}

// plan lays out a recipient's events. All final ones fall on one instant, so
// a poll never sees a complaint's delivery without the complaint.
func (m *message) plan(r *recipient, steps []eventJSON, deliveryTime time.Duration) {
	start := m.CreatedAt
	r.events = append([]eventJSON{{Type: "email.accepted"}}, steps...)
	if !m.view.ScheduledAt.IsZero() {
		start = m.view.ScheduledAt
		r.events = slices.Insert(r.events, 0, eventJSON{Type: "email.scheduled"})
	}
	for i := range r.events {
		event := &r.events[i]
		event.ID, event.RecipientID, event.OccurredAt = newID("ev"), r.id, start.Add(deliveryTime)
		switch event.Type {
		case "email.scheduled":
			event.OccurredAt = m.CreatedAt
		case "email.accepted":
			event.OccurredAt = start
		case "email.processed":
			event.OccurredAt = start.Add(deliveryTime / 2)
		}
	}
}

// cancel replaces all that was to happen after the scheduling.
func (m *message) cancel(now time.Time) {
	m.Canceled, m.canceledAt = true, now
	for _, r := range m.recipients {
		r.events = append(r.events[:1], eventJSON{ID: newID("ev"), Type: "email.canceled", OccurredAt: now, RecipientID: r.id})
	}
}

// past returns the events of r that have happened.
func (m *message) past(r *recipient, now time.Time) []eventJSON {
	n := 0
	for n < len(r.events) && !r.events[n].OccurredAt.After(now) {
		n++
	}
	return r.events[:n]
}

func (m *message) recipientAt(r *recipient, now time.Time) recipientJSON {
	row := recipientJSON{ID: r.id, ParentID: m.ID, Role: r.role, Recipient: r.address.Email, Name: orNull(r.address.Name), Status: "accepted"}
	for _, event := range m.past(r, now) {
		row.Status, row.troubleJSON = strings.TrimPrefix(event.Type, "email."), event.troubleJSON
		switch row.Status {
		case "scheduled": // these two are statuses of the message only
			row.Status = "accepted"
		case "canceled":
			row.Status = "rejected"
		case "processed":
			row.ProcessedAt = &event.OccurredAt
		case "delivered":
			row.DeliveredAt = &event.OccurredAt
		}
	}
	return row
}

// at returns the message as it reads at now.
func (m *message) at(now time.Time) messageJSON {
	view, count := m.view, map[string]int{}
	for _, r := range m.recipients {
		row := m.recipientAt(r, now)
		count[row.Status]++
		if row.ProcessedAt != nil {
			view.ProcessedCount++
		}
		if row.DeliveredAt != nil {
			view.DeliveredCount++
		}
		if view.DeliveredCount == len(m.recipients) {
			view.DeliveredAt = row.DeliveredAt
		}
	}
	view.BouncedCount, view.RejectedCount = count["bounced"], count["rejected"]
	view.ComplainedCount, view.DeferredCount = count["complained"], count["deferred"]

	all, failed := len(m.recipients), count["bounced"]+count["rejected"]
	switch {
	case m.Canceled:
		view.Status = "canceled"
	case now.Before(view.ScheduledAt):
		view.Status = "scheduled"
	case count["complained"] > 0:
		view.Status = "complained"
	case count["rejected"] == all:
		view.Status = "rejected"
	case failed == all:
		view.Status = "bounced"
	case failed > 0:
		view.Status = "partial_failure"
	case count["delivered"] == all:
		view.Status = "delivered"
	case count["deferred"] > 0:
		view.Status = "deferred"
	case view.ProcessedCount > 0:
		view.Status = "processed"
	}
	return view
}
