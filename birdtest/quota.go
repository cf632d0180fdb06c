package birdtest

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

var policies = []string{"email_send", "email_batch", "sms_send", "sms_batch", "whatsapp_send", "list", "read", "write"}

type quota struct {
	limit  int
	window time.Duration
}

// ample is the quota of a policy that has no other. Answers have its headers, as Bird's do.
var ample = quota{limit: 1_000_000_000, window: time.Minute}

type window struct {
	ends time.Time
	used int
}

// charge counts a request against its policy, and refuses one too many. That
// happens before the key is looked at, so a 429 is never stored.
func (s *Server) charge(x *exchange) (refusal reply, over bool) {
	_, pattern := s.builtIn.Handler(x.Request)
	policy := cmp.Or(s.policies[pattern], map[bool]string{true: "read", false: "write"}[isRead(x.Method)])
	if !slices.Contains(policies, policy) || isAside(x.Request) {
		return reply{}, false
	}
	q := cmp.Or(s.config.quotas[policy], ample)

	s.mu.Lock()
	defer s.mu.Unlock()
	name, now := scoped{x.workspace, policy}, s.now()
	w := s.windows[name]
	if w == nil {
		w = new(window)
		s.windows[name] = w
		s.memory.add(0, func() { delete(s.windows, name) })
	}
	if !now.Before(w.ends) {
		*w = window{ends: now.Add(q.window)}
	}
	w.used++
	x.header.Set("RateLimit-Policy", fmt.Sprintf("%q;q=%d;w=%s", policy, q.limit, seconds(q.window)))
	x.header.Set("RateLimit", fmt.Sprintf("%q;r=%d;t=%s", policy, max(q.limit-w.used, 0), seconds(w.ends.Sub(now))))
	if w.used <= q.limit {
		return reply{}, false
	}
	failure := x.rateLimited(w.ends.Sub(now))
	failure.RateLimit = &rateLimitJSON{PolicyKey: policy, Scope: "organization", WindowSeconds: int(q.window.Seconds()), Limit: q.limit}
	return failure.reply(), true
}
