package channel

import (
	"cmp"
	"encoding/json"
	"net/http"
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
	endpoints: []endpoint{
		{method: http.MethodPost, path: WhatsAppPath, kind: sendOne, acceptance: Item},
		{method: http.MethodPost, path: WhatsAppPath + "/*/read", acceptance: Status(http.StatusAccepted)},
		{method: http.MethodPut, path: WhatsAppPath + "/*/reaction", acceptance: Item},
		{method: http.MethodDelete, path: WhatsAppPath + "/*/reaction", acceptance: Status(http.StatusAccepted)},
	},
	list: &List{Path: WhatsAppPath, HasReference: true, sent: outlineSentWhatsApp, Listed: outlineListedWhatsApp},
}

// userIDPattern matches a business-scoped user id, such as "US.123".
var userIDPattern = regexp.MustCompile(`^[A-Z]{2}\.`)

// The content is never compared, since Bird does not echo all of it.
func outlineSentWhatsApp(message json.RawMessage) (proof.Outline, bool) {
	var sent struct {
		To        string `json:"to"`
		Reference string `json:"reference"`
	}
	if json.Unmarshal(message, &sent) != nil || sent.To == "" {
		return proof.Outline{}, false
	}
	o := proof.Outline{Reference: sent.Reference, Recipients: sent.To, Filter: url.Values{"direction": {"outbound"}}}
	switch {
	case strings.HasPrefix(sent.To, "wag_"):
		o.Filter.Set("group_id", sent.To)
	case userIDPattern.MatchString(sent.To):
		o.Filter.Set("bsuid", sent.To)
	default:
		o.Filter.Set("to", cleanNumber(sent.To))
		o.Recipients = international(sent.To)
	}
	return o, true
}

func outlineListedWhatsApp(row json.RawMessage) proof.Outline {
	var m struct {
		ID        string    `json:"id"`
		Direction string    `json:"direction"`
		Reference string    `json:"reference"`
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
	return proof.Outline{
		ID: m.ID, CreatedAt: m.CreatedAt, Reference: m.Reference,
		Recipients: cmp.Or(m.To.GroupID, m.To.PhoneNumber, m.To.BSUID), Alias: m.To.BSUID,
	}
}
