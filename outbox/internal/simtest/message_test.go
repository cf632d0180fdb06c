package simtest

import (
	"fmt"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
)

type kind string

const (
	email    kind = "email"
	prepared kind = "prepared email"
	invalid  kind = "invalid email"
	sms      kind = "SMS"
	// A call has no mark, so Bird's list cannot prove it.
	call kind = "call"
)

var groups = []string{"", "news", "orders"}

// message is one content, with what the shop has been promised about it.
type message struct {
	outbox.Message
	kind kind
	// recipient is that of no other, so it tells the message in the server's record.
	recipient string
	promises
	// reaches is set if it is to reach its person once it has gone, and fails if it is then sure not to.
	reaches, fails      bool
	storedAt, retriedAt time.Time
	// timesAreVoid is set if it went before a restore, under promises that are forgotten.
	timesAreVoid bool
}

// promises are what a restore takes back.
type promises struct {
	// never says why it must not go, if it must not.
	never string
	// held is set while a pause has kept it from any attempt.
	held bool
	// retried is set once Retry has lifted its expiry.
	retried bool
	// withdrawn is set once the shop has asked for it not to go.
	withdrawn bool
}

func (m *message) String() string { return fmt.Sprintf("%s (%s to %s)", m.Key, m.kind, m.recipient) }

// compose returns a message that no other is like. An empty key stands for a new one.
func (w *world) compose(key string, kind kind) *message {
	n := len(w.messages)
	if key == "" {
		key = fmt.Sprint("key/", n)
	}
	m := &message{Message: outbox.Message{Key: key}, kind: kind, reaches: kind != invalid}
	var err error
	switch client := w.machine.Load().client; kind {
	case email, prepared, invalid:
		if m.recipient = fmt.Sprintf("delivered+person%d@messagebird.dev", n); kind == invalid {
			m.recipient = fmt.Sprintf("person%d at nowhere", n)
		}
		params := bird.EmailSendParams{From: "shop@yourdomain.com", To: []string{m.recipient}, Subject: "Hello", Text: "Hello."}
		if m.Params = params; kind == prepared {
			m.Params, err = client.Email.PrepareSend(params, option.WithIdempotencyKey(key))
		}
	case sms:
		m.recipient = fmt.Sprint("+1202556", 1000+n)
		fate := pick(w, bird.SMSStatusDelivered, bird.SMSStatusSent, bird.SMSStatusSent, bird.SMSStatusFailed)
		w.srv.SetSMSFate(m.recipient, fate)
		m.reaches, m.fails = fate == bird.SMSStatusDelivered, fate == bird.SMSStatusFailed
		m.Params = bird.SMSSendParams{From: "+12025550143", To: m.recipient, Text: "Hello.", Category: bird.CategoryTransactional}
	case call:
		m.recipient = fmt.Sprint("+1202556", 1000+n)
		digit := pick(w, wantedDigit, "2", "")
		w.srv.SetDigit(m.recipient, digit)
		m.reaches, m.fails = digit == wantedDigit, digit != wantedDigit
		m.Params, err = client.Voice.Calls.PrepareCreate(
			bird.VoiceCallsCreateParams{From: "+12025550143", To: m.recipient, Sequence: bird.Ask("Hello.", "en-US", wantedDigit, "2")}, option.WithIdempotencyKey(key))
	}
	require.NoError(w.t, err)
	w.messages = append(w.messages, m)
	return m
}

// composeSome returns new messages of any kind, with any terms.
func (w *world) composeSome() []*message {
	some, group, priority := make([]*message, 1+w.random.IntN(12)), pick(w, groups...), outbox.Priority(w.random.IntN(3)-1)
	for i := range some {
		m := w.compose("", pick(w, email, email, email, email, prepared, invalid, sms, sms, call))
		m.Group, m.Priority, m.AtMostOnce = group, priority, w.random.IntN(8) == 0
		switch w.random.IntN(8) {
		case 0:
			m.ExpiresAt = time.Now().Add(time.Second + w.upTo(time.Minute))
		case 1:
			m.NotBefore = time.Now().Add(w.upTo(time.Minute))
		}
		some[i] = m
	}
	return some
}

func plain(messages []*message) []outbox.Message {
	all := make([]outbox.Message, len(messages))
	for i, m := range messages {
		all[i] = m.Message
	}
	return all
}

// stored notes messages that the outbox has taken.
func (w *world) stored(messages ...*message) {
	for _, m := range messages {
		w.current[m.Key], m.held, m.storedAt = m, w.paused[m.Group], time.Now()
		w.tell("stored %v: group %q, priority %d, from %s, until %s, %v, at most once %t",
			m, m.Group, m.Priority, w.second(m.NotBefore), w.second(m.ExpiresAt), m.Fallback, m.AtMostOnce)
	}
}

// second spells a time as the story does.
func (w *world) second(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return fmt.Sprintf("%.3f", t.Sub(w.began).Seconds())
}

// live returns the messages that keys stand for, oldest first.
func (w *world) live() (all []*message) {
	for _, m := range w.messages {
		if w.current[m.Key] == m {
			all = append(all, m)
		}
	}
	return all
}

func pick[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

func (w *world) upTo(d time.Duration) time.Duration {
	return time.Duration(w.random.Int64N(d.Milliseconds())) * time.Millisecond
}
