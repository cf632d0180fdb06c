package console

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/webpage"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/recipient"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// This file puts what the ledger knows in plain words.

// verdict answers "did it arrive?" in a word or three.
type verdict struct {
	Label string
	Tone  tone
}

var (
	stateVerdicts = map[outbox.State]verdict{
		outbox.StatePending: {"Not sent yet", plain}, outbox.StateRejected: {"Rejected", bad}, outbox.StateUnresolved: {"Unresolved", warn},
		outbox.StateAbandoned: {"Abandoned", warn}, outbox.StateExpired: {"Expired", bad}, outbox.StateCanceled: {"Canceled", plain}, outbox.StateSkipped: {"Skipped", plain},
	}
	// fateVerdicts are for an accepted entry.
	fateVerdicts = map[outbox.DeliveryStatus]verdict{
		outbox.DeliveryPending: {"Accepted", plain}, outbox.DeliveryDelivered: {"Delivered", good}, outbox.DeliveryFailed: {"Undelivered", bad},
		outbox.DeliveryPartial: {"Partly delivered", warn}, outbox.DeliveryCanceled: {"Canceled at Bird", plain}, outbox.DeliveryUnknown: {"Outcome unknown", warn},
	}

	stateMeanings = map[outbox.State]string{
		outbox.StatePending:    "These have not settled, and will be tried.",
		outbox.StateAccepted:   "Bird has accepted these. That is not yet delivery.",
		outbox.StateRejected:   "These were refused, and never went.",
		outbox.StateUnresolved: "These may have gone, and cannot be resent safely. A person has to decide.",
		outbox.StateAbandoned:  "These may have gone. A person has given up on them.",
		outbox.StateExpired:    "Their time ran out, and they never went.",
		outbox.StateCanceled:   "These were taken back, and never went.",
		outbox.StateSkipped:    "These are messages of chains that were not needed, and never went.",
	}
	holdMeanings = map[outbox.Hold]string{
		outbox.HoldQuota: "the rate limit is spent.", outbox.HoldOutage: "several attempts in a row have failed.", outbox.HoldAccount: "Bird refuses the account.",
		outbox.HoldList: "Bird's list cannot be relied on.", outbox.HoldWorkspace: "the API key is not confirmed as that of this workspace.",
	}
)

func verdictOf(e *outbox.Entry, d *outbox.Delivery) verdict {
	switch {
	case e.State == outbox.StateAccepted:
		return fateVerdicts[d.Status]
	case e.State == outbox.StatePending && !e.InDoubtSince.IsZero():
		return verdict{"In doubt", warn}
	}
	return stateVerdicts[e.State]
}

// verdictFor is [verdictOf] for one of an entry's recipients.
func verdictFor(address string, e *outbox.Entry, d *outbox.Delivery) verdict {
	sought, _ := recipient.One(address)
	for _, r := range d.Recipients {
		if len(e.Recipients) > 1 && e.State == outbox.StateAccepted && recipient.Same(r.Address, sought) {
			return fateVerdicts[r.Fate]
		}
	}
	return verdictOf(e, d)
}

// storyOf says what happened to an entry, and why.
func storyOf(e *outbox.Entry, d *outbox.Delivery) callout {
	v := verdictOf(e, d)
	story := callout{Tone: v.Tone, Headline: v.Label, Text: []string{whatHappened(e, d)}}
	if e.Failure != nil {
		story.Text = append(story.Text, whyOf(e)...)
	}
	for _, r := range d.Recipients {
		if r.Fate == outbox.DeliveryFailed && len(d.Recipients) == 1 && e.State == outbox.StateAccepted {
			story.Text = append(story.Text, sentence(strings.TrimSuffix(fmt.Sprintf("Bird's report is “%s”: %s", strings.ReplaceAll(r.Status, "_", " "), r.Reason), ": ")))
		}
	}
	if e.PossibleDuplicate {
		story.Text = append(story.Text, "It may have gone twice: Bird ran it again, or an earlier attempt could not be ruled out.")
	}
	switch pending := e.State == outbox.StatePending; {
	case e.Erased && pending:
		story.Text = append(story.Text, "It is erased as soon as it settles.")
	case e.Erased:
		story.Text = append(story.Text, "It was erased, so its recipients, its subject and its errors are gone.")
	case e.CancelWanted && pending:
		story.Text = append(story.Text, "Someone has canceled it. That holds only if it turns out not to have gone.")
	case e.CancelWanted && !e.Erased && (e.State == outbox.StateRejected || e.State == outbox.StateUnresolved):
		story.Text = append(story.Text, "Someone has canceled it, so a retry of many leaves it alone.")
	}
	return story
}

func whatHappened(e *outbox.Entry, d *outbox.Delivery) string {
	switch {
	case e.State == outbox.StatePending:
		return whatIsPending(e)
	case e.State == outbox.StateAccepted:
		return whatBecameOfIt(e, d)
	case e.State == outbox.StateRejected && isByGuard(e):
		return "It never went: the application's own rules do not allow it."
	case e.State == outbox.StateRejected && e.Attempts == 0:
		return "It never went: it is not a valid message, so it was not tried."
	}
	return endings[e.State]
}

func isByGuard(e *outbox.Entry) bool { return e.Failure != nil && e.Failure.ByGuard }

var endings = map[outbox.State]string{
	outbox.StateRejected:   "It never went: Bird refused it.",
	outbox.StateUnresolved: "It may or may not have gone, and sending it again could send it twice. A person has to retry it, resolve it as sent, or abandon it.",
	outbox.StateAbandoned:  "It may or may not have gone. A person has given up on it, so it is not sent again.",
	outbox.StateExpired:    "It never went: its time ran out before it could be sent.",
	outbox.StateSkipped:    "It never went, as it was not needed: another message of its chain reached its person, or an earlier one was canceled.",
	outbox.StateCanceled:   "It never went: it was canceled first.",
}

func whatIsPending(e *outbox.Entry) string {
	switch {
	case !e.InDoubtSince.IsZero():
		return "It is being sent, or an attempt got no clear answer. The outbox finds out whether it went before it sends it again."
	case isByGuard(e):
		return "It has not gone. The application's own rules hold it back for now, and are asked again when it is due."
	case e.Attempts > 0:
		return "No attempt has gone through so far, and it will be tried again."
	case e.Fallback.For != "":
		return fmt.Sprintf("It is a fallback. It goes only if %s has not reached its person after %s.", e.Fallback.For, inWords(e.Fallback.After))
	case e.DueAt.After(time.Now()) && e.DueAt.After(e.ChangedAt):
		return "It waits for its start time."
	}
	return "It is in line, and has not been tried."
}

func whatBecameOfIt(e *outbox.Entry, d *outbox.Delivery) string {
	switch isCall := e.LegID != ""; {
	case d.Status == outbox.DeliveryDelivered && d.Digit != "":
		return "The call was answered, and " + d.Digit + " was pressed."
	case d.Status == outbox.DeliveryDelivered && isCall:
		return "The call was answered."
	case d.Status == outbox.DeliveryDelivered:
		return "Bird accepted it, and has reported it as delivered."
	case d.Status == outbox.DeliveryFailed:
		return "Bird accepted it, but it reached nobody."
	case d.Status == outbox.DeliveryPartial:
		return "Bird accepted it. It reached some of its recipients, and not the others."
	case d.Status == outbox.DeliveryCanceled:
		return "Bird accepted it, and it was taken back there before it left."
	case d.Status == outbox.DeliveryUnknown:
		return "Bird accepted it, and cannot say how it ended."
	case e.AcceptedBy == outbox.EvidencePerson && len(d.Recipients) == 0:
		return "A person has said that it went. The outbox has no report from Bird on whether it arrived."
	case len(d.Recipients) > 0:
		return "Bird accepted it, and has not yet reported an outcome for every recipient."
	}
	return "Bird accepted it. The outbox has no report on whether it arrived; those come from Bird's webhook."
}

// whyOf explains an entry's failure. The error in full is among the page's details.
func whyOf(e *outbox.Entry) []string {
	f := e.Failure
	switch {
	case f.Code == wire.CodeKeyReuse:
		return []string{"Bird had already completed a different request under the same key. That one may have been delivered."}
	case strings.HasPrefix(f.Message, plan.BarExpiredKey):
		_, finding, _ := strings.Cut(f.Message, "; ")
		return []string{"Bird remembers a request for only 3 hours, and those ran out while it was in doubt. " + sentence(finding)}
	case len(f.LookAlikes) > 0:
		return []string{"An attempt got no clear answer. Bird lists a message that looks like it, but that is no proof."}
	case len(f.Details) == 0:
		return []string{sentence(strings.TrimPrefix(f.Message, "bird: "))}
	}
	return slice.Map(f.Details, func(d bird.ErrorDetail) string { return sentence("The field " + d.Param + ": " + d.Message) })
}

var channels = map[string]string{"email": "Email", "sms": "SMS", "whatsapp": "WhatsApp", "voice": "Call", "verify": "Code"}

// channelOf names what a path sends.
func channelOf(path string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(path, "/v1/"), "/")
	return cmp.Or(channels[name], "Request")
}

var laneNames = map[string]string{
	"POST /v1/email/messages": "Single emails", "POST /v1/email/batches": "Email batches", "POST /v1/sms/messages": "Single SMS", "POST /v1/sms/batches": "SMS batches",
	"POST /v1/whatsapp/messages": "WhatsApp messages", "POST /v1/voice/calls": "Calls", "POST /v1/verify/verifications": "Codes",
}

func laneName(lane string) string { return cmp.Or(laneNames[lane], "Other requests") }

// inWords writes a time in its largest unit that gives at least two.
func inWords(d time.Duration) string {
	for _, unit := range []struct {
		length time.Duration
		name   string
	}{{24 * time.Hour, "days"}, {time.Hour, "hours"}, {time.Minute, "minutes"}} {
		if d >= 2*unit.length {
			return fmt.Sprint(int(d/unit.length), " ", unit.name)
		}
	}
	return fmt.Sprint(int(d/time.Second), " s")
}

func entriesIn(n int) string {
	if n == 1 {
		return "1 entry"
	}
	return webpage.Count(n) + " entries"
}

func capitalized(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return text
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

func sentence(text string) string {
	if text == "" {
		return text
	}
	return capitalized(strings.TrimSuffix(text, ".")) + "."
}
