// Package inbox is the web page of the stand-in. All that it shows is untrusted.
package inbox

import "time"

// Source is the stand-in, as the page sees it.
type Source interface {
	List(Query) Listing
	// Message returns false for one that is unknown or forgotten.
	Message(id string) (Message, bool)
	Status() Status
	// Press sets what a button is for, and returns false if there is no such button.
	Press(button string) bool
}

// Status is what the buttons have set.
type Status struct {
	Weak bool
	// DownUntil is zero unless there is an outage.
	DownUntil time.Time
	// Spoiling names the faults that the next requests will meet.
	Spoiling                   []string
	Messages, Refused, Dropped int
}

// Tab is one of the page's lists.
type Tab string

// The tabs. The last two are of requests that did not take effect.
const (
	Messages Tab = ""
	Refused  Tab = "refused"
	Dropped  Tab = "dropped"
)

// Kind is a channel, as the page names it.
type Kind string

// The kinds. Other is for a request that sends nothing.
const (
	Email    Kind = "Email"
	SMS      Kind = "SMS"
	WhatsApp Kind = "WhatsApp"
	Code     Kind = "Code"
	Call     Kind = "Call"
	Other    Kind = "API"
)

// Duplicate is what a query asks for in place of a fate, to get the messages that went more than once.
const Duplicate = "duplicate"

// The fates of a request that failed, by whether another attempt under its key has taken effect.
const (
	WentAnyway = "went anyway"
	NeverWent  = "did not go"
)

// Query chooses rows. An empty field admits all.
type Query struct {
	Tab Tab
	// Text is as [Fold] returns it, and Number is the same text as a phone number.
	Text, Number string
	Kind         Kind
	Fate         string
	Window       Window
}

// Listing is one page of rows, newest first.
type Listing struct {
	Rows []Row
	// Total counts those of all pages. Newer and Older count those on either side of this one.
	Total, Newer, Older int
}

// Row is a message, or a request that failed, as the list shows it.
type Row struct {
	ID string
	// Serial rises with each row.
	Serial                     int
	Kind                       Kind
	From, To, Title, Fate, Key string
	At                         time.Time
	Marketing                  bool
	// Runs counts the requests that took effect under Key. More than one is a duplicate.
	Runs int
}

// Message is all that is known of a row.
type Message struct {
	Row
	HTML, Text string
	// Fields has all else that was sent, and JSON is that as it came.
	Fields []Field
	JSON   string
	// Remark is something that its sender may not expect.
	Remark      string
	Fates       []Field
	Attachments []Attachment
	Timeline    []Attempt
	// Failure is set for a request that did not take effect.
	Failure *Failure
}

// Field is a header, or a recipient with its fate. It has a Value or a Time.
type Field struct {
	Name, Value string
	Time        time.Time
}

// Attachment is a file of an email. Its Content is nil once it is forgotten.
type Attachment struct {
	Name, Type, ContentID string
	Size                  int
	Content               []byte
}

// Failure is why a request did not take effect.
type Failure struct {
	Reason  string
	Details []string
	// Advice is what to do about it here.
	Advice string
	// Went is the id of a message that another attempt under its key has sent, if one has.
	Went string
}

// Attempt is one request, or a run of look-ups that came to the same.
type Attempt struct {
	At time.Time
	// What is what it did, and Answer what its sender was told.
	What, Answer, Fault string
	// Tone is good, bad or empty.
	Tone  string
	Times int
}
