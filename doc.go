// Package bird is an independent client for the Bird API: email, SMS,
// WhatsApp, Verify and voice calls.
//
// It is not Bird's official SDK, and has not been run against the live
// service.
//
// Each mutating call gets one idempotency key and one frozen body, is retried
// with bounded backoff, and ends in a truthful [Outcome]:
//
//	msg, err := client.Email.Send(ctx, params, option.WithIdempotencyKey("receipt/ord_1"))
//	switch bird.OutcomeOf(err) {
//	case bird.OutcomeAccepted:    // go on
//	case bird.OutcomeRejected:    // fix it, and use a new key
//	case bird.OutcomeConflict:    // the key belongs to another request
//	case bird.OutcomeNotExecuted: // try later, with the same key
//	case bird.OutcomeUnknown:     // Submit the same Operation again
//	}
//
// # The limit
//
// Bird keeps a key for about 3 hours, and may forget one whose request took effect
// but whose answer was never stored. So each message carries its key, and what may have
// gone is resent only straight after a reading of Bird's list that lacks it. A request
// whose key was forgotten can still run twice if the list shows it too late, or if the
// client has no list to go by, as with Verify. option.WithoutResend never resends what
// may have run.
//
// To send from the jobs of a queue, see [Client.RunJob], and the modules riverbird and temporalbird.
//
// Package birdtest is a stand-in for Bird, package webhook verifies its events, and
// package manage has domains, contacts, broadcasts, mailboxes, statistics and more.
package bird
