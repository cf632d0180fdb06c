package console

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/oncebird/bird/internal/webpage"
	"github.com/oncebird/bird/outbox"
)

// This file has the names of things, and writes numbers and sentences.

var stateMeanings = map[outbox.State]string{
	outbox.StatePending:    "These have not settled, and will be tried.",
	outbox.StateAccepted:   "Bird has accepted these. That is not yet delivery.",
	outbox.StateRejected:   "These were refused, and never went.",
	outbox.StateUnresolved: "These may have gone, and cannot be resent safely. A person has to decide.",
	outbox.StateAbandoned:  "These may have gone. A person has given up on them.",
	outbox.StateExpired:    "Their time ran out, and they never went.",
	outbox.StateCanceled:   "These were taken back, and never went.",
	outbox.StateSkipped:    "These are messages of chains that were not needed, and never went.",
}

// about returns what tells a message from the others to the same person, apart from its subject.
func about(e *outbox.Entry) string {
	switch {
	case e.Path == "" && e.Erased:
		return "Erased"
	case e.Path == "":
		return "Entry"
	}
	parts := appendNew([]string{channelOf(e.Path)}, e.Category)
	if e.Template != "" {
		parts = append(parts, "template "+e.Template)
	}
	return strings.Join(parts, ", ")
}

var channels = map[string]string{"email": "Email", "sms": "SMS", "whatsapp": "WhatsApp", "voice": "Call", "verify": "Code"}

// channelOf names what a path sends.
func channelOf(path string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(path, "/v1/"), "/")
	return cmp.Or(channels[name], "Request")
}

var laneNames = map[string]string{
	"POST /v1/email/messages": "Single emails", "POST /v1/email/batches": "Email batches", "POST /v1/sms/messages": "Single SMS", "POST /v1/sms/batches": "SMS batches",
	"POST /v1/whatsapp/messages": "WhatsApp messages", "POST /v1/voice/calls": "Calls", "POST /v1/verify/verifications": "Codes",
}

func laneName(lane string) string { return cmp.Or(laneNames[lane], "Other requests") }

// inWords writes a time in its largest unit that gives at least two.
func inWords(d time.Duration) string {
	for _, unit := range []struct {
		length time.Duration
		name   string
	}{{24 * time.Hour, "days"}, {time.Hour, "hours"}, {time.Minute, "minutes"}} {
		if d >= 2*unit.length {
			return fmt.Sprint(int(d/unit.length), " ", unit.name)
		}
	}
	return fmt.Sprint(int(d/time.Second), " s")
}

func entriesIn(n int) string {
	if n == 1 {
		return "1 entry"
	}
	return webpage.Count(n) + " entries"
}

func capitalized(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return text
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

func sentence(text string) string {
	if text == "" {
		return text
	}
	return capitalized(strings.TrimSuffix(text, ".")) + "."
}
