package birdtest

import (
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Bird's defaults, which a workspace can change.
const (
	codeLifetime    = 10 * time.Minute
	codeCooldown    = time.Minute
	codeAttempts    = 5
	sendsPerHour    = 5
	checksPerMinute = 10
)

var (
	emailPattern  = shaped(`^[^@\s]+@[^@\s]+$`, "an email address")
	originPattern = shaped(`^https://[a-z0-9.-]+$`, "https:// and a host in lower case, with no path")
)

// Code is a one-time code that was sent.
type Code struct {
	VerificationID string
	// Key is the Idempotency-Key of the request that sent it.
	Key         string
	WorkspaceID string
	SentAt      time.Time
	// Channel is such as "sms", and To is the number or the address that it went to.
	Channel, To string
	Code        string
}

// Codes returns every code sent so far, in all workspaces, oldest first.
func (s *Server) Codes() []Code { return snapshot(s, &s.codes.rows, func(c Code) Code { return c }) }

// LastCode returns the last code that was sent to a number or an address, or "" if none was.
func (s *Server) LastCode(to string) string {
	for _, code := range slices.Backward(s.Codes()) {
		if strings.EqualFold(code.To, typedNumber(to)) {
			return code.Code
		}
	}
	return ""
}

type verifyTo struct {
	Email       string `json:"email,omitempty"`
	PhoneNumber string `json:"phone_number,omitempty"`
}

// subject is a recipient of codes, in one workspace.
type subject struct {
	workspace string
	to        verifyTo
	pending   *verification
	// sends and checks are the times of those that count against its limits.
	sends, checks []time.Time
}

type verification struct {
	id, status, reason string
	channels           []string
	// channel is the place in channels of the last send.
	channel                        int
	codeLength, attemptsLeft       int
	codes                          []string // all stay valid
	metadata                       json.RawMessage
	createdAt, updatedAt, lastSent time.Time
}

// withSubject checks a request, and runs serve under the lock on the recipient that it
// names. read takes the rest of the body.
func (s *Server) withSubject(x *exchange, read func(object, verifyTo), serve func(*subject, time.Time) reply) reply {
	body, ok := x.parseBody()
	if !ok {
		return x.refusal(http.StatusBadRequest, "The body is not JSON.")
	}
	o := body.object()
	given := o.take("to").required().object()
	to := verifyTo{strings.ToLower(given.take("email").matching(emailPattern)), given.take("phone_number").matching(phonePattern)}
	if given.close(); to == (verifyTo{}) {
		given.refuse("needs an email or a phone_number")
	}
	read(o, to)
	if o.close(); len(*body.found) > 0 {
		return x.invalid(*body.found)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	name := scoped{x.workspace, to.Email + " " + to.PhoneNumber}
	who := s.subjects[name]
	if who == nil {
		who = &subject{workspace: x.workspace, to: to}
		s.subjects[name] = who
		s.memory.add(0, func() { delete(s.subjects, name) })
	}
	return serve(who, s.now().Truncate(time.Millisecond))
}

// overLimit counts one more in a rolling window, or says how long until there is room.
func overLimit(times *[]time.Time, limit int, window time.Duration, now time.Time) (wait time.Duration) {
	*times = slices.DeleteFunc(*times, func(t time.Time) bool { return now.Sub(t) >= window })
	if len(*times) >= limit {
		return (*times)[0].Add(window).Sub(now)
	}
	*times = append(*times, now)
	return 0
}

func (who *subject) live(now time.Time) bool {
	return who.pending != nil && now.Sub(who.pending.createdAt) < codeLifetime
}

func (s *Server) createVerification(x *exchange) reply {
	fresh := &verification{id: newID("vrf"), status: "pending", attemptsLeft: codeAttempts}
	return s.withSubject(x, fresh.read, func(who *subject, now time.Time) reply {
		switch {
		case len(fresh.channels) == 0:
			return x.named(http.StatusUnprocessableEntity, "E13017", "NoAvailableChannel", "No channel is left for this recipient.")
		case who.live(now) && now.Sub(who.pending.lastSent) < codeCooldown:
			return jsonReply(http.StatusOK, who.view())
		}
		if wait := overLimit(&who.sends, sendsPerHour, time.Hour, now); wait > 0 {
			return x.rateLimited(wait).reply()
		}
		if !who.live(now) {
			who.pending, fresh.createdAt = fresh, now
			s.announceVerify("verification.created", who, now, fields{"status": marshal("pending"), "created_at": marshal(now)})
		}
		return s.sendCode(x, who, now)
	})
}

func (v *verification) read(o object, to verifyTo) {
	if to.PhoneNumber != "" {
		v.channels = []string{"whatsapp", "sms"}
	}
	if to.Email != "" {
		v.channels = append(v.channels, "email")
	}
	options := o.take("options").object()
	defer options.close()
	length := options.take("code_length")
	length.integer(4, 8)
	v.codeLength, _ = decode[int](length, "an integer")
	if wanted, ok := decode[[]string](options.take("channels"), "an array of strings"); ok {
		v.channels = slices.DeleteFunc(wanted, func(channel string) bool { return !slices.Contains(v.channels, channel) })
	}
	options.take("language").text(2, 35)
	options.take("autofill_origin").matching(originPattern)
	options.take("autofill_top_level_origin").matching(originPattern)
	options.take("android_app_hash").text(11, 11)
	v.metadata = o.take("metadata").freeForm(maxRequest)
}

func (s *Server) sendCode(x *exchange, who *subject, now time.Time) reply {
	v := who.pending
	code := Code{VerificationID: v.id, Key: x.key, WorkspaceID: who.workspace, SentAt: now, Channel: v.channels[v.channel], To: who.to.PhoneNumber}
	if code.Channel == "email" {
		code.To = who.to.Email
	}
	for range cmp.Or(v.codeLength, 6) {
		code.Code += string(rune('0' + rand.IntN(10)))
	}
	v.codes, v.lastSent, v.updatedAt = append(v.codes, code.Code), now, now
	id := newID("code")
	s.codes.add(&s.memory, id, code, 0)
	s.showCode(x, id, code)

	address, delivered := marshal(code.To), now.Add(s.config.deliveryTime)
	s.announceVerify("attempt.sent", who, now, fields{"address": address, "from": null, "sent_at": marshal(now)})
	s.announceVerify("attempt.delivered", who, delivered, fields{"address": address, "carrier": null, "mcc_mnc": null, "delivered_at": marshal(delivered)})
	return jsonReply(http.StatusOK, who.view())
}

func (x *exchange) nothingPending() reply {
	return x.named(http.StatusNotFound, "E13000", "NotFound", "No verification is pending for this recipient.")
}

func (s *Server) nextChannel(x *exchange) reply {
	return s.withSubject(x, func(object, verifyTo) {}, func(who *subject, now time.Time) reply {
		switch {
		case !who.live(now):
			return x.nothingPending()
		case who.pending.channel == len(who.pending.channels)-1:
			return x.named(http.StatusUnprocessableEntity, "E13020", "NoNextChannel", "The last channel has been tried.")
		}
		who.pending.channel++
		return s.sendCode(x, who, now)
	})
}

// checkCode reports a final outcome once, and after that has nothing pending.
func (s *Server) checkCode(x *exchange) reply {
	var code string
	return s.withSubject(x, func(o object, _ verifyTo) { code = o.take("code").required().text(4, 12) }, func(who *subject, now time.Time) reply {
		if wait := overLimit(&who.checks, checksPerMinute, time.Minute, now); wait > 0 {
			return x.rateLimited(wait).reply()
		}
		v, reason := who.pending, ""
		switch {
		case v == nil:
			return x.nothingPending()
		case !who.live(now):
			v.status, v.reason, reason = "expired", "ttl_elapsed", "expired"
		case slices.Contains(v.codes, code):
			v.status = "verified"
			s.announceVerify("verification.verified", who, now, fields{"status": marshal(v.status), "verified_at": marshal(now)})
		case v.attemptsLeft == 1:
			v.status, v.reason, v.attemptsLeft, reason = "failed", "attempts_exhausted", 0, "attempts_exhausted"
		default:
			v.attemptsLeft, reason = v.attemptsLeft-1, "incorrect_code"
		}
		v.updatedAt = now
		result := fields{"success": marshal(reason == ""), "reason": marshal(orNull(reason)), "verification": marshal(who.view()), "attempts_remaining": null}
		if reason != "" && reason != "expired" {
			result["attempts_remaining"] = marshal(v.attemptsLeft)
		}
		if v.status != "pending" {
			who.pending = nil
		}
		return jsonReply(http.StatusOK, result)
	})
}

func (who *subject) view() fields {
	v := who.pending
	plan := make([]fields, len(v.channels))
	for i, channel := range v.channels {
		plan[i] = fields{"channel": marshal(channel)}
	}
	view := fields{
		"id": marshal(v.id), "status": marshal(v.status), "reason": marshal(orNull(v.reason)), "to": marshal(who.to),
		"channels": marshal(plan), "last_channel": marshal(v.channels[v.channel]), "verified_at": null,
		"expires_at": marshal(v.createdAt.Add(codeLifetime)), "created_at": marshal(v.createdAt), "updated_at": marshal(v.updatedAt),
	}
	if view.raw("metadata", v.metadata); v.status == "verified" {
		view["verified_at"] = marshal(v.updatedAt)
	}
	return view
}

func (s *Server) announceVerify(kind string, who *subject, at time.Time, more fields) {
	if v := who.pending; s.subscribed() {
		s.announce("verify."+kind, at, more.with(fields{
			"verification_id": marshal(v.id), "workspace_id": marshal(who.workspace), "to": marshal(who.to),
			"metadata": marshal(v.metadata), "channel": marshal(v.channels[v.channel]),
		}), nil)
	}
}
