package bird

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"strings"

	"github.com/oncebird/bird/internal/jsonenc"
	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/internal/wire"
)

// This file has what the channels share.

// Category says what a message is for. It is one type for all channels, each of which
// takes some of the constants.
type Category = EmailCategory

// The categories that email lacks.
const (
	// CategoryAuthentication is for codes. Bird masks the text of such an SMS on reads.
	CategoryAuthentication Category = "authentication"
	// CategoryService is for SMS.
	CategoryService Category = "service"
	// CategoryUtility is for WhatsApp templates.
	CategoryUtility Category = "utility"
)

// Tag is a label to filter by, on any channel.
type Tag = EmailTag

// Direction is "outbound" or "inbound".
type Direction = VoiceDirection

// MessageCost is what an SMS or a WhatsApp message cost. Amounts are decimal strings.
type MessageCost struct {
	Amount            string `json:"amount"`
	CurrencyCode      string `json:"currency_code"`
	TransactionAmount string `json:"transaction_amount,omitempty"`
	PassthroughAmount string `json:"passthrough_amount,omitempty"`
}

var (
	errRequired      = errors.New("is required")
	errNeedsTemplate = errors.New("needs a template")
)

// writeRequired writes a string that cannot be blank.
func writeRequired(w *jsonenc.Writer, name, value string) {
	if strings.TrimSpace(value) == "" {
		w.Fail(name, errRequired)
	}
	w.String(name, value)
}

// writeList writes an array of objects, unless it is empty.
func writeList[T any](w *jsonenc.Writer, name string, items []T, members func(T)) {
	if len(items) == 0 {
		return
	}
	w.Array(name)
	for _, item := range items {
		w.Object("")
		members(item)
		w.End()
	}
	w.End()
}

func writeTags(w *jsonenc.Writer, tags []Tag) {
	writeList(w, "tags", tags, func(tag Tag) {
		w.String("name", tag.Name)
		w.String("value", tag.Value)
	})
}

// writeTemplateName writes a template as an id if it has the prefix of one, and else as a slug.
func writeTemplateName(w *jsonenc.Writer, template, idPrefix, language string) {
	if strings.HasPrefix(template, idPrefix) {
		w.String("id", template)
	} else {
		w.String("slug", template)
	}
	w.Optional("language", language)
}

// writeBatch writes the body of a batch of n messages.
func writeBatch(w *jsonenc.Writer, n int, message func(i int)) {
	w.Object("")
	if n == 0 {
		w.Fail("messages", errRequired)
	}
	w.Array("messages")
	for i := range n {
		message(i)
		w.NextRow()
	}
	w.End()
	w.End()
}

// marked returns a message's reference and metadata with its mark: the key, by which a
// look-up can find the message in Bird's list. It goes in the reference, or else in the
// metadata if that has room. The user's own values stay as they are.
func marked(reference string, metadata map[string]any, key string, s *settings.Settings) (string, map[string]any) {
	if reference == "" && (!s.NoLookup || s.KeyAsReference) {
		return key, metadata
	}
	first, firstIsTaken := metadata[proof.MetadataMark]
	if s.NoLookup || key == "" || key == reference || first == key {
		return reference, metadata
	}
	// Metadata that was copied from an older message has that one's marks.
	place := proof.MetadataMark
	if _, hasSpare := metadata[proof.SpareMark]; firstIsTaken || hasSpare {
		place = proof.SpareMark
	}
	withMark := make(map[string]any, len(metadata)+1)
	maps.Copy(withMark, metadata)
	withMark[place] = key
	encoded, err := jsonenc.Marshal("metadata", withMark)
	var escaped bytes.Buffer // Bird may measure it in this longer form
	if json.HTMLEscape(&escaped, encoded); err != nil || escaped.Len() > wire.MaxMetadata {
		return reference, metadata
	}
	return reference, withMark
}

// CleanNumber returns the phone number in a text as a guard sees it, in E.164 form. The country, such as "NL",
// is for a number that has no +, and can be empty. The error is an [*InvalidError].
func CleanNumber(text, country string) (string, error) {
	number, err := pasted.Phone(text)
	if err == nil {
		number = pasted.Abroad(number, countryCode(country))
		err = pasted.CheckInternational(number)
	}
	if err != nil {
		return "", &InvalidError{Field: "number", Cause: err}
	}
	return number, nil
}

// phone returns a number as Bird wants it, or refuses the body by the field's name.
func phone(w *jsonenc.Writer, name, number string) string {
	number, err := pasted.Phone(number)
	if err != nil {
		w.Fail(name, err)
	}
	return number
}

// oneLine refuses the body if a value that can end up in a header has a line break.
func oneLine(w *jsonenc.Writer, name, value string) string {
	if pasted.HasLineBreak(value) {
		w.Fail(name, pasted.ErrLineBreak)
	}
	return value
}
