package bird

import "time"

// SMSSendParams is one SMS. It needs To, and one kind of content: Text or MediaURLs
// or both, a Template, or Binary. Zero fields are not sent.
//
// A number that starts with + can be written as people type it. Anything else, such
// as a short code, a sender's name or a national number, is sent as given.
type SMSSendParams struct {
	// From is required, unless a messaging profile or a template of Bird's own supplies it.
	From string
	To   string
	// ToCountryCode, such as "NL", is for a To in national form. Such a message can
	// never be proven by Bird's list, which has the number in international form.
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

	// Reference is an id of yours, which lists filter by and webhooks echo.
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
