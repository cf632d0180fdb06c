package birdtest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

var (
	senderPattern  = shaped(`^(\+[1-9][0-9]{3,14}|[0-9]{3,15}|[A-Za-z0-9 ._-]{3,11})$`, "a number such as +12025550143, a short code, or a name of 3 to 11 letters and digits")
	countryPattern = shaped(`^[A-Z]{2}$`, "a country's two capital letters, such as NL")
	udhPattern     = shaped(`^([0-9A-Fa-f]{2}){1,16}$`, "1 to 16 bytes in hexadecimal")
	hexPattern     = shaped(`^([0-9A-Fa-f]{2})+$`, "whole bytes in hexadecimal")
	httpsPattern   = shaped(`^https://[^\s/]+\S*$`, "a URL that starts with https://")
)

func readSMS(v value) *text {
	o := v.object()
	defer o.close()
	m := &text{Message: Message{JSON: v.raw}, channel: "sms", view: fields{}, hook: fields{}}
	m.To = readSMSRecipient(o)
	profile := o.take("messaging_profile_id").id("mpr")
	from, category := o.take("from"), o.take("category")
	m.From, m.Category = from.matching(senderPattern), category.oneOf("transactional", "marketing", "authentication", "service")
	smart := m.readSMSOptions(o.take("options"))
	m.readSMSContent(o, smart)

	builtIn := strings.HasPrefix(m.Template, "bird_")
	switch {
	case m.Template != "" && category.present():
		category.refuse("cannot go with a template")
	case m.Template == "" && profile == "":
		category.required()
	}
	switch {
	case builtIn && from.present():
		from.refuse("cannot go with a built-in template")
	case !builtIn && profile == "":
		from.required()
	}
	if countryOf(m.To) == "US" && strings.ContainsFunc(m.From, unicode.IsLetter) {
		from.refuse("cannot be a name for a recipient in the US")
	}
	if m.view["binary"] != nil && cmp.Or(m.Category, "transactional") != "transactional" {
		category.refuse("must be transactional for binary content")
	}
	m.From, m.Category = cmp.Or(m.From, standInNumber), cmp.Or(m.Category, "transactional")
	m.both("from", m.From)
	m.view.text("category", m.Category)
	if m.Category == "authentication" && m.Text != "" {
		m.view.text("text", "**REDACTED**")
	}

	validity := o.take("validity_period")
	validity.integer(60, 172800)
	m.view.raw("validity_period", validity.raw)
	m.both("messaging_profile_id", profile)
	m.both("cost_center", o.take("cost_center").text(1, 64))
	m.readLabels(o)
	return m
}

// standInNumber is the sender that a profile or a built-in template supplies.
const standInNumber = "+12025550100"

func readSMSRecipient(o object) string {
	to, country := o.take("to").required(), o.take("to_country_code").matching(countryPattern)
	number := completed(to.text(1, 100), country)
	if to.present() && !phonePattern.MatchString(number) {
		to.refuse("must be an international number, or a national one of a country that the stand-in knows")
	}
	return number
}

func (m *text) readSMSOptions(v value) (smartEncoding bool) {
	o := v.object()
	defer o.close()
	smartEncoding, _ = decode[bool](o.take("smart_encoding"), "a boolean")
	ignore := o.take("ignore_suppression")
	ignoring, _ := decode[bool](ignore, "a boolean")
	if ignoring && (m.Category == "marketing" || m.Category == "service") {
		ignore.refuse("is for authentication and transactional messages")
	}
	options := fields{"smart_encoding": marshal(smartEncoding), "ignore_suppression": marshal(ignoring)}
	if callback := o.take("callback_url"); string(callback.raw) != "null" {
		options.text("callback_url", callback.matching(httpsPattern))
	}
	m.ignoresSuppression = ignoring
	m.view["options"], m.silent = marshal(options), options["callback_url"] != nil
	return smartEncoding
}

func (m *text) readSMSContent(o object, smartEncoding bool) {
	written, mms := o.has("text") || o.has("media_urls"), o.has("media_urls") || o.has("subject")
	if kinds := count(written, o.has("template"), o.has("binary")); kinds != 1 || mms && !written {
		o.refuse("needs exactly one of text or media_urls, template and binary")
	}
	if mms && !strings.HasPrefix(m.To, "+1") {
		o.refuse("is an MMS, which only reaches numbers in +1")
	}
	body := o.take("text")
	if m.Text = body.text(1, 1<<20); smartEncoding {
		m.Text = smartened(m.Text)
	}
	if o.has("template") {
		m.readSMSTemplate(o.take("template").object())
	}
	size := countSegments(m.Text)
	if size.Count > 12 && !mms {
		body.refuse("is over 12 segments")
	}
	if binary := o.take("binary").object(); binary.present() {
		m.view["binary"], size = binary.raw, segmentsJSON{1, "BINARY", 0}
		if len(binary.take("udh").required().matching(udhPattern)+binary.take("data").required().matching(hexPattern)) > 2*140 {
			binary.refuse("is over 140 bytes")
		}
		binary.close()
	}
	for _, location := range o.take("media_urls").list(1, 100) {
		location.matching(httpsPattern)
	}
	m.view.text("text", m.Text)
	m.view.text("subject", o.take("subject").text(1, 1000))
	m.describeSMS(size, mms)
}

// Any template exists here, and renders to its name and its parameters.
func (m *text) readSMSTemplate(o object) {
	defer o.close()
	if count(o.has("id"), o.has("slug"), o.has("name")) != 1 {
		o.refuse("needs exactly one of id, slug and name")
	}
	id := o.take("id").id("smt")
	m.Template = id + o.take("slug").matching(slugPattern) + o.take("name").text(1, 255)
	m.Text = fmt.Sprintf("Template %s %.300s", m.Template, o.take("parameters").freeForm(16<<10))
	language := o.take("language").text(2, 35)
	m.both("template_id", cmp.Or(id, newID("smt")))
	m.both("template_version_id", newID("smv"))
	m.both("requested_language", language)
	m.both("resolved_language", cmp.Or(language, "en"))
}

// describeSMS sets what every SMS has on reads and in events.
func (m *text) describeSMS(size segmentsJSON, mms bool) {
	m.both("content_type", "sms")
	if mms {
		m.both("content_type", "mms")
		size.Count, size.Encoding = 1, "MMS"
	}
	m.both("to", m.To)
	m.both("from", m.From)
	m.both("country_code", countryOf(m.To))
	m.view["segments"], m.hook["segments"] = marshal(size), marshal(size)
	for _, name := range []string{"template_id", "template_version_id", "template_content_hash", "requested_language", "resolved_language"} {
		if m.view[name] == nil {
			m.view[name] = null
		}
		if !m.inbound {
			m.hook[name] = m.view[name]
		}
	}
}

// count returns how many are true.
func count(flags ...bool) int {
	return len(slices.DeleteFunc(flags, func(on bool) bool { return !on }))
}
