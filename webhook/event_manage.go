package webhook

// The known events of preferences, sending domains and mailboxes.
const (
	PreferenceRevoked = "preference.revoked"
	PreferenceGranted = "preference.granted"
	PreferenceDeleted = "preference.deleted"

	DomainVerified = "domain.verified"
	DomainFailed   = "domain.failed"

	MailboxMessageReceived  = "email_mailbox.message_received"
	MailboxMessageSent      = "email_mailbox.message_sent"
	MailboxMessageDelivered = "email_mailbox.message_delivered"
	MailboxMessageFailed    = "email_mailbox.message_failed"
	MailboxThreadCreated    = "email_mailbox.thread_created"
	MailboxSuspended        = "email_mailbox.suspended"
)

// PreferenceData is about a person's consent to messages on one channel. Events can come out
// of order, so keep the one with the latest Timestamp for each PreferenceID.
type PreferenceData struct {
	PreferenceID string `json:"preference_id"`
	TransitionID string `json:"transition_id"`
	// Channel is "email", "sms", "whatsapp", or one that Bird has added since.
	Channel string `json:"channel"`
	// Handle is the person's address or number.
	Handle string `json:"handle"`
	// Coverage is "all" or "non_transactional".
	Coverage string `json:"coverage"`

	SenderScope string `json:"sender_scope,omitempty"`
	TopicID     string `json:"topic_id,omitempty"`
	ContactID   string `json:"contact_id,omitempty"`
	BrandID     string `json:"brand_id,omitempty"`
}

// DomainData is about a sending domain whose records Bird has checked.
type DomainData struct {
	DomainID      string `json:"domain_id"`
	WorkspaceID   string `json:"workspace_id"`
	Domain        string `json:"domain"`
	FailureReason string `json:"failure_reason,omitempty"`
}

// MailboxData is about a mailbox, or a thread or a message in it. Which of the later
// fields are set depends on the type.
type MailboxData struct {
	MailboxID string `json:"mailbox_id"`
	// ThreadID and MessageID are what Email.Threads.Messages.Body in package manage takes.
	ThreadID  string `json:"thread_id,omitempty"`
	MessageID string `json:"message_id,omitempty"`
	Subject   string `json:"subject,omitempty"`
	// Reason is why a message failed, or the mailbox was suspended.
	Reason string `json:"reason,omitempty"`
	// InitiatedBy is "inbound" or "outbound", for a new thread.
	InitiatedBy string `json:"initiated_by,omitempty"`

	// The rest is set for a message that was received.
	From            string   `json:"from,omitempty"`
	To              []string `json:"to,omitempty"`
	RouteID         string   `json:"route_id,omitempty"`
	ExtractedText   string   `json:"extracted_text,omitempty"`
	TruncatedText   bool     `json:"truncated_text,omitempty"`
	AttachmentCount int      `json:"attachment_count,omitempty"`
	Authentication  string   `json:"authentication,omitempty"`
	SPFPass         *bool    `json:"spf_pass,omitempty"`
	DKIMPass        *bool    `json:"dkim_pass,omitempty"`
	DMARCPass       *bool    `json:"dmarc_pass,omitempty"`
}
