package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/oncebird/bird/outbox"
)

// This file has a sentence for each kind of trouble. None comes from the text of an error.

// reason explains some trouble.
type reason struct {
	// why can be read out to the recipient.
	why string
	// act is what a person has to do about it, and is empty if that is nothing.
	act string
}

const (
	fixAddress = "Ask for the right one, and have the application send a new message."
	askDev     = "Pass the error in full to a developer."
	useOther   = "If the message matters, reach the person another way."
)

var (
	inOutage  = reason{why: "Our provider, Bird, could not be reached, or had trouble of its own."}
	overQuota = reason{why: "Our provider, Bird, takes only so many messages at a time, so it has to wait its turn."}
	unlisted  = reason{why: "Our provider, Bird, cannot yet tell us whether it went."}
	noAccount = reason{"Our provider, Bird, is refusing requests from our account.", "Have an operator check the API key, its scopes, and any firewall on the way."}
	noCredit  = reason{"Our account at our provider, Bird, is out of credit.", "Add funds at Bird."}
	optedOut  = reason{why: "The person has asked not to get these messages."}
	badNumber = reason{"The address or number is not valid.", fixAddress}
	noWindow  = reason{"WhatsApp allows such a message only within 24 hours of the person's last one.", "Ask them to write first, or have the application send a template."}
	notSetUp  = reason{"We are not yet set up to send from this sender, or to this place.", "Have an operator complete the setup at Bird."}
)

var failureReasons = map[outbox.FailureKind]reason{
	outbox.FailureRecipient:    badNumber,
	outbox.FailureInvalid:      {"The message itself is not valid, which is a mistake on our side.", askDev},
	outbox.FailureOptedOut:     optedOut,
	outbox.FailureWindowClosed: noWindow,
	outbox.FailureSetup:        notSetUp,
	outbox.FailureRefused:      {"Our provider, Bird, would not take it.", askDev},

	outbox.FailureAccount:   noAccount,
	outbox.FailureFunds:     noCredit,
	outbox.FailureRateLimit: overQuota,
	outbox.FailureOutage:    inOutage,
	outbox.FailureList:      unlisted,

	outbox.FailureKeyConflict: {why: "Another message had already been sent under the same name, and that one may have arrived."},
	outbox.FailureKeyExpired:  {why: "An attempt got no clear answer, and the 3 hours in which it could be repeated safely ran out."},
	outbox.FailureLookAlike:   {why: "An attempt got no clear answer. Our provider, Bird, has a message that looks like it, but that is no proof."},
	outbox.FailureNotResent:   {why: "An attempt got no clear answer, and this message was not to be repeated."},
	outbox.FailureRestored:    {why: "Our records were restored from a backup, which does not show whether it went."},
	outbox.FailureDamaged:     {"Our record of it is damaged.", askDev},

	outbox.FailureGuardRefused:   {why: "Our own rules do not allow it."},
	outbox.FailureGuardPostponed: {why: "Our own rules hold it back until a later time."},
	outbox.FailureGuardFailed:    {"It could not be checked against our own rules.", askDev},
}

// aboutTheMessage are the kinds of failure that only another message can put right.
var aboutTheMessage = []outbox.FailureKind{
	outbox.FailureRecipient, outbox.FailureInvalid, outbox.FailureOptedOut, outbox.FailureWindowClosed, outbox.FailureSetup, outbox.FailureRefused,
}

// reasonOf explains an entry's failure.
func reasonOf(e *outbox.Entry) reason {
	if e.Failure == nil {
		return reason{}
	}
	r := failureReasons[e.Failure.Kind]
	switch {
	case e.State == outbox.StateRejected || !slices.Contains(aboutTheMessage, e.Failure.Kind):
		return r
	case e.State == outbox.StatePending: // the refusal can be about another message of its batch
		return reason{}
	}
	return reason{why: r.why} // it may have gone, so a new message could be a second one
}

var holdReasons = map[outbox.Hold]reason{
	outbox.HoldQuota:     overQuota,
	outbox.HoldOutage:    inOutage,
	outbox.HoldAccount:   {noAccount.why, "Have an operator check the API key, its scopes and the funds at Bird."},
	outbox.HoldList:      unlisted,
	outbox.HoldWorkspace: {"Our provider, Bird, has not confirmed our account.", "Have an operator check that the API key works, and is of this outbox's workspace."},
	outbox.HoldGuard:     failureReasons[outbox.FailureGuardFailed],
}

var (
	unreachable = reason{"The phone could not be reached.", useOther}
	blocked     = reason{"It was blocked on its way.", useOther}
	atBird      = reason{"Our provider, Bird, could not send it.", useOther}
)

// reportReasons has Bird's codes for why a message that it had accepted did not arrive.
var reportReasons = map[string]reason{
	"recipient_suppressed":   {why: "We no longer send to this recipient, because of an earlier bounce, complaint or opt-out."},
	"recipient_opted_out":    optedOut,
	"blocked_by_recipient":   optedOut,
	"invalid_destination":    badNumber,
	"landline_unreachable":   {"The number is a landline, which takes no texts.", fixAddress},
	"unreachable":            unreachable,
	"undeliverable":          unreachable,
	"service_window_expired": noWindow,
	"generation_failure":     failureReasons[outbox.FailureInvalid],
	"media_rejected":         failureReasons[outbox.FailureInvalid],

	"blocked_by_carrier":          blocked,
	"blocked_by_fraud_protection": blocked,
	"carrier_rejected":            blocked,
	"content_rejected":            blocked,
	"destination_blocked":         blocked,
	"policy_rejection":            blocked,

	"insufficient_balance": noCredit,
	"workspace_suspended":  {noAccount.why, "Have an operator ask Bird why the workspace is suspended."},

	"caller_id_not_verified":  notSetUp,
	"destination_not_enabled": notSetUp,
	"domain_unverified":       notSetUp,
	"recipient_not_allowed":   notSetUp,
	"sender_unregistered":     notSetUp,

	"provider_unavailable": atBird,
	"transmission_failed":  atBird,
	"internal_error":       atBird,
}

// statusReasons are for a report whose code is not among those.
var statusReasons = map[string]reason{
	"no_answer":   {"Nobody answered the call.", useOther},
	"busy":        {"The line was busy.", useOther},
	"rejected":    atBird,
	"undelivered": unreachable,
	"expired":     {"The phone could not be reached in time.", useOther},
}

// reasonFor explains why a message that Bird had accepted failed for a recipient.
func reasonFor(r outbox.Recipient) reason {
	if !strings.Contains(r.Status, "bounce") {
		return cmp.Or(reportReasons[r.Reason], statusReasons[r.Status], reason{"It did not get through.", useOther})
	}
	// A bounce's reason is the mail server's own answer, which starts with its SMTP code.
	bounce := reason{"The recipient's mail server refused it.", "Check the address with the person."}
	if strings.HasPrefix(r.Reason, "4") {
		bounce = reason{"The recipient's mail server could not take it at the time.", "If the message matters, have the application send it again later."}
	}
	if r.Reason != "" {
		bounce.why += " It said: “" + r.Reason + "”."
	}
	return bounce
}
