// Package manage has methods for what a sender has to manage: domains, suppressions, templates,
// contacts, broadcasts, received email, numbers, senders, statistics and more. Each call gets the client's key,
// retries, pacing and outcome.
//
//	m := manage.New(client)
//	domain, err := m.Domains.Create(ctx, manage.DomainCreateParams{Domain: "mail.harbor.dev"})
//
// Addresses and numbers are cleaned as a send cleans them. An answer that says no, as for a
// preference that was not applied, gives the result and also a [*bird.DeclinedError].
//
// Some methods reach people or start a charge, and cannot be looked for. They are never resent after
// an attempt that may have taken effect. They then fail with [bird.ErrUnsafeToResend], and an unknown outcome:
//
//   - Broadcasts.Send, Broadcasts.Test, and Broadcasts.Create with Send or ScheduledAt
//   - Email.Mailboxes.Messages.Create and Email.Threads.Messages.Reply
//   - Numbers.Orders.Create and SMSSenderRegistrations.Create
//   - Voice.VerifiedNumbers.Create and Voice.VerifiedNumbers.Verify
//   - ComplianceSubmissions.Create and ComplianceSubmissions.SendContactConfirmation
//
// The shapes come from Bird's published clients, and have not been compared with the
// live service. Any string type with constants can also hold a value that is not listed.
package manage
