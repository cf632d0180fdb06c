package plan_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

var (
	lost, down = answer(500, verdict.Maybe), answer(0, verdict.Nothing)
	works      = answer(202, verdict.Accepted)
)

func gateAfter(attempts ...plan.Attempt) *plan.Gate {
	g := plan.NewGate(64)
	for _, a := range attempts {
		g.Observe(a, false, start)
	}
	return &g
}

func TestGate_ClosesAndWidens(t *testing.T) {
	broke, limited := answer(402, verdict.AccountRefused), answer(429, verdict.Limited)
	limited.LaneWaits = true
	for name, c := range map[string]struct {
		gate   *plan.Gate
		firsts int
		hold   model.Hold
	}{
		"four failures":        {gateAfter(lost, lost, down, lost), 64, ""},
		"five":                 {gateAfter(lost, lost, down, lost, lost), 0, model.HoldOutage},
		"five, not in a row":   {gateAfter(lost, lost, answer(422, verdict.Refused), lost, lost, lost), 64, ""},
		"a spent quota":        {gateAfter(limited, limited, limited, limited, limited), 64, ""},
		"one of the account's": {gateAfter(broke), 64, model.HoldAccount},
		"a recovery":           {gateAfter(lost, lost, lost, lost, lost, works, works), 3, ""},
	} {
		assert.Equal(t, c.firsts, c.gate.Allow(model.Lane{}, false, start).Firsts, name)
		assert.Equal(t, c.hold, c.gate.Trouble().Hold, name)
	}
}

// probe fails every fresh entry that a closed gate allows in an hour, and returns their number and the last interval.
func probe(g *plan.Gate, a plan.Attempt, pressing bool) (n int, interval time.Duration) {
	for now, last := start, start; now.Before(start.Add(time.Hour)); now = now.Add(time.Second) {
		if g.Allow(model.Lane{}, pressing, now).Firsts > 0 {
			g.Observe(a, true, now)
			n, interval, last = n+1, now.Sub(last), now
		}
	}
	return n, interval
}

func TestGate_Probes(t *testing.T) {
	for name, c := range map[string]struct {
		attempt  plan.Attempt
		pressing bool
		most     int
		interval time.Duration
	}{
		"that cost doubt":        {lost, false, 12, 15 * time.Minute},
		"for what is urgent":     {lost, true, 85, 45 * time.Second},
		"that provably did none": {down, false, 125, 30 * time.Second},
	} {
		n, interval := probe(gateAfter(lost, lost, lost, lost, lost), c.attempt, c.pressing)
		assert.LessOrEqual(t, n, c.most, name)
		assert.Equal(t, c.interval, interval, name)
	}
}

func TestGate_ProbesAtOnceOnASignOfRecovery(t *testing.T) {
	now := start.Add(time.Hour)
	for name, c := range map[string]struct {
		sign   func(*plan.Gate)
		firsts int
	}{
		"reads that never failed": {func(g *plan.Gate) { g.ObserveRead(true, now) }, 0},
		"reads that succeed again": {func(g *plan.Gate) {
			g.ObserveRead(false, now)
			g.ObserveRead(true, now)
		}, 1},
		"another worker's success": {func(g *plan.Gate) { g.Heed(model.Lane{TroubleAt: now}, now) }, 1},
	} {
		g := gateAfter(lost, lost, lost, lost, lost)
		probe(g, lost, false)
		c.sign(g)
		assert.Equal(t, c.firsts, g.Allow(model.Lane{}, false, now).Firsts, name)
	}
}

func TestGate_ClosesForAnotherWorkersOutage(t *testing.T) {
	g := gateAfter()
	g.Heed(gateAfter(lost, lost, lost, lost, lost).Publish(model.Lane{}, start), start)
	assert.True(t, g.Closed())
}
