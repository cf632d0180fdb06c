package plan_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

func window(size, spent int, ends time.Duration) model.Quota {
	return model.Quota{Size: size, Spent: spent, ResetAt: start.Add(ends), Source: model.WindowStated}
}

func TestQuotaAt(t *testing.T) {
	for name, c := range map[string]struct {
		lane model.Lane
		left int
	}{
		"singles, with nothing known": {model.Lane{Name: singles}, 10},
		"batches, with nothing known": {model.Lane{Name: batches}, 1},
		"within a window":             {model.Lane{Name: singles, Quota: window(100, 70, time.Second)}, 30},
		"after it":                    {model.Lane{Name: singles, Quota: window(100, 70, 0)}, 100},
	} {
		assert.Equal(t, c.left, plan.QuotaAt(c.lane, start).Left(), name)
	}
}

func TestStated(t *testing.T) {
	known := window(100, 40, time.Minute)
	for name, c := range map[string]struct {
		size, left int
		ends       time.Duration
		want       model.Quota
	}{
		"others have spent more":       {100, 20, time.Minute, window(100, 80, time.Minute)},
		"ours are still on their way":  {100, 90, time.Minute, known},
		"the same window, rounded up":  {100, 60, 61 * time.Second, known},
		"a late answer of an old one":  {100, 0, time.Second, known},
		"the next window":              {100, 99, 2 * time.Minute, window(100, 1, 2*time.Minute)},
		"only a wait":                  {0, 0, 2 * time.Minute, window(100, 100, 2*time.Minute)},
		"a wait that is past all hope": {0, 0, 1000 * time.Hour, window(100, 100, 24*time.Hour)},
	} {
		assert.Equal(t, c.want, plan.Stated(known, plan.Statement{Size: c.size, Left: c.left, ResetAt: start.Add(c.ends)}, start), name)
	}
}

func TestOverflowsAndHoldOf(t *testing.T) {
	spent := window(10, 10, time.Minute)
	for name, c := range map[string]struct {
		lane      model.Lane
		overflows bool
		hold      model.Hold
	}{
		"to spare":         {model.Lane{Quota: window(10, 9, time.Minute)}, false, ""},
		"spent":            {model.Lane{Quota: spent}, true, model.HoldQuota},
		"a guess is spent": {model.Lane{Quota: model.Quota{Size: 10, Spent: 10, ResetAt: start.Add(time.Second)}}, false, ""},
		"an outage":        {model.Lane{Quota: spent, Trouble: model.Trouble{Hold: model.HoldOutage}}, false, model.HoldOutage},
		"no list":          {model.Lane{Quota: spent, ListTrouble: "down"}, true, model.HoldList},
	} {
		assert.Equal(t, c.overflows, plan.Overflows(c.lane, start), name)
		assert.Equal(t, c.hold, plan.HoldOf(c.lane, true, 0, start).Hold, name)
	}
}

func TestChoose(t *testing.T) {
	sized := func(key string, size int) model.Request { return model.Request{WireKey: key, Size: size} }
	due := func(key string, d time.Duration) model.Request {
		return model.Request{WireKey: key, Deadline: start.Add(d)}
	}
	for want, candidates := range map[string][]model.Request{
		"abc": {sized("a", 1), sized("b", 1), sized("c", 1), sized("d", 1)},
		"eg":  {sized("e", 60), sized("f", 60), sized("g", 40)},
		"h":   {sized("h", 500), sized("i", 1)},
		"jkm": {due("j", time.Hour), due("k", time.Hour+40*time.Second), due("l", time.Hour-40*time.Second), due("m", time.Hour+time.Millisecond)},
		"nop": {due("n", 4*time.Hour), due("o", 400*time.Hour), sized("p", 1)},
	} {
		got := ""
		for _, r := range plan.Choose(candidates, channel.BatchLimits{Messages: 3, Bytes: 100}, start) {
			got += r.WireKey
		}
		assert.Equal(t, want, got)
	}
}
