package channel

import (
	"net/http"

	"github.com/oncebird/bird/guard"
)

const (
	post  = http.MethodPost
	put   = http.MethodPut
	patch = http.MethodPatch
	del   = http.MethodDelete
)

// writes has a row for every write in the description of Bird's API, which a test checks. A row decides two things:
//
//   - Guards are asked about the write if it has a reach.
//   - After an attempt that may have taken effect, it is resent as its caution allows. With none, a message
//     is resent after a look in its channel's list, and any other write by its key alone.
//
// The first row that matches counts, so the busiest come first.
var writes = []write{
	// Messages.
	{method: post, path: EmailsPath, channel: &email, kind: sendOne, reach: named(guard.Email), acceptance: Item},
	{method: post, path: EmailBatchesPath, channel: &email, kind: sendBatch, reach: named(guard.Email), acceptance: items},
	{method: post, path: SMSPath, channel: &sms, kind: sendOne, reach: named(guard.SMS), acceptance: Item},
	{method: post, path: SMSBatchesPath, channel: &sms, kind: sendBatch, reach: named(guard.SMS), acceptance: items},
	{method: post, path: WhatsAppPath, channel: &whatsApp, kind: sendOne, reach: named(guard.WhatsApp), acceptance: Item},
	{method: post, path: CallsPath, channel: &voice, kind: sendOne, reach: named(guard.Voice), acceptance: Item, unconfirmedConflicts: true},

	// Codes. Bird lists none, so none can be looked for.
	{method: post, path: VerificationsPath, kind: sendOne, reach: named(guard.Verify), acceptance: Item, caution: withinCooldown},
	{method: post, path: NextChannelPath, reach: named(guard.Verify), acceptance: Item, caution: askThePerson},
	{method: post, path: CheckPath}, // it is never frozen, and has rules of its own

	// These reach people, and cannot be looked for.
	{
		method: post, path: "/v1/email/broadcasts", reach: reach{by: guard.Email, unnamed: true, unless: isDraft},
		acceptance: Item, declined: failedBroadcast, caution: unlessDraft,
	},
	{
		method: post, path: "/v1/email/broadcasts/*/send", reach: unnamed(guard.Email),
		acceptance: Item, declined: failedBroadcast, caution: shownBy("the broadcast's status", "Broadcasts.Get"),
	},
	{
		method: post, path: "/v1/email/broadcasts/*/test", reach: named(guard.Email),
		acceptance: Item, caution: shownInInbox("the test's recipient"),
	},
	{
		method: post, path: "/v1/email/mailboxes/*/messages", reach: named(guard.Email),
		acceptance: Item, caution: ofMail("the mailbox's threads, with Folder set to sent", "Email.Threads.List"),
	},
	{
		method: post, path: "/v1/email/threads/*/messages/*/reply", reach: unnamed(guard.Email),
		acceptance: Item, caution: ofMail("the thread's messages", "Email.Threads.Messages.List"),
	},
	{
		method: post, path: "/v1/voice/verified-numbers", reach: named(guard.Voice),
		acceptance: Item, caution: shownBy("the verified numbers", "Voice.VerifiedNumbers.List"),
	},
	{
		method: post, path: "/v1/voice/verified-numbers/*/verify", reach: unnamed(guard.Voice),
		acceptance: Item, declined: failedVerification, caution: shownBy("the number's status", "Voice.VerifiedNumbers.Get"),
	},
	{
		method: post, path: "/v1/compliance/submissions/*/contact-confirmation", reach: unnamed(guard.Email),
		acceptance: Item, caution: shownInInbox("the contact"),
	},

	// These start a charge, and cannot be looked for.
	{
		method: post, path: "/v1/numbers/orders",
		acceptance: Item, declined: failedOrder, caution: shownBy("the list of orders", "Numbers.Orders.List"),
	},
	{
		method: post, path: "/v1/sms/senders/*/registrations",
		acceptance: Item, caution: shownBy("the sender's status in that country", "SMSSenderRequirements.List"),
	},
	{
		method: post, path: "/v1/compliance/submissions",
		acceptance: Item, caution: shownBy("the requirement's SubmissionID", "ComplianceRequirements.Get"),
	},

	// These reach people, but a second run reaches nobody again.
	{method: post, path: "/v1/email/broadcasts/*/resume", reach: unnamed(guard.Email), acceptance: Item},
	{method: put, path: WhatsAppPath + "/*/reaction", reach: unnamed(guard.WhatsApp), acceptance: Item},

	// A second run of these shows: an event or a bill comes twice, or there is another endpoint or secret. That
	// is less harm than a call that fails, as none of them sends a person a message or starts a recurring charge.
	{method: post, path: "/v1/lookup/email"},
	{method: post, path: "/v1/lookup/phone-number"},
	{method: post, path: "/v1/realtime/apps/*/events"},
	{method: post, path: "/v1/realtime/apps/*/batch-events"},
	{method: post, path: "/v1/realtime/apps/*/members/*/events"},
	{method: post, path: "/v1/webhooks"},
	{method: post, path: "/v1/webhooks/*/replay"},
	{method: post, path: "/v1/webhooks/*/rotate-secret"},
	{method: post, path: "/v1/webhooks/*/test", declined: failedTest},

	// Bird names no harm in a second run of the rest. First come those whose answer has to be read in a way of its own.
	{method: post, path: EmailsPath + "/*/cancel", acceptance: Status(http.StatusNoContent)},
	{method: post, path: WhatsAppPath + "/*/read", acceptance: Status(http.StatusAccepted)},
	{method: del, path: WhatsAppPath + "/*/reaction", acceptance: Status(http.StatusAccepted)},
	{method: post, path: "/v1/contacts/batch", declined: failedContacts},
	{method: post, path: "/v1/email/broadcasts/*/validate", declined: notReady},
	{method: post, path: "/v1/email/templates/*/versions/*/submit", declined: notValid},
	{method: post, path: "/v1/whatsapp/templates/*/versions/*/submit", declined: notValid},
	{method: post, path: "/v1/preferences", declined: notApplied},
	{method: del, path: "/v1/preferences/*", declined: notApplied},

	{method: post, path: "/v1/audiences"},
	{method: patch, path: "/v1/audiences/*"},
	{method: del, path: "/v1/audiences/*"},
	{method: post, path: "/v1/audiences/*/contacts"},
	{method: post, path: "/v1/audiences/*/contacts/remove"},
	{method: del, path: "/v1/audiences/*/contacts/*"},
	{method: del, path: "/v1/compliance/attachments/*"},
	{method: post, path: "/v1/compliance/identities"},
	{method: patch, path: "/v1/compliance/identities/*"},
	{method: del, path: "/v1/compliance/identities/*"},
	{method: post, path: "/v1/compliance/submissions/*/resupply"},
	{method: post, path: "/v1/contact-properties"},
	{method: patch, path: "/v1/contact-properties/*"},
	{method: post, path: "/v1/contact-properties/*/archive"},
	{method: post, path: "/v1/contact-properties/*/unarchive"},
	{method: post, path: "/v1/contacts"},
	{method: patch, path: "/v1/contacts/*"},
	{method: del, path: "/v1/contacts/*"},
	{method: patch, path: "/v1/email/broadcasts/*"},
	{method: del, path: "/v1/email/broadcasts/*"},
	{method: post, path: "/v1/email/broadcasts/*/cancel"},
	{method: post, path: "/v1/email/broadcasts/*/preview"},
	{method: post, path: "/v1/email/domains"},
	{method: patch, path: "/v1/email/domains/*"},
	{method: del, path: "/v1/email/domains/*"},
	{method: post, path: "/v1/email/domains/*/verify"},
	{method: post, path: "/v1/email/mailboxes"},
	{method: patch, path: "/v1/email/mailboxes/*"},
	{method: del, path: "/v1/email/mailboxes/*"},
	{method: post, path: "/v1/email/mailboxes/*/forwarding-address"},
	{method: post, path: "/v1/email/mailboxes/*/receive-rules"},
	{method: del, path: "/v1/email/mailboxes/*/receive-rules/*"},
	{method: post, path: "/v1/email/mailboxes/*/restore"},
	{method: post, path: "/v1/email/mailboxes/*/resume"},
	{method: post, path: "/v1/email/mailboxes/*/scheduled-messages/*/cancel"},
	{method: post, path: "/v1/email/suppressions"},
	{method: del, path: "/v1/email/suppressions/*"},
	{method: post, path: "/v1/email/templates"},
	{method: patch, path: "/v1/email/templates/*"},
	{method: del, path: "/v1/email/templates/*"},
	{method: post, path: "/v1/email/templates/*/duplicate"},
	{method: post, path: "/v1/email/templates/*/preview"},
	{method: del, path: "/v1/email/templates/*/versions/*"},
	{method: put, path: "/v1/email/templates/*/versions/*/languages/*"},
	{method: patch, path: "/v1/email/templates/*/versions/*/languages/*"},
	{method: del, path: "/v1/email/templates/*/versions/*/languages/*"},
	{method: post, path: "/v1/email/templates/*/versions/*/rollback"},
	{method: patch, path: "/v1/email/threads/*"},
	{method: del, path: "/v1/email/threads/*"},
	{method: post, path: "/v1/email/threads/*/restore"},
	{method: patch, path: "/v1/numbers/*"},
	{method: del, path: "/v1/numbers/*"},
	{method: post, path: "/v1/numbers/*/release"},
	{method: post, path: "/v1/realtime/apps/*/members/*/disconnect"},
	{method: post, path: "/v1/sms/keyword-rules"},
	{method: patch, path: "/v1/sms/keyword-rules/*"},
	{method: del, path: "/v1/sms/keyword-rules/*"},
	{method: post, path: "/v1/sms/senders"},
	{method: post, path: "/v1/sms/suppressions"},
	{method: del, path: "/v1/sms/suppressions/*"},
	{method: patch, path: "/v1/voice/destinations"},
	{method: patch, path: "/v1/voice/numbers/*"},
	{method: patch, path: "/v1/voice/settings"},
	{method: patch, path: "/v1/voice/verified-numbers/*"},
	{method: del, path: "/v1/voice/verified-numbers/*"},
	{method: patch, path: "/v1/webhooks/*"},
	{method: del, path: "/v1/webhooks/*"},
	{method: post, path: "/v1/whatsapp/keyword-rules"},
	{method: patch, path: "/v1/whatsapp/keyword-rules/*"},
	{method: del, path: "/v1/whatsapp/keyword-rules/*"},
	{method: post, path: "/v1/whatsapp/suppressions"},
	{method: del, path: "/v1/whatsapp/suppressions/*"},
	{method: post, path: "/v1/whatsapp/templates"},
	{method: patch, path: "/v1/whatsapp/templates/*"},
	{method: del, path: "/v1/whatsapp/templates/*"},
	{method: post, path: "/v1/whatsapp/templates/*/duplicate"},
	{method: post, path: "/v1/whatsapp/templates/*/versions"},
	{method: del, path: "/v1/whatsapp/templates/*/versions/*"},
	{method: put, path: "/v1/whatsapp/templates/*/versions/*/languages/*"},
	{method: del, path: "/v1/whatsapp/templates/*/versions/*/languages/*"},
	{method: post, path: "/v1/whatsapp/templates/*/versions/*/languages/*/discard"},
}
