package otelbird

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/oncebird/bird/internal/redact"
)

// words are the fixed segments of Bird's paths. Any other is an id or a name, and would give
// each template or domain a span name and a time series of its own.
var words = strings.Fields(`
	apps archive attachments attempts audiences audio available batch batch-events batches body bounce-codes broadcasts
	business-accounts calls cancel carriers categories channels check clicked-links clients complaint-types compliance
	contact-confirmation contact-properties contacts content countries counts daily destinations discard disconnect
	domains duplicate email error-codes events forwarding-address health hourly identities inbound inbound-messages
	keyword-rules languages legs locations lookup mailbox-provider-regions mailbox-providers mailboxes media members
	messages next-channel numbers operators orders originators phone-number phone-numbers preferences preview profile
	rate-limits raw reaction reaction-events read realtime receive-rules recipient-domains recipients recordings
	registrations release remove replay reply requirements restore resume resupply rollback rotate-secret
	scheduled-messages send send-quota senders sending-domains sending-ips settings sms stats statuses submissions
	submit summary suppressions tags template-categories templates test threads trace transcript unarchive v1 validate
	verifications verified-numbers verify versions voice webhooks whatsapp workspace`)

// routeOf returns a path with {id} for each segment that is not one of Bird's words.
func routeOf(path string) string {
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		if _, fixed := slices.BinarySearch(words, segment); !fixed && segment != "" {
			segments[i] = "{id}"
		}
	}
	return strings.Join(segments, "/")
}

// fullURL returns a request's URL without the values of its query, and with a hash for what looks
// like an address or a number in its path.
func fullURL(u *url.URL) string {
	full := u.Scheme + "://" + u.Host + strings.ReplaceAll(redact.Key(u.EscapedPath()), "#", "%23")
	separator := "?"
	for _, name := range slices.Sorted(maps.Keys(u.Query())) {
		full, separator = full+separator+url.QueryEscape(redact.Key(name))+"=REDACTED", "&"
	}
	return full
}
