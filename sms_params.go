package bird

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/jsonenc"
	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/internal/settings"
)

// SMSSendParams is one SMS. It needs To, and one kind of content: Text or MediaURLs
// or both, a Template, or Binary. Zero fields are not sent.
//
// A number that starts with + can be written as people type it. Anything else, such
// as a short code, a sender's name or a national number, is sent as given.
type SMSSendParams struct {
	// From is required, unless a messaging profile or a template of Bird's own supplies it.
	From string
	To   string
	// ToCountryCode, such as "NL", is for a To in national form.
	ToCountryCode string

	// Text is billed by the segment; see [CountSMSSegments].
	Text string
	// Category is required, unless a messaging profile supplies it. A template has its own.
	Category Category

	// Template is an id if it starts with "smt_", and otherwise a slug.
	Template   string
	Language   string
	Parameters map[string]any

	// MediaURLs, or a Subject, make it an MMS, which only reaches numbers in +1.
	MediaURLs []string
	Subject   string

	Binary *SMSBinaryParams

	// Reference is an id of yours, which lists filter by and webhooks echo. When unset, it is
	// the idempotency key. When set, the key goes in Metadata, as "idempotency_key",
	// or as "oncebird_key" if that name is taken.
	Reference string
	Tags      []Tag
	// Metadata is echoed on reads and webhooks.
	Metadata   map[string]any
	CostCenter string

	// ValidityPeriod is how long delivery is tried: whole seconds, from a minute to 48 hours.
	ValidityPeriod time.Duration
	// MessagingProfileID supplies the sender, the category and the options below,
	// where they are unset. Set the two flags with [Ptr].
	MessagingProfileID string
	// SmartEncoding replaces curly quotes and the like, if the whole text then fits GSM-7.
	SmartEncoding     *bool
	IgnoreSuppression *bool
	// CallbackURL gets this message's events, in place of the workspace's webhooks.
	// NoCallback turns off that of the messaging profile.
	CallbackURL string
	NoCallback  bool
}

// SMSBinaryParams is a binary SMS, of up to 140 bytes in all.
type SMSBinaryParams struct {
	// UDH is the user data header, of 1 to 16 bytes.
	UDH  []byte
	Data []byte
}

// SMSSendBatchParams is 1 to 100 SMS.
type SMSSendBatchParams struct {
	Messages []SMSSendParams
}

// The order of the fields below is frozen, and pinned by golden files.

func (p *SMSSendParams) request() request {
	return request{Method: http.MethodPost, Path: channel.SMSPath, Encode: func(key string, s *settings.Settings) (bridge.Body, error) {
		w := jsonenc.New(len(p.Text) + 192)
		p.write(w, key, s)
		return bridge.JSON(w.Bytes())
	}}
}

func (p SMSSendBatchParams) request() request {
	return request{Method: http.MethodPost, Path: channel.SMSBatchesPath, Encode: func(key string, s *settings.Settings) (bridge.Body, error) {
		w := jsonenc.New(256 * len(p.Messages))
		writeBatch(w, len(p.Messages), func(i int) { p.Messages[i].write(w, key, s) })
		return bridge.JSON(w.Bytes())
	}}
}

func (p *SMSSendParams) write(w *jsonenc.Writer, key string, s *settings.Settings) {
	w.Object("")
	writeRequired(w, "to", phone(w, "to", p.To))
	if field, err := p.check(); err != nil {
		w.Fail(field, err)
	}
	w.Optional("to_country_code", countryCode(p.ToCountryCode))
	w.Optional("from", phone(w, "from", p.From))
	w.Optional("text", p.Text)
	w.Optional("category", string(p.Category))
	if p.Template != "" {
		w.Object("template")
		writeTemplateName(w, p.Template, "smt_", pasted.Language(p.Language))
		w.Map("parameters", p.Parameters)
		w.End()
	}
	w.Strings("media_urls", p.MediaURLs)
	w.Optional("subject", p.Subject)
	if p.Binary != nil {
		w.Object("binary")
		writeRequired(w, "udh", hex.EncodeToString(p.Binary.UDH))
		writeRequired(w, "data", hex.EncodeToString(p.Binary.Data))
		w.End()
	}
	reference, metadata := marked(p.Reference, p.Metadata, key, s)
	w.Optional("reference", reference)
	writeTags(w, p.Tags)
	w.Map("metadata", metadata)
	w.Optional("cost_center", p.CostCenter)
	w.Int("validity_period", int(p.ValidityPeriod/time.Second))
	w.Optional("messaging_profile_id", p.MessagingProfileID)
	p.writeOptions(w)
	w.End()
}

func (p *SMSSendParams) writeOptions(w *jsonenc.Writer) {
	if p.SmartEncoding == nil && p.IgnoreSuppression == nil && p.CallbackURL == "" && !p.NoCallback {
		return
	}
	w.Object("options")
	w.Bool("smart_encoding", p.SmartEncoding)
	w.Bool("ignore_suppression", p.IgnoreSuppression)
	w.Optional("callback_url", p.CallbackURL)
	if p.NoCallback {
		w.Value("callback_url", json.RawMessage("null"))
	}
	w.End()
}

// check refuses only what can never be right. Counts and lengths are left to Bird.
func (p *SMSSendParams) check() (field string, err error) {
	written := p.Text != "" || len(p.MediaURLs) > 0
	supplied := p.Template != "" || p.MessagingProfileID != ""
	switch country := countryCode(p.ToCountryCode); {
	case !written && p.Template == "" && p.Binary == nil:
		return "text", errors.New("is required, unless there is a template, binary content or a media URL")
	case p.Template != "" && (written || p.Subject != "" || p.Binary != nil):
		return "template", errors.New("cannot go with other content")
	case p.Binary != nil && (written || p.Subject != ""):
		return "binary", errors.New("cannot go with other content")
	case p.Template != "" && p.Category != "":
		return "category", errors.New("cannot go with a template, which has its own")
	case p.Category == "" && !supplied:
		return "category", errors.New("is required, as SMS has no default; bird.CategoryTransactional is one")
	case p.From == "" && !supplied:
		return "from", errRequired
	case p.Language != "" && p.Template == "":
		return "language", errNeedsTemplate
	case len(p.Parameters) > 0 && p.Template == "":
		return "parameters", errNeedsTemplate
	case country != "" && (len(country) != 2 || strings.Trim(country, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != ""):
		return "to_country_code", errors.New("is not two letters, such as NL")
	case p.ValidityPeriod < 0 || p.ValidityPeriod%time.Second != 0:
		return "validity_period", errors.New("is not a positive time in whole seconds, such as 10 * time.Minute")
	case p.CallbackURL != "" && p.NoCallback:
		return "options.callback_url", errors.New("cannot go with NoCallback")
	}
	return "", nil
}

func countryCode(code string) string { return strings.ToUpper(pasted.Trim(code)) }

// SMSEncoding is how an SMS goes over the air.
type SMSEncoding string

// The encodings of a text. Bird also reports "BINARY" and "MMS".
const (
	// SMSEncodingGSM7 has 160 characters in one segment, or 153 in each of several.
	SMSEncodingGSM7 SMSEncoding = "GSM_7BIT"
	// SMSEncodingUCS2 has 70, or 67. One character outside GSM 03.38 forces it on the whole text.
	SMSEncodingUCS2 SMSEncoding = "UCS2"
)

// SMSSegments is the size of an SMS. Each segment is billed, and Bird takes 12 at most.
type SMSSegments struct {
	Count    int         `json:"count"`
	Encoding SMSEncoding `json:"encoding"`
	// Characters counts code points.
	Characters int `json:"characters"`
}

// The alphabet of GSM 03.38. A character of its extension takes two places.
const (
	gsmBasic = "@£$¥èéùìòÇ\nØø\rÅåΔ_ΦΓΛΩΠΨΣΘΞÆæßÉ !\"#¤%&'()*+,-./0123456789:;<=>?" +
		"¡ABCDEFGHIJKLMNOPQRSTUVWXYZÄÖÑÜ§¿abcdefghijklmnopqrstuvwxyzäöñüà"
	gsmExtension = "\f^{}\\[~]|€"
)

// CountSMSSegments returns the segments that text takes, and its encoding, without
// smart encoding. One curly quote can turn one segment into three.
//
// It keeps a character that takes two places within one segment. Whether Bird does
// is not confirmed, so a long text with such characters can take one segment less.
func CountSMSSegments(text string) SMSSegments {
	s := SMSSegments{Encoding: SMSEncodingGSM7, Characters: utf8.RuneCountInString(text)}
	alone, part := 160, 153
	width := func(r rune) int { return 1 + strings.Count(gsmExtension, string(r)) }
	if strings.ContainsFunc(text, func(r rune) bool { return !strings.ContainsRune(gsmBasic+gsmExtension, r) }) {
		s.Encoding, alone, part, width = SMSEncodingUCS2, 70, 67, utf16.RuneLen
	}

	total, room := 0, 0
	for _, r := range text {
		if room < width(r) {
			s.Count, room = s.Count+1, part
		}
		total, room = total+width(r), room-width(r)
	}
	if total <= alone {
		s.Count = min(s.Count, 1)
	}
	return s
}
