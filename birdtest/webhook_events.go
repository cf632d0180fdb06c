package birdtest

import (
	"encoding/json"
	"maps"
	"time"
)

// The methods in this file need the lock.

// fields is a JSON object whose members differ from case to case.
type fields map[string]json.RawMessage

func (f fields) with(more fields) fields {
	all := maps.Clone(f)
	maps.Copy(all, more)
	return all
}

// text and raw set a member, unless it is empty.
func (f fields) text(name, value string) {
	if value != "" {
		f[name] = marshal(value)
	}
}

func (f fields) raw(name string, value json.RawMessage) {
	if value != nil {
		f[name] = value
	}
}

var null = json.RawMessage("null")

func (s *Server) announce(kind string, at time.Time, data fields, unlessCanceled *message) {
	body := marshal(fields{"type": marshal(kind), "timestamp": marshal(at), "data": marshal(data)})
	id := newID("msg")
	for _, to := range s.audience(kind, data) {
		for _, delay := range s.config.disorder.delays() {
			s.add(&delivery{id: id, endpoint: to, due: at.Add(delay), body: body, message: unlessCanceled, happensAt: at})
		}
	}
}

func (m *message) fields() fields {
	data := fields{
		"email_id": marshal(m.ID), "workspace_id": marshal(m.WorkspaceID),
		"tags": marshal(m.view.Tags), "metadata": marshal(m.view.Metadata), "brand_id": marshal(m.view.BrandID),
	}
	if m.Reference != "" {
		data["reference"] = marshal(m.Reference)
	}
	return data
}

func (s *Server) announceEmail(m *message) {
	if !s.subscribed() {
		return
	}
	if at := m.view.ScheduledAt; !at.IsZero() {
		s.announce("email.scheduled", m.CreatedAt, m.fields().with(fields{"scheduled_at": marshal(at)}), nil)
	}
	for _, r := range m.recipients {
		data := m.fields().with(fields{
			"recipient_id": marshal(r.id), "recipient": marshal(r.address.Email),
			"recipient_role": marshal(r.role), "broadcast_id": null,
		})
		for _, event := range r.events {
			if event.Type != "email.scheduled" { // that one is announced once, above
				s.announce(event.Type, event.OccurredAt, data.with(event.fields()), m)
			}
		}
	}
}

func (e eventJSON) fields() fields {
	bounce := fields{"bounce_type": marshal(e.BounceType), "bounce_class": marshal(e.BounceClass), "sending_ip": null}
	switch e.Type {
	case "email.bounced":
		return bounce.with(fields{"bounce_code": marshal(e.BounceCode), "bounce_description": marshal(e.BounceDescription)})
	case "email.deferred":
		return bounce.with(fields{"defer_reason": marshal(e.BounceCode + " " + e.BounceDescription)})
	case "email.rejected":
		return fields{"rejection_reason": marshal(e.RejectionReason)}
	case "email.complained":
		return fields{"feedback_type": null}
	}
	return nil
}

func (s *Server) announceCancel(m *message, now time.Time) {
	if s.subscribed() {
		s.announce("email.canceled", now, m.fields(), nil)
	}
}

func (s *Server) announceCall(c *call) {
	if !s.subscribed() {
		return
	}
	data := fields{
		"call_id": marshal(c.LegID), "session_id": marshal(c.ID), "workspace_id": marshal(c.WorkspaceID),
		"direction": marshal("outbound"), "from": marshal(c.From), "to": marshal(c.To),
	}
	s.announce("voice_call.initiated", c.CreatedAt, data, nil)
	if !c.answers.IsZero() {
		s.announce("voice_call.answered", c.answers, data, nil)
	}
	leg := c.at(c.ends)
	s.announce("voice_call.ended", c.ends, data.with(fields{
		"status": marshal(leg.Status), "sip_response_code": null,
		"duration_ms": marshal(leg.DurationMS), "billable_ms": marshal(leg.BillableMS),
	}), nil)
}
