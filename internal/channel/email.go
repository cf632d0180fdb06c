package channel

import (
	"encoding/json"
	"fmt"
	"net/mail"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/internal/proof"
)

// The paths of email.
const (
	EmailsPath       = "/v1/email/messages"
	EmailBatchesPath = "/v1/email/batches"
)

var email = channel{
	// 16 MiB stays well under Bird's 20 MB, whichever MB that is.
	batch:   batchRules{path: EmailBatchesPath, messages: 100, bytes: 16 << 20, allOrNothing: true},
	list:    &List{Path: EmailsPath, HasReference: true, sent: outlineSentEmail, listed: outlineListedEmail},
	explain: explainAddresses,
}

// emailFields are what an email can be recognized by, in a request or in the list.
type emailFields struct {
	marks
	ID        string       `json:"id"`
	CreatedAt time.Time    `json:"created_at"`
	From      anyAddress   `json:"from"`
	To        []anyAddress `json:"to"`
	Cc        []anyAddress `json:"cc"`
	Bcc       []anyAddress `json:"bcc"`
	ReplyTo   []anyAddress `json:"reply_to"`
	Subject   string       `json:"subject"`
	// Parameters turn on Liquid.
	Parameters json.RawMessage `json:"parameters"`
}

// anyAddress reads an address in any of its forms: "a@b", "Name <a@b>" or an object.
type anyAddress string

func (a *anyAddress) UnmarshalJSON(data []byte) error {
	if text, isText := jsondec.Text(data); isText {
		*a = anyAddress(text)
		return nil
	}
	var object struct {
		Email string `json:"email"`
	}
	err := jsondec.Strict(data, &object)
	*a = anyAddress(object.Email)
	return err
}

// bare returns the address without its name, in lower case.
func (a anyAddress) bare() string {
	text := string(a)
	if parsed, err := mail.ParseAddress(text); err == nil {
		return strings.ToLower(parsed.Address)
	}
	return strings.ToLower(strings.Trim(text[strings.LastIndex(text, "<")+1:], "> \t"))
}

// bareOnce returns each of some addresses once, bare and sorted.
func bareOnce(addresses []anyAddress) []string {
	all := make([]string, len(addresses))
	for i, address := range addresses {
		all[i] = address.bare()
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (f *emailFields) outline() proof.Outline {
	var recipients strings.Builder // equal for the same addresses in the same roles
	for _, role := range [][]anyAddress{f.To, f.Cc, f.Bcc} {
		recipients.WriteString(strings.Join(bareOnce(role), "\n") + "\r")
	}
	return f.on(proof.Outline{
		ID: f.ID, CreatedAt: f.CreatedAt, Recipients: recipients.String(),
		Sender: f.From.bare(), Subject: strings.Join(strings.Fields(f.Subject), " "),
	})
}

func outlineSentEmail(message json.RawMessage) (proof.Outline, bool) {
	var f emailFields
	if jsondec.Strict(message, &f) != nil || len(f.To) == 0 {
		return proof.Outline{}, false
	}
	if f.Parameters != nil && (strings.Contains(f.Subject, "{{") || strings.Contains(f.Subject, "{%")) {
		f.Subject = "" // Bird lists it as rendered
	}
	sent := f.outline()
	sent.Filter = url.Values{"to": {f.To[0].bare()}}
	return sent, true
}

func outlineListedEmail(row json.RawMessage) proof.Outline {
	var f emailFields
	jsondec.Lenient(row, &f)
	return f.outline()
}

// explainAddresses names two common slips that Bird's own error does not. They
// are not refused before sending, as it is not confirmed that Bird refuses them.
func explainAddresses(message json.RawMessage) (causes []error) {
	var f emailFields
	jsondec.Lenient(message, &f)
	note := func(field string, address anyAddress) {
		if _, err := mail.ParseAddress(string(address)); err == nil {
			return
		}
		if pasted.IsAddressList(string(address)) {
			causes = append(causes, fmt.Errorf("%s %w", field, pasted.ErrAddressList))
		} else if strings.Contains(string(address), ",") && strings.Contains(string(address), "<") {
			causes = append(causes, fmt.Errorf("%s has a comma in its name; quote the comma with bird.Mailbox", field))
		}
	}
	note("from", f.From)
	for _, list := range []struct {
		field     string
		addresses []anyAddress
	}{{"to", f.To}, {"cc", f.Cc}, {"bcc", f.Bcc}, {"reply_to", f.ReplyTo}} {
		for i, address := range list.addresses {
			note(fmt.Sprintf("%s[%d]", list.field, i), address)
		}
	}
	return causes
}
