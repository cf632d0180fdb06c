package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/option"
)

const (
	wantedDigit = "1"
	// longestCall is for the ringing, the question and the trace.
	longestCall = 4 * time.Minute
)

// question is long enough to take a node that speaks, as well as the one that asks.
var question = "This is a test call from bird check. " +
	strings.Repeat("It checks that a call can speak a long text, and then ask a question. Please stay on the line until it asks you to press a key. ", 4) +
	"This is the end of the text. Please press 1 now."

var wordPattern = regexp.MustCompile(`^[a-z_]{1,40}$`)

// callTo returns the call that the flags ask for, or nil if they ask for none.
func callTo(to, from string) (*bird.VoiceCallsCreateParams, error) {
	if to == "" && from == "" {
		return nil, nil
	}
	to, toErr := wholeNumber("-call", to)
	from, fromErr := wholeNumber("-call-from", from)
	return &bird.VoiceCallsCreateParams{From: from, To: to, Sequence: bird.Ask(question, "en", wantedDigit)}, errors.Join(toErr, fromErr)
}

func wholeNumber(flag, typed string) (string, error) {
	number, err := pasted.Phone(typed)
	if err != nil {
		return "", fmt.Errorf("%s %w", flag, err)
	}
	if !strings.HasPrefix(number, "+") {
		return "", fmt.Errorf("a call needs %s with an international number, such as +12025550178", flag)
	}
	return number, nil
}

// checkCall places one call, and never resends it.
func checkCall(ctx context.Context, r *report, client *bird.Client, params bird.VoiceCallsCreateParams) {
	var (
		nodes = r.fact("call_nodes", "A call with the nodes of Say and Ask is accepted", true)
		ends  = r.fact("call_leg", "Its leg can be read, and is answered", true)
		shape = r.fact("call_trace", "The leg's trace has steps for nodes", true)
		shows = r.fact("call_digit", "The trace shows that 1 was pressed", true)
		last  answer
		into  = option.WithResponseInto(&last.Response)
	)
	for _, f := range []*fact{ends, shape, shows} {
		f.Detail = "the call did not get that far"
	}
	ctx, cancel := context.WithTimeout(ctx, longestCall)
	defer cancel()

	call, err := client.Voice.Calls.Create(ctx, params, into)
	if nodes.settleOrForbidden(last.ended(err), err == nil); err != nil {
		if nodes.Verdict == fails && !isAboutTheSequence(err) { // such as a number that may not be used
			nodes.Verdict = unknown
		}
		return
	}
	leg, err := client.Voice.Legs.Wait(ctx, call.InitialLegID, into)
	if ends.Detail = last.ended(err).String(); err != nil {
		return
	}
	if ends.Detail = words(string(leg.Status), string(leg.RejectionReason)); leg.Status != bird.LegStatusAnswered {
		return
	}
	ends.Verdict = holds

	reply, replyErr := client.Voice.Legs.WaitForDigit(ctx, leg.ID)
	trace, err := client.Voice.Legs.Trace(ctx, leg.ID, into)
	if shape.settleOrForbidden(last.ended(err), err == nil && len(trace.Steps) > 0); last.Status == http.StatusOK && err != nil {
		shape.Verdict = fails
	}
	switch {
	case shape.Verdict != holds:
	case replyErr != nil:
		shows.Verdict, shows.Detail = fails, "it is cut short, or does not show how the question ended; did you hang up?"
	case reply.Digit == wantedDigit:
		shows.Verdict, shows.Detail = holds, fmt.Sprint(len(trace.Steps), " steps")
	default:
		shows.Detail = "it says that 1 was not pressed"
	}
}

// settleOrForbidden leaves a fact unknown if the API key lacks a scope for it.
func (f *fact) settleOrForbidden(by answer, isTrue bool) {
	if f.settle(by, isTrue); by.Status == http.StatusForbidden {
		f.Verdict = unknown
	}
}

func isAboutTheSequence(err error) bool {
	var refusal *bird.APIError
	if !errors.As(err, &refusal) {
		return false
	}
	params := refusal.Param
	for _, detail := range refusal.Details {
		params += " " + detail.Param
	}
	return strings.Contains(params, "sequence")
}

// words joins those of Bird's that are plain, and so name no account.
func words(all ...string) (text string) {
	for _, word := range all {
		if wordPattern.MatchString(word) {
			text += " " + word
		}
	}
	return strings.TrimSpace(text)
}
