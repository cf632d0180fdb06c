// Package manage has methods for what a sender has to manage: domains, suppressions, templates,
// contacts, broadcasts, mailboxes, numbers, statistics and more. Each call gets the client's key,
// retries, pacing and outcome.
//
//	m := manage.New(client)
//	domain, err := m.Domains.Create(ctx, manage.DomainCreateParams{Domain: "mail.harbor.dev"})
//
// Addresses and numbers are cleaned as a send cleans them. An answer that says no, as for a
// preference that was not applied, gives the result and also a [*bird.DeclinedError].
//
// Five methods reach people or spend money: Broadcasts.Send, Broadcasts.Create with Send or
// ScheduledAt, Numbers.Orders.Create, Email.Mailboxes.Messages.Create and
// Email.Threads.Messages.Reply. They are never resent after an attempt that may have taken
// effect. They then fail with [bird.ErrUnsafeToResend], and an unknown outcome.
//
// The shapes come from Bird's published clients, and have not been compared with the
// live service. Any string type with constants can also hold a value that is not listed.
package manage
