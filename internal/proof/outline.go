// Package proof decides whether a message in Bird's list is ours. It does no I/O.
//
// Bird does not list idempotency keys, so a message carries its key itself, as its mark: in
// its reference, or else in its metadata.
package proof

import (
	"encoding/json"
	"net/url"
	"time"
)

// The members of a message's metadata that can hold its key. The spare one is for metadata
// in which the first is taken, and is ours to replace.
const (
	MetadataMark = "idempotency_key"
	SpareMark    = "oncebird_key"
)

// Outline is what a message can be recognized by, in a request or in Bird's list.
type Outline struct {
	Reference string
	// MetadataKey and SpareKey are the values of those marks. HasMetadata is set if there is any member.
	MetadataKey, SpareKey string
	HasMetadata           bool

	// Each of these is equal for the same message, and empty where it cannot be compared.
	// Alias is another name of the one recipient.
	Recipients, Alias, Sender, Subject string

	// Filter narrows the list to a sent message that has no reference.
	Filter url.Values

	// The rest is set for a listed message.
	ID, LegID string
	CreatedAt time.Time
	Row       json.RawMessage
}

// Query returns the encoded filter that narrows the list to a sent message.
func (o *Outline) Query() string {
	if o.Reference != "" {
		return url.Values{"reference": {o.Reference}}.Encode()
	}
	return o.Filter.Encode()
}

// carries reports whether the message has key as its mark.
func (o *Outline) carries(key string) bool {
	return key != "" && (o.Reference == key || o.MetadataKey == key || o.SpareKey == key)
}

// likeness is how much a listed message resembles a sent one. Each field that can be
// compared adds one to agrees.
type likeness int

const (
	unlike    likeness = iota
	resembles          // something differs, but a person may want to see it
	agrees             // nothing differs that can be compared
)

func (o *Outline) likenessOf(listed *Outline) likeness {
	// That the list echoes metadata is not confirmed, so only a row that has some can differ in it.
	otherMetadata := listed.HasMetadata && (o.MetadataKey != listed.MetadataKey || o.SpareKey != listed.SpareKey)
	if o.Reference != listed.Reference || otherMetadata {
		return unlike
	}
	like := agrees
	differ := func(a, b string) bool {
		if a != "" && a == b {
			like++
		}
		return a != "" && b != "" && a != b
	}
	otherParties := differ(o.Recipients, listed.Recipients) || differ(o.Alias, listed.Alias) || differ(o.Sender, listed.Sender)
	switch {
	case otherParties && o.Reference == "":
		return unlike
	case otherParties, differ(o.Subject, listed.Subject):
		return resembles
	}
	return like
}
