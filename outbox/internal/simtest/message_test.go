package simtest

import (
	"fmt"
	"strings"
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
	// Bird refuses an invalid email, and the client a malformed one.
	invalid   kind = "invalid email"
	malformed kind = "malformed email"
	sms       kind = "SMS"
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
	// telltale is a part of that which is in every spelling, and spellings are other ways to write it.
	telltale  string
	spellings []string
	promises
	// reaches is set if it is to reach its person once it has gone, and fails if it is then sure not to.
	reaches, fails      bool
	storedAt, retriedAt time.Time
	// timesAreVoid is set if it was tried before a restore, under promises that are forgotten, or if the clock has been wrong.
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
	// forced is set once Retry has lifted its wait for its chain.
	forced bool
	// withdrawn is set once the shop has asked for it not to go. stopsFallbacks is too, unless that was by its address.
	withdrawn, stopsFallbacks bool
}

func (m *message) String() string { return fmt.Sprintf("%s (%s to %s)", m.Key, m.kind, m.recipient) }

// compose returns a message that no other is like. An empty key stands for a new one.
func (w *world) compose(key string, kind kind) *message {
	n := len(w.messages)
	if key == "" {
		key = fmt.Sprint("key/", n)
	}
	m := &message{Message: outbox.Message{Key: key}, kind: kind, reaches: kind != invalid && kind != malformed, timesAreVoid: w.clockError != 0}
	var err error
	switch client := w.machine.Load().client; kind {
	case email, prepared, invalid, malformed:
		params := bird.EmailSendParams{From: "shop@yourdomain.com", To: []string{w.address(m, n)}, Subject: "Hello", Text: "Hello."}
		if m.Params = params; kind == prepared {
			m.Params, err = client.Email.PrepareSend(params, option.WithIdempotencyKey(key))
		}
	case sms:
		m.number(n)
		fate := pick(w, bird.SMSStatusDelivered, bird.SMSStatusSent, bird.SMSStatusSent, bird.SMSStatusFailed)
		w.srv.SetSMSFate(m.recipient, fate)
		m.reaches, m.fails = fate == bird.SMSStatusDelivered, fate == bird.SMSStatusFailed
		m.Params = bird.SMSSendParams{From: "+12025550143", To: m.recipient, Text: "Hello.", Category: bird.CategoryTransactional}
	case call:
		m.number(n)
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

// address gives the n-th message its recipient, and returns that as the message has it.
func (w *world) address(m *message, n int) (given string) {
	m.telltale = fmt.Sprintf("person%d@", n)
	forms := pick(w, // the first is how Bird writes it
		[]string{"%smessagebird.dev", "%sMessageBird.dev"},
		[]string{"%smessagebird.dev", "%sMessageBird.dev"},
		[]string{"ren\u00e9.%smessagebird.dev", "rene\u0301.%smessagebird.dev", "REN\u00c9.%smessagebird.dev"},
		[]string{"νικος.%smessagebird.dev", "ΝΙΚΟΣ.%smessagebird.dev"},
	)
	switch m.kind {
	case invalid:
		forms = []string{"%shafenbücher.de", "%sxn--hafenbcher-feb.de"}
	case malformed: // an address in another script may have an invisible character
		forms = []string{"%smessagebird.dev"}
	default:
	}
	for _, form := range forms {
		m.spellings = append(m.spellings, "delivered+"+fmt.Sprintf(form, m.telltale))
	}
	m.recipient = m.spellings[0]
	switch m.kind {
	case invalid:
		return "Kim Ode " + pick(w, m.spellings...)
	case malformed:
		return strings.Replace(m.recipient, "+", "\u200b+", 1)
	default:
		return m.recipient
	}
}

func (m *message) number(n int) {
	m.recipient = fmt.Sprint("+1202556", 1000+n)
	m.telltale, m.spellings = m.recipient, []string{m.recipient, fmt.Sprint("+1 (202) 556-", 1000+n), m.recipient + " x204"}
}

// asTyped returns a message's recipient as someone may ask for it.
func (w *world) asTyped(m *message) string {
	return fmt.Sprintf(pick(w, "%s", "“%s”", "`%s`", "*%s*", "Ida Vos (%s)", "To: %s."), pick(w, m.spellings...))
}

// composeSome returns new messages of any kind, with any terms.
func (w *world) composeSome() []*message {
	some, group, priority := make([]*message, 1+w.random.IntN(12)), pick(w, groups...), outbox.Priority(w.random.IntN(3)-1)
	for i := range some {
		m := w.compose("", pick(w, email, email, email, email, email, prepared, invalid, invalid, malformed, sms, sms, sms, call))
		m.Group, m.Priority, m.AtMostOnce = group, priority, w.random.IntN(8) == 0
		switch w.random.IntN(8) {
		case 0:
			m.ExpiresAt = w.now().Add(time.Second + w.upTo(time.Minute))
		case 1:
			m.NotBefore = w.now().Add(w.upTo(time.Minute))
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
		w.current[m.Key], m.held, m.storedAt = m, w.isPaused(m.Group), w.now()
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
