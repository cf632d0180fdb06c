package bird

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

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
