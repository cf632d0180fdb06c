package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

// A late answer can be about content that has been replaced since, and the new content has not gone.
func TestAccept_TakesALateAnswerOnlyForTheContentThatWent(t *testing.T) {
	e := email("a")
	for digest, want := range map[string]string{e.Content.Digest: "a accepted", "": "a accepted", "of other content": "a[a] first"} {
		late := map[string][]model.Acceptance{"a": {{Key: "a", Digest: digest, IDs: []string{"em_1"}}}}
		assert.Equal(t, want, summary(plan.Tidy(plan.Accept(alone(e), late, at(0)), at(0))), digest)
	}
}

func TestAccepted_SaysWhetherItMayHaveRunTwice(t *testing.T) {
	inDoubt := doubted(alone(email("a"))).Request.Doubt
	cleared, resentByKey := inDoubt, inDoubt
	cleared.Cleared, resentByKey.MayBeDouble = true, true
	for name, c := range map[string]struct {
		before         doubt.State
		replayed, want bool
	}{
		"a first attempt":                {doubt.State{}, false, false},
		"a resend that the list cleared": {cleared, false, false},
		"a resend by key alone":          {inDoubt, false, true},
		"a replay":                       {inDoubt, true, false},
		"a replay after such a resend":   {resentByKey, true, true},
	} {
		attempt := doubt.Attempt{Verdict: verdict.Verdict{Effect: verdict.Accepted}}
		attempt.Replayed = c.replayed
		assert.Equal(t, c.want, plan.Accepted(alone(email("a")), c.before, attempt, nil)[0].MayBeSecond, name)
	}
}
