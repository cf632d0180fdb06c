package channel

import (
	"bytes"
	"encoding/json"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/internal/proof"
)

// The paths of SMS.
const (
	SMSPath        = "/v1/sms/messages"
	SMSBatchesPath = "/v1/sms/batches"
)

// outbound leaves received messages out of a list.
var outbound = url.Values{"direction": {"outbound"}}

var sms = channel{
	// What is bounded is the answer, as Bird may not keep one of over 256 KiB for a
	// replay. Nothing says that a 5xx cannot leave a batch partly queued.
	batch: batchRules{path: SMSBatchesPath, messages: 100, bytes: 250 << 10, size: smsAnswerSize},
	list:  &List{Path: SMSPath, Query: outbound, HasReference: true, sent: outlineSentSMS, listed: outlineListedSMS},
}

// smsAnswerSize is a generous guess at what a message adds to the answer to a batch.
func smsAnswerSize(message []byte) int {
	const ownFields, escape, longestText = 1000, len(`\u003c`), 1836
	size := ownFields + len(message)
	for _, c := range message {
		if c == '<' || c == '>' || c == '&' {
			size += escape
		} else if c >= utf8.RuneSelf {
			size += escape / 2
		}
	}
	if bytes.Contains(message, []byte(`"template"`)) {
		size += longestText * escape / 2
	}
	return size
}

// The text is never compared, since Bird masks codes in it and smart encoding rewrites it.
func outlineSentSMS(message json.RawMessage) (proof.Outline, bool) {
	var sent struct {
		To string `json:"to"`
		marks
	}
	if jsondec.Strict(message, &sent) != nil || sent.To == "" {
		return proof.Outline{}, false
	}
	return sent.on(proof.Outline{Recipients: international(sent.To), Alias: lastDigits(sent.To), Filter: url.Values{"to": {cleanNumber(sent.To)}}}), true
}

// international returns a number as Bird will list it. It is empty for one in
// national form, which only Bird can complete.
func international(number string) string {
	if number, err := pasted.Phone(number); err == nil && strings.HasPrefix(number, "+") {
		return number
	}
	return ""
}

// lastDigits returns the eight that a number has in any form. It is empty for a shorter one.
func lastDigits(number string) string {
	const lasting = 8
	digits := strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, cleanNumber(number))
	digits = strings.TrimLeft(digits, "0") // a trunk prefix
	if len(digits) < lasting {
		return ""
	}
	return digits[len(digits)-lasting:]
}

func outlineListedSMS(row json.RawMessage) proof.Outline {
	var listed struct {
		ID        string `json:"id"`
		Direction string `json:"direction"`
		To        string `json:"to"`
		marks
		CreatedAt time.Time `json:"created_at"`
	}
	if jsondec.Lenient(row, &listed); listed.Direction == "inbound" {
		return proof.Outline{CreatedAt: listed.CreatedAt}
	}
	return listed.on(proof.Outline{ID: listed.ID, CreatedAt: listed.CreatedAt, Recipients: international(listed.To), Alias: lastDigits(listed.To)})
}

// cleanNumber repairs a number as people type it. What is no whole number stays as it is.
func cleanNumber(number string) string {
	number, _ = pasted.Phone(number)
	return number
}
