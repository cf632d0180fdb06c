package birdtest

import (
	"net/http"
	"slices"
	"strings"
	"time"
)

func (s *Server) sendEmail(x *exchange) reply {
	return s.acceptEmails(x,
		oneMessage,
		func(accepted []*message) reply { return jsonReply(http.StatusAccepted, accepted[0].view) })
}

func (s *Server) sendBatch(x *exchange) reply {
	return s.acceptEmails(x,
		batchOfMessages,
		func(accepted []*message) reply {
			items := make([]batchItemJSON, len(accepted))
			for i, m := range accepted {
				items[i] = m.view.batchItemJSON
			}
			return jsonReply(http.StatusAccepted, map[string][]batchItemJSON{"data": items})
		})
}

// acceptEmails accepts all of a request's messages, or none.
func (s *Server) acceptEmails(x *exchange, split func(value) []value, answer func([]*message) reply) reply {
	body, ok := x.parseBody()
	if !ok {
		return x.refusal(http.StatusBadRequest, "The body is not JSON.")
	}
	var messages []*message
	now := s.Now()
	for _, item := range split(body) {
		messages = append(messages, readMessage(item, now))
	}
	if len(*body.found) > 0 {
		return x.invalid(*body.found)
	}
	if blame(x, messages, func(m *message) bool { return m.placeholder }) {
		return x.failure(errPlaceholder, "A recipient is at a placeholder domain. Use delivered@messagebird.dev.").reply()
	}
	if blame(x, messages, (*message).overstepsOnboarding) {
		return x.named(http.StatusUnprocessableEntity, "E04009", "OnboardingRecipientNotAllowed",
			"onboarding@messagebird.dev reaches only the sandbox at messagebird.dev, and the workspace's members, of whom the stand-in has none.")
	}
	s.storeEmails(x, messages)
	return answer(messages)
}

func (m *message) overstepsOnboarding() bool {
	return strings.EqualFold(m.From, "onboarding"+sandboxDomain) &&
		slices.ContainsFunc(m.recipients, func(r *recipient) bool { return !strings.HasSuffix(strings.ToLower(r.address.Email), sandboxDomain) })
}

func (s *Server) storeEmails(x *exchange, messages []*message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now().Truncate(time.Millisecond)
	for _, m := range messages {
		s.serial++
		m.serial, m.ID, m.Key, m.WorkspaceID, m.CreatedAt = s.serial, newID("em"), x.key, x.workspace, now
		m.listedAt = now.Add(s.config.lag())
		m.view.ID, m.view.Status, m.view.CreatedAt, m.view.AcceptedCount = m.ID, "accepted", now, len(m.recipients)
		for _, r := range m.recipients {
			m.plan(r, s.stepsFor(m, r.address.Email), s.config.deliveryTime)
		}
		s.showEmail(x, m)
		size := len(m.JSON) + 2*overhead*len(m.recipients)
		if s.config.memoryLimit > 0 {
			for _, file := range m.Attachments {
				size -= len(file.Content) * 4 / 3
			}
			m.JSON, m.Attachments = nil, nil
		}
		s.emails.add(&s.memory, m.ID, m, size)
		s.announceEmail(m)
		for _, r := range m.recipients {
			for _, event := range r.events {
				s.suppressAfter(m, r, event)
			}
		}
	}
}

// visible reports whether x can read what a workspace lists from a time on.
func (x *exchange) visible(workspace string, listedAt, now time.Time) bool {
	return workspace == x.workspace && !now.Before(listedAt)
}

// withMessage runs serve under the lock, on the message that the path names.
func (s *Server) withMessage(serve func(*exchange, *message, time.Time) reply) func(*exchange) reply {
	return func(x *exchange) reply {
		s.mu.Lock()
		defer s.mu.Unlock()
		m, now := s.emails.byID[x.PathValue("id")], s.now()
		if m == nil || !x.visible(m.WorkspaceID, m.listedAt, now) {
			return x.refusal(http.StatusNotFound, "No such message.")
		}
		return serve(x, m, now)
	}
}

func getEmail(x *exchange, m *message, now time.Time) reply {
	return x.filters().unless(jsonReply(http.StatusOK, m.at(now)))
}

func (s *Server) cancelEmail(x *exchange, m *message, now time.Time) reply {
	if m.at(now).Status != "scheduled" {
		return x.refusal(http.StatusConflict, "Only a scheduled message can be canceled.")
	}
	m.cancel(now)
	s.announceCancel(m, now)
	return reply{status: http.StatusNoContent}
}

func getContent(x *exchange, m *message, now time.Time) reply {
	f := x.filters()
	f.text("recipient_id")
	switch {
	case m.HTML+m.Text == "":
		return x.refusal(http.StatusNotFound, "No content is stored.")
	case now.Sub(m.CreatedAt) > 30*24*time.Hour:
		return x.refusal(http.StatusGone, "The content has expired.")
	}
	return f.unless(jsonReply(http.StatusOK, struct {
		HTML string `json:"html,omitempty"`
		Text string `json:"text,omitempty"`
	}{m.HTML, m.Text}))
}

func listRecipients(x *exchange, m *message, now time.Time) reply {
	return page(x.filters(), inOrder(m.recipients, func(r *recipient) recipientJSON { return m.recipientAt(r, now) }))
}

func listEvents(x *exchange, m *message, now time.Time) reply {
	f := x.filters()
	kind := f.text("type")
	var events []eventJSON
	for _, r := range m.recipients {
		events = append(events, m.past(r, now)...)
	}
	slices.SortStableFunc(events, func(a, b eventJSON) int { return a.OccurredAt.Compare(b.OccurredAt) })
	all := inOrder(events, func(event eventJSON) eventJSON { return event })
	all.admits = func(i int) bool { return admits(kind, events[i].Type) }
	return page(f, all)
}

var emailStatuses = []string{"scheduled", "accepted", "processed", "deferred", "delivered", "partial_failure", "bounced", "complained", "rejected", "canceled"}

func (s *Server) listEmails(x *exchange) reply {
	f := x.filters()
	reference, to, from, broadcast := f.text("reference"), f.text("to"), f.text("from"), f.text("broadcast_id")
	status, category := f.oneOf("status", emailStatuses), f.oneOf("category", categories)
	after, before, tags := f.time("created_after"), f.time("created_before"), f.all("tag")

	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	matches := func(m *message) bool {
		return admits(reference, m.Reference) && x.visible(m.WorkspaceID, m.listedAt, now) &&
			broadcast == "" && admits(category, m.Category) && tagged(m.view.Tags, tags) &&
			(from == "" || strings.EqualFold(from, m.From)) && (to == "" || m.reaches(to)) &&
			!m.CreatedAt.Before(after) && (before.IsZero() || m.CreatedAt.Before(before)) &&
			(status == "" || m.at(now).Status == status)
	}
	serial := func(m *message) int { return m.serial }
	return page(f, newestFirst(s.emails.rows, serial, matches, func(m *message) messageJSON { return m.at(now) }))
}

func (m *message) reaches(address string) bool {
	return slices.ContainsFunc(m.recipients, func(r *recipient) bool { return strings.EqualFold(r.address.Email, address) })
}

func tagged(tags []tagJSON, wanted []string) bool {
	for _, want := range wanted {
		if !slices.ContainsFunc(tags, func(t tagJSON) bool { return want == t.Name || want == t.Name+":"+t.Value }) {
			return false
		}
	}
	return true
}
