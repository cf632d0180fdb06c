// Package inbox is the web page of the stand-in. All that it shows is untrusted.
package inbox

import "time"

// Source is the stand-in, as the page sees it.
type Source interface {
	// List returns the newest messages that have the text, after skipping some.
	List(text string, skip, limit int) Listing
	// Message returns false for one that is unknown or forgotten.
	Message(id string) (Message, bool)
	// Refusals returns the latest, newest first.
	Refusals() []Attempt
	Status() Status
	// Press does what a button is for, and returns false if there is no such button.
	Press(button string) bool
}

// Status is what the buttons have set.
type Status struct {
	Weak, Down bool
	// Spoiling names the faults that the next requests will meet.
	Spoiling []string
	Refused  int
}

// Listing is one page of messages.
type Listing struct {
	Rows []Row
	More bool
}

// Row is a message as the list shows it.
type Row struct {
	ID, Kind, From, To, Title, Fate, Key string
	At                                   time.Time
	// Runs counts the requests that took effect under Key. More than one is a duplicate.
	Runs int
}

// Message is all that is known of one.
type Message struct {
	Row
	HTML, Text  string
	Fields      []Field
	Fates       []Field
	Attachments []Attachment
	Timeline    []Attempt
}

// Field is a header, or a recipient with its fate.
type Field struct{ Name, Value string }

// Attachment is a file of an email. Its Content is nil once it is forgotten.
type Attachment struct {
	Name, Type, ContentID string
	Size                  int
	Content               []byte
}

// Attempt is one request.
type Attempt struct {
	At             time.Time
	Request, Key   string
	Fault, Refusal string
	// Status is zero if no answer was sent.
	Status                                int
	Executed, Duplicate, Replayed, Lookup bool
}
