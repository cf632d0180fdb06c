package inbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/oncebird/bird/internal/printable"
)

// This file says why a request did not take effect, where it is at fault, and what to do about it in the sandbox.

// mostDetails bounds what is shown of a refusal's errors, and of the messages that they are about.
const mostDetails = 20

// apiError is one of the server's own.
type apiError struct {
	Name, Message string
	Details       []struct{ Param, Message string }
}

func errorOf(answer Reply) apiError {
	var body struct{ Error apiError }
	_ = json.Unmarshal(answer.Body, &body) // a proxy's page has only its status
	body.Error.Message = printable.Line(cmp.Or(body.Error.Message, http.StatusText(answer.Status)), 500)
	return body.Error
}

// explanation is why a request did not take effect.
type explanation struct {
	Reason  string
	Details []string
	Advice  []string
	// Excerpts are the parts of its body that are at fault.
	Excerpts []field
}

// explain returns the status under which a request is listed, which is zero if it was dropped.
func explain(r *Request, e Ending) (status int, _ explanation) {
	onPurpose := fmt.Sprintf("The sandbox did this on purpose, with the fault “%s”. It did not check the request.", r.Fault)
	switch {
	case e.Result.Status/100 == 4:
		return e.Result.Status, explainRefusal(r, e)
	case e.Answer.Status/100 == 4:
		return e.Answer.Status, explanation{Reason: errorOf(e.Answer).Message, Advice: []string{onPurpose}}
	case e.Loss == NoConnection || e.Loss == ServerDown:
		return 0, explanation{Reason: "Dropped in an outage.", Advice: []string{"Nothing ran. A client should send it again under the same key, once the outage is over."}}
	}
	dropped := explanation{Reason: "Did not run, and got " + e.whatWasGot() + "."}
	if e.Result.Status == 0 {
		dropped.Advice = []string{onPurpose}
	}
	return 0, dropped
}

func (e Ending) whatWasGot() string { return strings.Replace(e.inWords(), "answered ", "a ", 1) }

// explainRefusal is for one that the server itself has made, even if a fault has then hidden it.
func explainRefusal(r *Request, e Ending) explanation {
	refusal := errorOf(e.Result)
	x := explanation{Reason: refusal.Message, Excerpts: excerptsOf(r, append(placesIn(refusal), e.AtFault...))}
	for _, detail := range refusal.Details[:min(len(refusal.Details), mostDetails)] {
		x.Details = append(x.Details, printable.Line(detail.Param+" "+detail.Message, 300))
	}
	if more := len(refusal.Details) - mostDetails; more > 0 {
		x.Details = append(x.Details, fmt.Sprint("and ", more, " more"))
	}

	advice := cmp.Or(adviceByName[refusal.Name], adviceByStatus[e.Result.Status])
	if isStored := r.Key != "" && !r.IsRead && e.Answer.Status < http.StatusInternalServerError; !isStored {
		advice = strings.TrimSuffix(advice, newKeyAdvice)
	}
	if advice != "" {
		x.Advice = append(x.Advice, advice)
	}
	if !e.isWhole() || e.Answer.Status != e.Result.Status {
		x.Advice = append(x.Advice, "Its sender did not get this answer. It got "+e.whatWasGot()+".")
	}
	return x
}

const newKeyAdvice = " Give the corrected request a new Idempotency-Key, as this refusal is stored under the old one."

var adviceByName = map[string]string{
	"ValidationError":           "Correct what is listed." + newKeyAdvice,
	"InvalidRequest":            "Check the body's quotes and commas, and the headers." + newKeyAdvice,
	"UndeclaredParameter":       "Leave out the parameter.",
	"RecipientDomainNotAllowed": "Bird refuses domains such as example.com. Any other works here, and nothing is delivered." + newKeyAdvice,
	"IdempotencyKeyReuse":       "A key belongs to one request for 3 hours. Use a new Idempotency-Key, or press “Clear all” to have the sandbox forget the old ones.",
	"RequestInProgress":         "Send it again in a moment, under the same key.",
	"RateLimited":               "Wait as Retry-After says, or press “Clear all” to refill the quotas. The flag -quota sets them.",

	"OnboardingRecipientNotAllowed": "Send from any other address, as the sandbox takes every domain for verified." + newKeyAdvice,
	"WhatsAppServiceWindowClosed":   "Send a template, press “Write in” to have the person write first, or start birdsandbox with -whatsapp-open." + newKeyAdvice,
	"SMSRecipientSuppressed":        "If the person wrote STOP, press “Write in” to have them write START. Otherwise delete the suppression through the API." + newKeyAdvice,
}

var adviceByStatus = map[int]string{
	http.StatusUnauthorized:          "Send a made-up key that has not been revoked, as in the header “Authorization: Bearer bk_us1_test”.",
	http.StatusNotFound:              "Check the path and the id. Each API key has a workspace of its own here, and the sandbox serves the five channels, suppressions and webhook endpoints.",
	http.StatusRequestEntityTooLarge: "Send less, as by linking to a file in place of attaching it.",
}

var placeInBatch = regexp.MustCompile(`^messages\[([0-9]+)\]`)

// placesIn returns those of the messages that a refusal names.
func placesIn(refusal apiError) (places []int) {
	for _, detail := range refusal.Details {
		if match := placeInBatch.FindStringSubmatch(detail.Param); match != nil {
			place, _ := strconv.Atoi(match[1])
			places = append(places, place)
		}
	}
	return slices.Compact(places)
}

// excerptsOf returns some messages of a batch, or else what stands around a mistake in the JSON. A long
// body is kept only in part, which may well lack those.
func excerptsOf(r *Request, places []int) (excerpts []field) {
	const longestMessage, around = 2 << 10, 120
	var mistake *json.SyntaxError
	if r.isSend() && len(r.Body) > 2*around && errors.As(json.Unmarshal(r.Body, new(struct{})), &mistake) {
		at := int(mistake.Offset)
		excerpt := r.Body[max(at-around, 0):min(at+around, len(r.Body))]
		return []field{{Name: fmt.Sprint("byte ", at, ", ", mistake), Value: strings.ToValidUTF8(string(excerpt), "\uFFFD")}}
	}
	if !r.isBatch() || len(places) == 0 {
		return nil
	}
	messages := r.messages()
	for _, place := range places[:min(len(places), mostDetails)] {
		if place < len(messages) {
			excerpts = append(excerpts, field{Name: fmt.Sprintf("messages[%d]", place), Value: pretty(abridged(messages[place], longestMessage))})
		}
	}
	return excerpts
}
