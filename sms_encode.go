package bird

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/jsonenc"
	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/internal/settings"
)

// The order of the fields in this file is frozen, and pinned by golden files.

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
		writeTemplateName(w, p.Template, "smt_", p.Language)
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
	w.Optional("reference", reference(p.Reference, key, s))
	writeTags(w, p.Tags)
	w.Map("metadata", p.Metadata)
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
