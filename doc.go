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
// A retry is as safe as Bird's record of the key, which lasts about 3 hours.
// Bird's documents disagree on whether an operation that took effect can run
// again if its answer was never stored. option.WithLookupBeforeResend closes that
// gap for as long as Bird lists each message in time.
//
// Package birdtest is a stand-in for Bird, package webhook verifies its events, and
// package manage has domains, suppressions, templates and contacts.
package bird
