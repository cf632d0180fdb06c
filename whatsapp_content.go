package bird

// The types in this file are sent and read. The order of their fields is frozen, and
// pinned by golden files.

// WhatsAppMedia is a file.
type WhatsAppMedia struct {
	// URL, to send it, is public HTTPS. Bird fetches it after accepting the message.
	URL string `json:"url,omitempty"`
	// Caption is for an image, a video or a document.
	Caption string `json:"caption,omitempty"`
	// Filename is for a document.
	Filename string `json:"filename,omitempty"`
	// Voice makes audio in Ogg Opus a voice note.
	Voice bool `json:"voice"`

	// The rest is only read. ID is for [WhatsAppService.Media].
	ID       string `json:"id,omitempty"`
	MIMEType string `json:"mime_type,omitempty"`
	Animated bool   `json:"animated"`
}

// WhatsAppLocation is a place on the map.
type WhatsAppLocation struct {
	Latitude  float64 `json:"latitude"`
	Longitude float64 `json:"longitude"`
	Name      string  `json:"name,omitempty"`
	Address   string  `json:"address,omitempty"`
	// URL is only read.
	URL string `json:"url,omitempty"`
}

// WhatsAppComponent fills one part of a template.
type WhatsAppComponent struct {
	// Type is "header", "body", "button" or "carousel".
	Type       string              `json:"type"`
	Parameters []WhatsAppParameter `json:"parameters,omitempty"`
	// Cards are for a carousel.
	Cards []WhatsAppTemplateCard `json:"cards,omitempty"`
}

// WhatsAppTemplateCard fills one card of a template's carousel.
type WhatsAppTemplateCard struct {
	Components []WhatsAppComponent `json:"components"`
}

// WhatsAppParameter fills one blank of a template.
type WhatsAppParameter struct {
	// Type is "text", "image", "video", "gif", "document" or "location".
	Type     string            `json:"type"`
	Name     string            `json:"name,omitempty"`
	Text     string            `json:"text,omitempty"`
	URL      string            `json:"url,omitempty"`
	Filename string            `json:"filename,omitempty"`
	Location *WhatsAppLocation `json:"location,omitempty"`
}

// WhatsAppInteractive is a message to tap on.
type WhatsAppInteractive struct {
	// Type can be left empty if Buttons, List, CTAURL or Cards is set. With none of
	// them it is "location_request_message" or "request_contact_info".
	Type string `json:"type"`
	// Header and FooterText go with Buttons, List and CTAURL.
	Header     *WhatsAppHeader `json:"header,omitempty"`
	BodyText   string          `json:"body_text"`
	FooterText string          `json:"footer_text,omitempty"`

	Buttons []WhatsAppButton `json:"buttons,omitempty"`
	List    *WhatsAppList    `json:"list,omitempty"`
	CTAURL  *WhatsAppLink    `json:"cta_url,omitempty"`
	Cards   []WhatsAppCard   `json:"cards,omitempty"`
}

// WhatsAppHeader tops an interactive message or a card.
type WhatsAppHeader struct {
	// Type is "text", with Text, or else "image", "video" or "document", with URL.
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
	URL  string `json:"url,omitempty"`
}

// WhatsAppButton has QuickReply or CTAURL. Its Type can be left empty.
type WhatsAppButton struct {
	Type       string          `json:"type"`
	QuickReply *WhatsAppChoice `json:"quick_reply,omitempty"`
	CTAURL     *WhatsAppLink   `json:"cta_url,omitempty"`
}

// WhatsAppChoice is a quick reply, or a row of a list. The contact's answer has its Slug.
type WhatsAppChoice struct {
	Slug string `json:"slug"`
	Text string `json:"text"`
	// Description is for a row.
	Description string `json:"description,omitempty"`
}

// WhatsAppLink is a button that opens a URL.
type WhatsAppLink struct {
	Text string `json:"text"`
	URL  string `json:"url"`
}

// WhatsAppList is a menu of up to 10 rows.
type WhatsAppList struct {
	ButtonText string            `json:"button_text"`
	Sections   []WhatsAppSection `json:"sections"`
}

// WhatsAppSection is some rows of a list.
type WhatsAppSection struct {
	Title string           `json:"title"`
	Rows  []WhatsAppChoice `json:"rows"`
}

// WhatsAppCard is one card of a carousel. All cards need the same kinds of button.
type WhatsAppCard struct {
	Header   WhatsAppHeader   `json:"header"`
	BodyText string           `json:"body_text,omitempty"`
	Buttons  []WhatsAppButton `json:"buttons"`
}

// WhatsAppContactCard is someone's details.
type WhatsAppContactCard struct {
	Name WhatsAppContactName `json:"name,omitzero"`
	Org  WhatsAppContactOrg  `json:"org,omitzero"`
	// Birthday is such as "1990-05-17".
	Birthday     string                   `json:"birthday,omitempty"`
	PhoneNumbers []WhatsAppContactPhone   `json:"phone_numbers,omitempty"`
	Emails       []WhatsAppContactEmail   `json:"emails,omitempty"`
	URLs         []WhatsAppContactURL     `json:"urls,omitempty"`
	Addresses    []WhatsAppContactAddress `json:"addresses,omitempty"`

	// Origin and VCard are only read.
	Origin string `json:"origin,omitempty"`
	VCard  string `json:"vcard,omitempty"`
}

// WhatsAppContactName needs FormattedName and one more part.
type WhatsAppContactName struct {
	FormattedName string `json:"formatted_name,omitempty"`
	FirstName     string `json:"first_name,omitempty"`
	MiddleName    string `json:"middle_name,omitempty"`
	LastName      string `json:"last_name,omitempty"`
	Prefix        string `json:"prefix,omitempty"`
	Suffix        string `json:"suffix,omitempty"`
}

// WhatsAppContactOrg is where a contact works.
type WhatsAppContactOrg struct {
	Company    string `json:"company,omitempty"`
	Department string `json:"department,omitempty"`
	Title      string `json:"title,omitempty"`
}

// WhatsAppContactPhone is a number on a card. It is shown, so it is sent as given.
type WhatsAppContactPhone struct {
	PhoneNumber string `json:"phone_number"`
	Type        string `json:"type,omitempty"`
}

// WhatsAppContactEmail is an email address on a card.
type WhatsAppContactEmail struct {
	Email string `json:"email"`
	Type  string `json:"type,omitempty"`
}

// WhatsAppContactURL is a website on a card.
type WhatsAppContactURL struct {
	URL  string `json:"url"`
	Type string `json:"type,omitempty"`
}

// WhatsAppContactAddress is a postal address on a card.
type WhatsAppContactAddress struct {
	Street      string `json:"street,omitempty"`
	City        string `json:"city,omitempty"`
	State       string `json:"state,omitempty"`
	Zip         string `json:"zip,omitempty"`
	Country     string `json:"country,omitempty"`
	CountryCode string `json:"country_code,omitempty"`
	Type        string `json:"type,omitempty"`
}
