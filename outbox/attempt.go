package outbox

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/option"
)

// maxToldWait bounds a Retry-After, so that one wrong header cannot strand an entry.
const maxToldWait = 24 * time.Hour

// The ledger does the retrying, so that each resend is reconciled first. A longer
// wait for the rate limit would be spent in doubt, so it is spent unclaimed.
var sendOnce = []option.RequestOption{option.WithMaxRetries(0), option.WithMaxElapsed(2 * time.Second)}

var errDamaged = errors.New("the entry is damaged: its stored request is not what was enqueued")

// attempt takes a claimed request one step further.
func (b *Box) attempt(ctx context.Context, c *claim) *decision {
	if len(c.members) != max(c.batchSize, 1) || slices.ContainsFunc(c.members, member.damaged) {
		return b.salvage(ctx, c)
	}
	op := c.operation()
	op.InDoubtSince = c.localDoubt
	if !c.doubt.IsZero() {
		if d := b.reconcile(ctx, c, op); d != nil {
			return d
		}
	}

	var answer struct {
		ID   string `json:"id"`
		Data []struct {
			ID string `json:"id"`
		} `json:"data"`
	}
	if err := b.client.Submit(ctx, op, &answer, sendOnce...); err != nil {
		return b.judge(c, err)
	}
	var ids []string
	if answer.ID != "" {
		ids = append(ids, answer.ID)
	}
	for _, item := range answer.Data {
		ids = append(ids, item.ID)
	}
	d := c.end(StateAccepted, nil)
	if !c.batch {
		d.results[0].ids = ids
	} else if len(ids) == len(c.members) {
		for i := range ids {
			d.results[i].ids = ids[i : i+1]
		}
	}
	return d
}

// judge decides on a request whose submission failed.
func (b *Box) judge(c *claim, err error) *decision {
	answer, answered := errors.AsType[*bird.APIError](err)
	switch outcome := bird.OutcomeOf(err); {
	case outcome == bird.OutcomeConflict:
		return c.end(StateUnresolved, failureOf(err))
	case outcome != bird.OutcomeRejected:
		return b.later(c, err, outcome == bird.OutcomeNotExecuted)
	case !answered || !accountTrouble(answer):
		return refuse(c, failureOf(err))
	}
	d := b.later(c, err, true)
	if answer.Replayed && c.doubt.IsZero() { // this key will only ever give that refusal
		d.stay, d.successors = false, []request{anew(c.members, c.batch)}
	}
	return d
}

// accountTrouble tells a refusal of the account or the deployment from one of the message.
func accountTrouble(answer *bird.APIError) bool {
	return answer.Code == "" || slices.Contains([]int{
		http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusForbidden,
		http.StatusMisdirectedRequest, http.StatusTooManyRequests,
	}, answer.StatusCode)
}

// later keeps the request for another attempt.
func (b *Box) later(c *claim, err error, harmless bool) *decision {
	d := &decision{claim: c, stay: true, harmless: harmless, failure: failureOf(err), wait: b.config.backoffInitial}
	for i := 1; i < c.attempts && d.wait < b.config.backoffMax; i++ {
		d.wait = min(2*d.wait, b.config.backoffMax)
	}
	d.wait -= rand.N(d.wait/4 + 1)
	if failed, ok := errors.AsType[*bird.Error](err); ok {
		if d.untried = failed.Attempts == 0 && !failed.RetryAt.IsZero(); d.untried {
			d.wait = 0
		}
		d.wait = max(d.wait, min(time.Until(failed.RetryAt), maxToldWait))
	}
	return d
}

// How Bird locates a message in a batch is not confirmed, so this takes the usual forms.
var messageParam = regexp.MustCompile(`^/?messages[\[./]([0-9]+)\b`)

// refuse rejects a request that is free of doubt. Of a batch it rejects the
// messages that the error names, or else halves it.
func refuse(c *claim, failure *Failure) *decision {
	if len(c.members) == 1 {
		return c.end(StateRejected, failure)
	}
	named := map[string][]bird.ErrorDetail{}
	for _, detail := range failure.Details {
		if match := messageParam.FindStringSubmatch(detail.Param); match != nil {
			named[match[1]] = append(named[match[1]], detail)
		}
	}
	d := &decision{claim: c}
	var rest []member
	for i, m := range c.members {
		if details := named[strconv.Itoa(i)]; details != nil {
			own := *failure
			own.Message, own.Details = "refused in a batch: "+details[0].Param+": "+details[0].Message, details
			d.results = append(d.results, result{key: m.key(), state: StateRejected, failure: &own})
		} else {
			rest = append(rest, m)
		}
	}
	if half := len(rest) / 2; len(d.results) == 0 {
		d.successors = append(pack(rest[:half]), pack(rest[half:])...)
	} else {
		d.successors = pack(rest)
	}
	return d
}

// salvage deals with a request whose bytes cannot be rebuilt. Its damaged
// members are left unresolved, and do not hold up the sound ones.
func (b *Box) salvage(ctx context.Context, c *claim) *decision {
	sound := *c
	sound.members = slices.DeleteFunc(slices.Clone(c.members), member.damaged)
	d := &decision{claim: c}
	if c.doubt.IsZero() || len(sound.members) == 0 {
		d.successors = pack(sound.members)
	} else if d = b.conclude(&sound, b.search(ctx, &sound, sound.operation()), errDamaged); d.stay {
		return d
	}
	for _, m := range c.members {
		if m.damaged() {
			d.results = append(d.results, result{key: m.key(), state: StateUnresolved, failure: failureOf(errDamaged)})
		}
	}
	return d
}
