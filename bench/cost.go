package main

import (
	"context"
	"encoding/json"
	"flag"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/manage"
	"github.com/oncebird/bird/webhook"
)

var onlyRows = flag.String("rows", "", "in the section cost, time only the rows whose names have this `text`")

// task is one piece of work, done by hand and done with this library.
type task struct {
	name         string
	byHand, bird func()
}

func cost() {
	table("In memory", "By hand", "bird")
	for _, t := range slices.Concat(emailTasks(), channelTasks(), readTasks(), untypedTasks(), manageTasks(), webhookTasks()) {
		if strings.Contains(t.name, *onlyRows) {
			s := compare(t.byHand, t.bird)
			row(t.name, s[0].time(), times(s[1].seconds/s[0].seconds))
		}
	}
}

func emailTasks() []task {
	ctx := context.Background()
	sending := func(name string, emails []bird.EmailSendParams) task {
		return task{name, accepting(byHand, emails), accepting(withBird, emails)}
	}
	one, many := answeringWith(emailAnswer(1)), answeringWith(rowsOf(100, batchRowAnswer))
	client, batchClient := one.client(), many.client()
	guarded, guardedBatches := one.with(anyAddress).client(), many.with(anyAddress).client()
	email, full := small(1), invoice(1)
	invoices, wireInvoices := bird.EmailSendBatchParams{Messages: several(100, invoice)}, wireBatch{several(100, wireInvoice)}
	return []task{
		sending("A small email, with a short answer and no headers", batch(1)),
		sending("A batch of 100 of those", batch(100)),
		sending("One of those with 100 KB of HTML", withHTML(100_000)),
		sending("One of those with a 10 MiB attachment", withAttachment(10<<20)),
		{"A small email, against only fetching and decoding its answer", plainRead[bird.EmailMessage](one), func() {
			must(client.Email.Send(ctx, email))
		}},
		{"An invoice, with names, tags, metadata and a reference", plainWrite[bird.EmailMessage](one, wireInvoice(1)), func() {
			must(client.Email.Send(ctx, full))
		}},
		{"A batch of 100 invoices", plainWrite[bird.EmailBatch](many, wireInvoices), func() {
			must(batchClient.Email.SendBatch(ctx, invoices))
		}},
		{"An invoice with a guard, against none by hand", plainWrite[bird.EmailMessage](one, wireInvoice(1)), func() {
			must(guarded.Email.Send(ctx, full))
		}},
		{"100 invoices with a guard, against none by hand", plainWrite[bird.EmailBatch](many, wireInvoices), func() {
			must(guardedBatches.Email.SendBatch(ctx, invoices))
		}},
	}
}

func channelTasks() []task {
	ctx := context.Background()
	sms, smsBatch, whatsApp := answeringWith(smsAnswer(1)), answeringWith(rowsOf(100, smsAnswer)), answeringWith(whatsAppAnswer(1))
	voice, verify := answeringWith(callAnswer), answeringWith(verificationAnswer)
	smsClient, batchClient, whatsAppClient := sms.client(), smsBatch.client(), whatsApp.client()
	voiceClient, verifyClient := voice.client(), verify.client()

	text, texts := pickup(1), bird.SMSSendBatchParams{Messages: several(100, pickup)}
	values := map[string]any{"name": "Ada", "desk": "North"}
	template := bird.WhatsAppSendParams{From: text.From, To: text.To, Template: "parcel_ready", Language: "en", Parameters: values}
	wireTemplate := wireMessage{From: text.From, To: []string{text.To}, Template: &wireTemplate{"parcel_ready", "en", values}}
	call := bird.VoiceCallsCreateParams{From: text.From, To: text.To, Sequence: bird.VoiceSequence{ID: "vsq_01kq7d3v9x2c8n4b6m0z000004", EntryNodeID: "outbound", TriggerData: values}}
	code := bird.VerifyCreateParams{To: bird.VerifyRecipient{PhoneNumber: text.To}}
	return []task{
		{"An SMS", plainWrite[bird.SMSMessage](sms, wireSMS(1)), func() { must(smsClient.SMS.Send(ctx, text)) }},
		{"A batch of 100 SMS", plainWrite[bird.SMSBatch](smsBatch, wireBatch{several(100, wireSMS)}), func() {
			must(batchClient.SMS.SendBatch(ctx, texts))
		}},
		{"A WhatsApp template", plainWrite[bird.WhatsAppMessage](whatsApp, wireTemplate), func() { must(whatsAppClient.WhatsApp.Send(ctx, template)) }},
		{"A voice call", plainWrite[bird.VoiceCall](voice, wireTemplate), func() { must(voiceClient.Voice.Calls.Create(ctx, call)) }},
		{"A one-time code", plainWrite[bird.Verification](verify, wireMessage{To: []string{text.To}}), func() {
			must(verifyClient.Verify.Create(ctx, code))
		}},
	}
}

func readTasks() []task {
	ctx := context.Background()
	one, page := answeringWith(emailAnswer(1)), answeringWith(rowsOf(100, emailAnswer))
	client, pageClient := one.client(), page.client()
	return []task{
		{"Reading an email", plainRead[bird.EmailMessage](one), func() { must(client.Email.Get(ctx, "em_01kq7d3v9x2c8n4b6m0z000001")) }},
		{"A page of 100 emails", plainRead[bird.Page[bird.EmailMessage]](page), func() {
			must(pageClient.Email.ListPage(ctx, bird.EmailListParams{}))
		}},
	}
}

func untypedTasks() []task {
	type ownAnswer struct{ ID, Status string }
	ctx, s := context.Background(), answeringWith(emailAnswer(1))
	client, body := s.client(), wireInvoice(1)
	submit := func(stored *bird.Operation) {
		stored.InDoubtSince = time.Time{}
		check(client.Submit(ctx, stored, new(bird.EmailMessage)))
	}
	storing := func(email bird.EmailSendParams) func() {
		return func() {
			var stored bird.Operation
			check(json.Unmarshal(must(json.Marshal(must(client.Email.PrepareSend(email)))), &stored))
			submit(&stored)
		}
	}
	large := withAttachment(10 << 20)[0]
	return []task{
		{"`Post`, with the caller's own types", plainWrite[ownAnswer](s, body), func() {
			check(client.Post(ctx, "/v1/email/messages", body, new(ownAnswer)))
		}},
		{"The code by hand, on `RoundTripper`", plainWrite[bird.EmailMessage](s, body), plainWrite[bird.EmailMessage](setup{transport: client.RoundTripper()}, body)},
		{"Storing an invoice as JSON, reading it back and sending it", plainJob[bird.EmailMessage](s, body), storing(invoice(1))},
		{"The same with a 10 MiB attachment", plainJob[bird.EmailMessage](s, toWire(&large)), storing(large)},
		{"The same, calling `MarshalJSON` and `UnmarshalJSON` directly", plainJob[bird.EmailMessage](s, toWire(&large)), func() {
			var stored bird.Operation
			check(stored.UnmarshalJSON(must(must(client.Email.PrepareSend(large)).MarshalJSON())))
			submit(&stored)
		}},
	}
}

func manageTasks() []task {
	ctx := context.Background()
	one, page, rows := answeringWith(contactAnswer(1)), answeringWith(rowsOf(100, contactAnswer)), answeringWith(rowsOf(1000, upsertAnswer))
	contacts, pages, batches := manage.New(one.client()).Contacts, manage.New(page.client()).Contacts, manage.New(rows.client()).Contacts
	person, people := contact(1), manage.ContactUpsertParams{Contacts: several(1000, contact)}
	return []task{
		{"`manage`: a new contact", plainWrite[manage.Contact](one, person), func() { must(contacts.Create(ctx, person)) }},
		{"`manage`: a batch of 1,000 contacts", plainWrite[manage.ContactUpsertResult](rows, people), func() { must(batches.Batch(ctx, people)) }},
		{"`manage`: a page of 100 contacts", plainRead[manage.Page[manage.Contact]](page), func() {
			must(pages.ListPage(ctx, manage.ContactListParams{}))
		}},
	}
}

func webhookTasks() []task {
	const secret = "whsec_YmVuY2htYXJrcyBvbmx5LCBub3QgYSBzZWNyZXQ="
	plain, verifier := must(standardwebhooks.NewWebhook(secret)), must(webhook.NewVerifier(secret))
	body, now := []byte(deliveredEvent(1)), time.Now()
	header := http.Header{
		"Content-Type": {"application/json"}, "User-Agent": {"Bird"}, "Webhook-Id": {"evt_1"},
		"Webhook-Timestamp": {strconv.FormatInt(now.Unix(), 10)}, "Webhook-Signature": {must(plain.Sign("evt_1", now, body))},
	}
	byHand := func() {
		var event struct {
			Type      string
			Timestamp time.Time
			Data      webhook.EmailData
		}
		check(plain.Verify(body, header))
		check(json.Unmarshal(body, &event))
	}
	return []task{{"Verifying and decoding a webhook", byHand, func() { must(verifier.Verify(body, header)) }}}
}
