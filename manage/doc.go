// Package manage has methods for what a sender has to manage: domains, suppressions,
// templates, webhook endpoints, contacts and more. Each call gets the client's key,
// retries, pacing and outcome.
//
//	m := manage.New(client)
//	domain, err := m.Domains.Create(ctx, manage.DomainCreateParams{Domain: "mail.harbor.dev"})
//
// Addresses and numbers are cleaned as a send cleans them. An answer that says no, as for a
// preference that was not applied, gives the result and also a [*bird.DeclinedError].
//
// The shapes come from Bird's published clients, and have not been compared with the
// live service. Any string type with constants can also hold a value that is not listed.
package manage
