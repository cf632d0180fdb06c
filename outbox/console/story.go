package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/recipient"
)

// This file says what has become of an entry, why, and whether anyone has to act.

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
	// deliveryVerdicts are for an accepted entry.
	deliveryVerdicts = map[outbox.DeliveryStatus]verdict{
		outbox.DeliveryPending: {"Accepted", plain}, outbox.DeliveryDelivered: {"Delivered", good}, outbox.DeliveryFailed: {"Undelivered", bad},
		outbox.DeliveryPartial: {"Partly delivered", warn}, outbox.DeliveryCanceled: {"Canceled at Bird", plain}, outbox.DeliveryUnknown: {"Outcome unknown", warn},
	}
)

func verdictOf(e *outbox.Entry, d *outbox.Delivery) verdict {
	switch {
	case e.State == outbox.StatePending && !e.InDoubtSince.IsZero():
		return verdict{"In doubt", warn}
	case e.State != outbox.StateAccepted:
		return stateVerdicts[e.State]
	case !wasAsked(d):
		return deliveryVerdicts[d.Status]
	case d.Digit == d.FirstDigit:
		return verdict{"Pressed " + d.Digit, good}
	}
	return verdict{"Pressed " + cmp.Or(d.Digit, "nothing"), warn}
}

// wasAsked reports whether a call that asks for a digit has been answered.
func wasAsked(d *outbox.Delivery) bool {
	return d.FirstDigit != "" && d.Status == outbox.DeliveryDelivered
}

// narrowed returns a delivery as it is for one of several recipients.
func narrowed(e *outbox.Entry, d *outbox.Delivery, address string) *outbox.Delivery {
	sought, _ := recipient.One(address)
	for _, r := range d.Recipients {
		if len(e.Recipients) > 1 && e.State == outbox.StateAccepted && recipient.Same(r.Address, sought) {
			return &outbox.Delivery{Status: r.Delivery, Recipients: []outbox.Recipient{r}}
		}
	}
	return d
}

// reasonsOf returns what has gone wrong with an entry itself, apart from anything that it only waits for.
func reasonsOf(e *outbox.Entry, d *outbox.Delivery) (reasons []reason) {
	if e.State != outbox.StateAccepted {
		return []reason{reasonOf(e)}
	}
	for _, r := range d.Recipients {
		if r.Delivery == outbox.DeliveryFailed {
			reasons = append(reasons, reasonFor(r))
		}
	}
	return reasons
}

// firstWhy is the reason that a listing shows.
func firstWhy(e *outbox.Entry, d *outbox.Delivery) string {
	if reasons := reasonsOf(e, d); len(reasons) > 0 {
		return reasons[0].why
	}
	return ""
}

// storyOf takes what a pending entry waits for, beyond its own trouble. isCovered is set if another message of
// its chain has reached its person, or still can.
func storyOf(e *outbox.Entry, d *outbox.Delivery, waits []reason, isCovered bool) callout {
	const most = 3 // the table of recipients has the rest
	own := reasonsOf(e, d)
	var whys, acts []string
	for _, r := range slices.Concat(own[:min(len(own), most)], waits) {
		whys, acts = appendNew(whys, r.why), appendNew(acts, r.act)
	}
	v := verdictOf(e, d)
	summary := strings.TrimSpace(whatHappened(e, d, len(whys) > 0) + " " + strings.Join(whys, " "))
	return callout{Tone: v.Tone, Headline: v.Label, Text: append([]string{summary}, remarksOn(e)...), Act: whoActs(e, d, acts, isCovered)}
}

func appendNew(texts []string, text string) []string {
	if text == "" || slices.Contains(texts, text) {
		return texts
	}
	return append(texts, text)
}

// whatHappened can leave it to the reasons, if there are any.
func whatHappened(e *outbox.Entry, d *outbox.Delivery, hasReasons bool) string {
	switch {
	case e.State == outbox.StateAccepted:
		return whatBecameOfIt(e, d)
	case e.State != outbox.StatePending:
		return endings[e.State]
	case !e.InDoubtSince.IsZero():
		return "It is being sent, or an attempt got no clear answer. It is not sent again until we know whether it went."
	case hasReasons:
		return ""
	}
	return "It is in line to be sent."
}

var endings = map[outbox.State]string{
	outbox.StateRejected:   "It was never sent.",
	outbox.StateUnresolved: "It may or may not have gone.",
	outbox.StateAbandoned:  "It may or may not have gone, and someone has decided not to send it again.",
	outbox.StateExpired:    "It was never sent: its time ran out first.",
	outbox.StateSkipped:    "It was never sent, as it was not needed: another message of its chain reached its person, or an earlier one was canceled.",
	outbox.StateCanceled:   "It was never sent: it was canceled first.",
}

func whatBecameOfIt(e *outbox.Entry, d *outbox.Delivery) string {
	switch isCall := e.LegID != ""; {
	case wasAsked(d):
		return "The call was answered, and " + cmp.Or(d.Digit, "none of the keys on offer") + " was pressed."
	case d.Status == outbox.DeliveryDelivered && isCall:
		return "The call was answered."
	case d.Status == outbox.DeliveryDelivered:
		return "It was sent, and has been reported as delivered."
	case d.Status == outbox.DeliveryFailed:
		return "We sent it, but it reached nobody."
	case d.Status == outbox.DeliveryPartial:
		return "It reached some of its recipients, and not the others."
	case d.Status == outbox.DeliveryCanceled:
		return "Our provider, Bird, had accepted it, and it was taken back there before it left."
	case d.Status == outbox.DeliveryUnknown:
		return "We sent it, and our provider, Bird, cannot say how it ended."
	case e.AcceptedBy == outbox.EvidencePerson && len(d.Recipients) == 0:
		return "A person has said that it went. We have no report on whether it arrived."
	case len(d.Recipients) > 0 || isCall:
		return "We sent it, and do not yet have an outcome for every recipient."
	}
	return "We sent it. We have no report on whether it arrived; those come from Bird's webhook."
}

func remarksOn(e *outbox.Entry) (remarks []string) {
	if e.PossibleDuplicate {
		remarks = append(remarks, "It may have gone twice: Bird ran it again, or an earlier attempt could not be ruled out.")
	}
	switch pending := e.State == outbox.StatePending; {
	case e.Erased && pending:
		remarks = append(remarks, "It is erased as soon as it settles.")
	case e.Erased:
		remarks = append(remarks, "It was erased, so its recipients, its content and its errors are gone.")
	case e.CancelWanted && pending:
		remarks = append(remarks, "Someone has canceled it. That holds only if it turns out not to have gone.")
	case e.CancelWanted && (e.State == outbox.StateRejected || e.State == outbox.StateUnresolved):
		remarks = append(remarks, "Someone has canceled it, so a retry of many leaves it alone.")
	}
	return remarks
}

const (
	nobody     = "Nobody has to act."
	thenCancel = "Unless you retry this one, cancel it, so that it no longer needs a person."
)

// whoActs takes what the entry's reasons ask for. It is empty where nothing is amiss.
func whoActs(e *outbox.Entry, d *outbox.Delivery, acts []string, isCovered bool) string {
	isFailed := d.Status == outbox.DeliveryFailed || d.Status == outbox.DeliveryPartial
	switch {
	case e.State == outbox.StateUnresolved && retry.appliesTo(e):
		acts = append(acts, "Find out whether it arrived. Then resolve it as sent, abandon it, or retry it, which can send it twice.")
	case e.State == outbox.StateUnresolved:
		acts = []string{"Resolve it as sent, or abandon it. It can no longer be sent again."}
	case e.State != outbox.StatePending && !isFailed:
		return ""
	case e.State != outbox.StatePending && (e.Erased || e.CancelWanted):
		return nobody
	case e.State == outbox.StateRejected && reasonOf(e) == reason{}: // an earlier release has stored it
		acts = []string{askDev, thenCancel}
	case e.State == outbox.StateRejected && len(acts) > 0:
		acts = append(acts, thenCancel)
	case e.State != outbox.StatePending && isCovered:
		return "Nobody has to act: another message of its chain takes its place."
	case e.State == outbox.StateExpired:
		acts = []string{"If it still matters, have the application send a new message."}
	}

	switch {
	case len(acts) > 0:
		return "Someone has to act. " + strings.Join(acts, " ")
	case e.State == outbox.StatePending:
		return "Nobody has to act: the outbox carries on by itself."
	}
	return nobody
}

// fallbackWait explains a fallback whose time has not come.
func fallbackWait(e *outbox.Entry) reason {
	return reason{why: fmt.Sprintf("It is a fallback. It goes only if %s has not reached its person after %s.", e.Fallback.For, inWords(e.Fallback.After))}
}
