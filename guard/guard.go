// Package guard lets an application say no to a message just before it leaves.
//
//	client, err := bird.NewClient(option.WithGuard(guard.OnlyTo("@harbor.dev", "+1202555")))
//
// A guard is asked about each message before each attempt, however that is sent: by a typed
// method, as your own bytes, as a stored operation, through the RoundTripper, or by an outbox.
package guard

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Func is a guard. It is called from many goroutines, and again before each retry.
//
// It returns nil to let the message go, or the error of [Refuse] or [Postpone]. Any other
// error means that it cannot decide now: nothing is sent, and the outcome is not_executed.
//
// If an earlier attempt may have gone, any error only stops the resend. The message is still
// looked for in Bird's list, and without proof its outcome is unknown.
type Func func(ctx context.Context, m Message) error

// Channel is the way by which a message reaches people.
type Channel string

// The channels. Broadcasts and the mail of mailboxes are Email. A one-time code is Verify, however it is delivered.
const (
	Email    Channel = "email"
	SMS      Channel = "sms"
	WhatsApp Channel = "whatsapp"
	Voice    Channel = "voice"
	Verify   Channel = "verify"
)

// Message is what Bird is about to get.
type Message struct {
	// Key is the idempotency key, and in an outbox that of the entry. Index is the message's place
	// in a batch that you made. Together they name one message, over all of its attempts.
	Key   string
	Index int

	Channel Channel
	// To has each recipient once, Cc and Bcc too. An address is bare and in lower case. A number is
	// in E.164 form, or only digits if its country is not known.
	//
	// It is empty if the request does not name all whom it reaches, as for a broadcast or a
	// mailbox's reply. Do not change it.
	To []string
	// Category is empty if the message names none. Bird then goes by its template or its
	// messaging profile, and takes any other email for marketing.
	Category string
	// Template is its slug or its id, as the message names it.
	Template string

	// These are set only in an outbox. Priority is 1 for urgent, -1 for bulk, and otherwise 0.
	Group    string
	Priority int
}

// ErrRefused is matched by the error of a send that a guard has refused. A guard can also wrap
// it in an error of its own. Only bird.OutcomeOf says whether an earlier attempt may have gone.
var ErrRefused = errors.New("a guard has refused it")

// Refuse says that a message is never to go. The send ends rejected, and nothing of its batch goes.
// An outbox rejects only that entry. The reason becomes part of the error.
func Refuse(reason string) error {
	if reason == "" {
		return ErrRefused
	}
	return fmt.Errorf("%w: %s", ErrRefused, reason)
}

// Postpone says that a message may not go before a time. The send ends not_executed, with
// that as its RetryAt. An outbox waits until then, and asks again.
func Postpone(until time.Time) error { return &PostponedError{Until: until} }

// PostponedError is what [Postpone] returns.
type PostponedError struct{ Until time.Time }

func (e *PostponedError) Error() string {
	return "a guard has postponed it until " + e.Until.UTC().Format(time.DateTime) + " UTC"
}
