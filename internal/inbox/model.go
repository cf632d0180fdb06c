package inbox

import (
	"slices"
	"strings"
	"time"
)

// This file has what the templates are given of a message.

// tab is one of the page's lists.
type tab string

// The last two are of requests that did not take effect.
const (
	messagesTab tab = ""
	refusedTab  tab = "refused"
	droppedTab  tab = "dropped"
)

// Kind is a channel, as the page names it.
type Kind string

// The kinds.
const (
	KindEmail    Kind = "Email"
	KindSMS      Kind = "SMS"
	KindWhatsApp Kind = "WhatsApp"
	KindCode     Kind = "Code"
	KindCall     Kind = "Call"
	// kindOther is for a request that sends nothing.
	kindOther Kind = "API"
)

// row is a message, or a request that failed, as the list shows it.
type row struct {
	ID string
	// Serial rises with each row.
	Serial               int
	Kind                 Kind
	From, To, Title, Key string
	// Tone is that of Status: good, warn, bad or empty.
	Status, Tone             string
	At                       time.Time
	IsMarketing, IsDuplicate bool
}

// reachingNobody are the statuses of a message that no person gets.
var reachingNobody = []string{"bounced", "rejected", "failed", "undelivered", "expired", "canceled"}

func toneOf(status string) string {
	switch {
	case slices.Contains([]string{"delivered", "answered", "read"}, status):
		return "good"
	case slices.Contains([]string{"complained", "deferred", "partial_failure", "no_answer", "busy"}, status):
		return "warn"
	case slices.Contains(reachingNobody, status) && status != "canceled":
		return "bad"
	}
	return ""
}

// details are all that is known of a row.
type details struct {
	row
	HTML, Text string
	// Fields has all else that was sent, and JSON is that as it came.
	Fields []field
	JSON   string
	// Remark is something that its sender may not expect.
	Remark string
	// Recipients has each with its status.
	Recipients  []field
	Attachments []Attachment
	Timeline    []attempt
	// Copies counts how often a duplicate was sent.
	Copies int
	// Answers is the id of the message that it is a reply to. CanBeAnswered is set if its recipient can write one.
	Answers       string
	CanBeAnswered bool
	// Failure is set for a request that did not take effect.
	Failure *failureView
}

// field is a name with a Value or a Time.
type field struct {
	Name, Value string
	Time        time.Time
}

func fieldOf(name string, values ...string) field {
	return field{Name: name, Value: strings.Join(values, ", ")}
}
