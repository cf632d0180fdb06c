package main

import (
	"regexp"
	"strings"
)

var word = regexp.MustCompile(`[A-Z]?[a-z0-9]+|[A-Z]+`)

var spellings = map[string]string{"ids": "IDs", "ips": "IPs", "whatsapp": "WhatsApp", "oauth": "OAuth", "voip": "VoIP", "ios": "IOS", "q": "Search"}

// respelled mends the names of schemas.
var respelled = strings.NewReplacer("SimSwap", "SIMSwap", "SendingIp", "SendingIP")

const initialisms = " amp api css dkim dlr dmarc dns html http id ip json mcc mms mnc ms mx oob os otp pin sim sip sms spf sso tls ttl txt cname uri url waba "

// exported turns snake_case, camelCase or dotted.words into a Go name.
func exported(name string) string {
	var out strings.Builder
	for _, w := range word.FindAllString(name, -1) {
		switch w = strings.ToLower(w); {
		case spellings[w] != "":
			out.WriteString(spellings[w])
		case strings.Contains(initialisms, " "+w+" "):
			out.WriteString(strings.ToUpper(w))
		default:
			out.WriteString(strings.ToUpper(w[:1]) + w[1:])
		}
	}
	return out.String()
}

// argument names a path value, such as domainID.
func argument(name string) string {
	first, rest, _ := strings.Cut(name, "_")
	return first + exported(rest)
}

// singular names one item of a resource, such as EmailTemplateVersion.
func singular(resource string) string {
	var name string
	for part := range strings.SplitSeq(resource, ".") {
		if stem, ok := strings.CutSuffix(part, "ies"); ok {
			part = stem + "y"
		} else if stem, ok := strings.CutSuffix(part, "xes"); ok {
			part = stem + "x"
		} else if part != "sms" && part != "stats" {
			part = strings.TrimSuffix(part, "s")
		}
		name += exported(part)
	}
	return name
}

// split parts "email.templates.get" into "email.templates" and "get".
func split(name string) (parent, last string) {
	i := strings.LastIndex(name, ".")
	return name[:max(i, 0)], name[i+1:]
}

func serviceName(resource string) string {
	parent, last := split(resource)
	return singular(parent) + exported(last) + "Service"
}

func fileName(resource string) string {
	return strings.ToLower(strings.Join(word.FindAllString(resource, -1), "_")) + "_gen.go"
}
