package plan_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

// answer returns an attempt that got a status. Its details are about params.
func answer(status int, effect verdict.Effect, params ...string) plan.Attempt {
	a := plan.Attempt{Made: true, Status: status, Failure: &model.Failure{StatusCode: status}, Backoff: time.Minute}
	a.Result = doubt.Attempt{Verdict: verdict.Verdict{Effect: effect, ServerError: status >= 500}, Began: start, Ended: start, Replayed: effect == verdict.RefusedBefore}
	a.AccountTrouble = status >= 400 && status < 500 && status != 409 && status != 422
	for _, param := range params {
		a.Failure.Details = append(a.Failure.Details, model.Detail{Param: param})
	}
	return a
}

func attempted(p model.Parcel, a plan.Attempt) []model.Parcel {
	m := at(0)
	a.Before = p.Request
	return plan.Attempted(plan.Lease(p, "token", m), a, m)
}

func TestAttempted(t *testing.T) {
	one, three := alone(email("a")), batch(model.Packed, email("a"), email("b"), email("c"))
	for name, c := range map[string]struct {
		parcel  model.Parcel
		attempt plan.Attempt
		want    string
	}{
		"not made":                         {one, plan.Attempt{}, "a[a] first"},
		"not made, and canceled meanwhile": {alone(email("a", unwanted)), plan.Attempt{}, "a canceled"},
		"no connection":                    {one, answer(0, verdict.Nothing), "a[a] first"},
		"no connection, in doubt":          {cleared(one), answer(0, verdict.Nothing), "a[a] look"},
		"a 500":                            {one, answer(500, verdict.Maybe), "a[a] look"},
		"a 422":                            {one, answer(422, verdict.Refused), "a rejected"},
		"a 422 for a retry":                {alone(email("a", wasUnresolved)), answer(422, verdict.Refused), "a unresolved"},
		"a 422 in doubt":                   {cleared(one), answer(422, verdict.Refused), "a[a] look"},
		"a stored 422 once it is cleared":  {cleared(one), answer(422, verdict.RefusedBefore), "a rejected"},
		"a key conflict":                   {one, answer(409, verdict.Conflict), "a unresolved"},
		"a 402":                            {one, answer(402, verdict.AccountRefused), "a[a] first"},
		"a stored 402":                     {one, answer(402, verdict.RefusedBefore), "new1[a] first"},
		"a batch and a 429":                {three, answer(429, verdict.Limited), "a[a] first; b[b] first; c[c] first"},
		"a batch and a 500":                {three, answer(500, verdict.Maybe), "batch[a b c] look"},
		"a batch and a 403":                {three, answer(403, verdict.AccountRefused), "batch[a b c] first"},
		"a batch and a 413":                {three, answer(413, verdict.Refused), "new1[a] first; new2[b c] first"},
		"a 422 that names a message":       {three, answer(422, verdict.Refused, "messages[1].to"), "b rejected; new1[a c] first"},
		"a 422 that names two":             {three, answer(422, verdict.Refused, "/messages/0/to", "messages.2"), "a rejected; c rejected; new1[b] first"},
		"a 422 that names none":            {three, answer(422, verdict.Refused, "messages[7]"), "new1[a] first; new2[b c] first"},
		"a 422 for a batch in doubt":       {cleared(three), answer(422, verdict.Refused, "messages[1]"), "batch[a b c] look"},
	} {
		assert.Equal(t, c.want, summary(attempted(c.parcel, c.attempt)), name)
	}
}

func TestAttempted_Waits(t *testing.T) {
	for name, c := range map[string]struct {
		entry     model.Entry
		told      time.Duration
		laneWaits bool
		want      time.Duration
	}{
		"the backoff":             {entry: email("a"), want: time.Minute},
		"less if it is urgent":    {entry: email("a", urgent), want: 30 * time.Second},
		"less near its expiry":    {entry: email("a", expires(5*time.Minute)), want: 30 * time.Second},
		"as told, even then":      {entry: email("a", urgent), told: time.Hour, want: time.Hour},
		"a day at most":           {entry: email("a"), told: 1000 * time.Hour, want: 24 * time.Hour},
		"not if the lane has one": {entry: email("a"), told: time.Hour, laneWaits: true},
	} {
		a := answer(429, verdict.Limited)
		a.Told, a.LaneWaits = c.told, c.laneWaits
		assert.Equal(t, c.want, attempted(alone(c.entry), a)[0].Request.DueAt.Sub(start), name)
	}
}
