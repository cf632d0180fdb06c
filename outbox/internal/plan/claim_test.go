package plan_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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

func TestPack_GivesNoEntryTheAttemptsOfAnother(t *testing.T) {
	probed, fresh := alone(email("a")), alone(email("b"))
	probed.Request.Attempts = 5
	packed := plan.Pack([]model.Parcel{probed, fresh}, at(0))
	packed.Request.Attempts++
	ended := plan.Accept(packed, map[string][]model.Acceptance{"a": {{Key: "a"}}, "b": {{Key: "b"}}}, at(0)).Entries
	assert.Equal(t, []int{6, 1}, []int{ended[0].Attempts, ended[1].Attempts})
}

// The time of a restore can be by a clock that was ahead. A retry has a key that no other copy of the ledger had.
func TestRetry_FreesACallFromAnEarlierRestore(t *testing.T) {
	e := call(wasUnresolved)
	e.State, e.Call.RestoredAt = model.Unresolved, at(time.Hour).Now
	retried, err := plan.Retry(e, model.Forced, at(0))
	require.NoError(t, err)
	assert.Zero(t, retried[0].Entries[0].Call.RestoredAt)
}
