package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

func whole(groups ...string) plan.Walk   { return plan.Walk{Groups: groups, ToTheEnd: true} }
func stopped(groups ...string) plan.Walk { return plan.Walk{Groups: groups} }

func TestMerged_GoesAsFarAsEveryWalk(t *testing.T) {
	assert.Equal(t, whole("", "a", "b"), plan.Merged([]plan.Walk{whole("", "b"), whole("a", "b")}))
	assert.Equal(t, stopped("a", "b", "c"), plan.Merged([]plan.Walk{whole("b", "z"), stopped("a", "c"), stopped("d")}))
}

func TestRound(t *testing.T) {
	afterB := plan.AfterTurn(model.Cursor{}, "b")
	for name, c := range map[string]struct {
		cursor              model.Cursor
		ahead, around, want plan.Walk
	}{
		"from the start":        {model.Cursor{}, whole("", "a"), plan.Walk{}, whole("", "a")},
		"comes round":           {afterB, whole("c"), whole("", "b", "c"), whole("c", "", "b")},
		"has many ahead":        {afterB, stopped("c", "d"), plan.Walk{}, stopped("c", "d")},
		"has many before":       {afterB, whole("c"), stopped("", "a"), stopped("c", "", "a")},
		"has seen all of those": {afterB, whole("c"), stopped("a", "c"), whole("c", "a")},
	} {
		assert.Equal(t, c.want, plan.Round(c.cursor, c.ahead, c.around), name)
	}
	assert.Equal(t, 2, plan.AfterTurn(afterB, "b 2").Turns)
	assert.Equal(t, 1, plan.AfterTurn(afterB, "b").Turns)
}
