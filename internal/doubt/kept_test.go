package doubt_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/verdict"
)

// A queue that stores the state after each attempt ends in doubt exactly when one long call does.
func TestKept_GoesOnAsOneCallWould(t *testing.T) {
	verdicts := []verdict.Verdict{
		{Effect: verdict.Maybe}, {Effect: verdict.Maybe, ServerError: true}, {Effect: verdict.Maybe, Next: verdict.Poll, MayStillRun: true},
		{Effect: verdict.Nothing}, {Effect: verdict.Limited}, {Effect: verdict.AccountRefused}, {Effect: verdict.RefusedBefore},
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		var (
			call  doubt.State
			queue doubt.Kept
		)
		now := time.Unix(1_800_000_000, 0)
		for range 6 {
			a := doubt.Attempt{Verdict: verdicts[random.IntN(len(verdicts))], Began: now, Ended: now.Add(time.Second)}
			call, queue, now = call.After(a), queue.State().After(a).Keep(), now.Add(time.Duration(1+random.IntN(40))*time.Second)
			require.Equal(t, call.Since, queue.Since)
			require.Equal(t, call.Runs, queue.Runs)
			require.Equal(t, call.Ending, queue.Ending)
		}
	}
}
