package testkit

import (
	"fmt"
	"time"

	"github.com/oncebird/bird"
)

// Welcome is a small email.
func Welcome() bird.EmailSendParams {
	return bird.EmailSendParams{
		From:    "hello@yourdomain.com",
		To:      []string{"delivered@messagebird.dev"},
		Subject: "Welcome!",
		HTML:    "<p>Thanks for signing up.</p>",
	}
}

// WelcomeTo is Welcome for other recipients.
func WelcomeTo(to ...string) bird.EmailSendParams {
	params := Welcome()
	params.To = to
	return params
}

// Reminder is a call that runs a published sequence.
func Reminder() bird.VoiceCallsCreateParams {
	return bird.VoiceCallsCreateParams{
		From: "+12025550143", To: "+12025550178",
		Sequence: bird.VoiceSequence{ID: "vsq_01m9qysth0br186vbt3g7ffsm6", EntryNodeID: "outbound"},
	}
}

// Recipient is another address for each number.
func Recipient(i int) string { return fmt.Sprintf("user%d@acme.dev", i) }

// BatchOf is n emails, each to another recipient.
func BatchOf(n int) (batch bird.EmailSendBatchParams) {
	for i := range n {
		batch.Messages = append(batch.Messages, WelcomeTo(Recipient(i)))
	}
	return batch
}

// Tomorrow is the day after a bubble starts, in another time zone.
var Tomorrow = time.Date(2000, 1, 2, 9, 30, 0, 120e6, time.FixedZone("", 3600))

// EveryField is an email with every field set, but for a template.
func EveryField() bird.EmailSendParams {
	return bird.EmailSendParams{
		From: bird.Mailbox("Zoë", "shop@acme.dev"), To: []string{bird.Mailbox("Doe, Jo", "jo@acme.dev"), "al@acme.dev"},
		Cc: []string{"cc@acme.dev"}, Bcc: []string{"bcc@acme.dev"}, ReplyTo: []string{"help@acme.dev"},
		Subject: "Café \"{{ n }}\" 🙂", HTML: "<a href=\"?a=1&b=2\">\u2028\\</a>", Text: "one\r\n\ttwo\x01\x7f",
		Category: bird.CategoryTransactional, Reference: "ord/1",
		Tags:     []bird.EmailTag{{Name: "z", Value: "1"}, {Name: "a", Value: "2"}},
		Metadata: map[string]any{"z": int64(9007199254740993), "a": []any{1.5, nil, "<&>"}, "at": Tomorrow},
		Headers:  map[string]string{"X-Z": "1", "X-A": ""},
		Attachments: []bird.EmailAttachment{
			{Filename: "a.bin", Content: []byte{0, 0xfb, 0xff, 0xfe}},
			{Filename: "logo.png", Content: []byte("png"), ContentType: "image/png", ContentID: "logo"},
		},
		Parameters: map[string]any{}, ScheduledAt: Tomorrow, TrackOpens: bird.Ptr(false), TrackClicks: bird.Ptr(true),
		IPPoolID: "ipp_shared", BrandID: "bnd_01m9qysth0br186vbt3g7ffsm6",
	}
}

// Shop and Contact are the numbers of a sender and a recipient.
const (
	Shop    = "+12025550143"
	Contact = "+12025550178"
)

// Ida is who gets the codes.
var Ida = bird.VerifyRecipient{PhoneNumber: Contact}

// Pickup is a small SMS.
func Pickup() bird.SMSSendParams {
	return bird.SMSSendParams{From: Shop, To: Contact, Text: "Your order is ready.", Category: bird.CategoryTransactional}
}

// Shipped is a WhatsApp message from a template.
func Shipped() bird.WhatsAppSendParams {
	return bird.WhatsAppSendParams{From: Shop, To: Contact, Template: "shipped"}
}
