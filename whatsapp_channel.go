package bird

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/oncebird/bird/internal/fate"
	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/internal/wire"
)

const whatsAppPath = "/v1/whatsapp/messages"

var whatsAppChannel = channel{
	endpoints: []endpoint{
		{method: http.MethodPost, path: whatsAppPath, kind: sendOne, accepts: acceptsAs[created]},
		{method: http.MethodPost, path: whatsAppPath + "/*/read", accepts: acceptsStatus(http.StatusAccepted)},
		{method: http.MethodPut, path: whatsAppPath + "/*/reaction", accepts: acceptsAs[created]},
		{method: http.MethodDelete, path: whatsAppPath + "/*/reaction", accepts: acceptsStatus(http.StatusAccepted)},
	},
	listing: &listing{path: whatsAppPath, hasReference: true, sent: outlineSentWhatsApp, listed: outlineListedWhatsApp},
	reports: whatsAppReports,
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
		query(o.Filter).add("group_id", sent.To)
	case userIDPattern.MatchString(sent.To):
		query(o.Filter).add("bsuid", sent.To)
	default:
		query(o.Filter).addPhone("to", sent.To)
		o.Recipients = international(sent.To)
	}
	return o, true
}

func outlineListedWhatsApp(row json.RawMessage) proof.Outline {
	var m WhatsAppMessage
	if jsondec.Lenient(row, &m); m.Direction == "inbound" {
		return proof.Outline{CreatedAt: m.CreatedAt}
	}
	return proof.Outline{
		ID: m.ID, CreatedAt: m.CreatedAt, Reference: m.Reference,
		Recipients: cmp.Or(m.To.GroupID, m.To.PhoneNumber, m.To.BSUID), Alias: m.To.BSUID,
	}
}

func whatsAppReports(ctx context.Context, c *Client, id string) ([]DeliveryReport, error) {
	m, err := c.WhatsApp.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	r := DeliveryReport{
		MessageID: id, Address: cmp.Or(m.To.GroupID, m.To.PhoneNumber, m.To.BSUID), Status: string(m.Status), Reason: m.LastError.Code,
		At: wire.Latest(m.CreatedAt, m.SentAt, m.DeliveredAt, m.LastError.OccurredAt),
	}
	if !m.ReadAt.IsZero() && m.To.GroupID == "" {
		r.Status, r.At = "read", m.ReadAt
	}
	return r.meaning(fate.Of.WhatsApp), nil
}
