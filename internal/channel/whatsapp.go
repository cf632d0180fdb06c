package channel

import (
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/proof"
)

// WhatsAppPath is that of WhatsApp messages.
const WhatsAppPath = "/v1/whatsapp/messages"

var whatsApp = channel{
	list: &List{Path: WhatsAppPath, Query: outbound, HasReference: true, sent: outlineSentWhatsApp, listed: outlineListedWhatsApp},
}

// userIDPattern matches a business-scoped user id, such as "US.123".
var userIDPattern = regexp.MustCompile(`^[A-Z]{2}\.`)

// The content is never compared, since Bird does not echo all of it.
func outlineSentWhatsApp(message json.RawMessage) (proof.Outline, bool) {
	var sent struct {
		To string `json:"to"`
		marks
	}
	if jsondec.Strict(message, &sent) != nil || sent.To == "" {
		return proof.Outline{}, false
	}
	var o proof.Outline
	switch {
	case strings.HasPrefix(sent.To, "wag_"):
		o.Recipients, o.Filter = sent.To, url.Values{"group_id": {sent.To}}
	case userIDPattern.MatchString(sent.To):
		o.Alias, o.Filter = sent.To, url.Values{"bsuid": {sent.To}}
	default:
		o.Recipients, o.Filter = lastingPart(sent.To), url.Values{"to": {cleanNumber(sent.To)}}
	}
	return sent.on(o), true
}

// lastingPart returns what can be compared of a number. WhatsApp writes those of some
// countries with a digit more or less after the country code, and that Bird lists the number
// as it was sent is not confirmed.
func lastingPart(number string) string { return cmp.Or(lastDigits(number), international(number)) }

func outlineListedWhatsApp(row json.RawMessage) proof.Outline {
	var m struct {
		ID        string `json:"id"`
		Direction string `json:"direction"`
		marks
		CreatedAt time.Time `json:"created_at"`
		To        struct {
			PhoneNumber string `json:"phone_number"`
			BSUID       string `json:"bsuid"`
			GroupID     string `json:"group_id"`
		} `json:"to"`
	}
	if jsondec.Lenient(row, &m); m.Direction == "inbound" {
		return proof.Outline{CreatedAt: m.CreatedAt}
	}
	return m.on(proof.Outline{ID: m.ID, CreatedAt: m.CreatedAt, Recipients: cmp.Or(m.To.GroupID, lastingPart(m.To.PhoneNumber)), Alias: m.To.BSUID})
}
