package bird_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
)

func TestCheck_PassesOnlyARightCodeAndOnlyOnce(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client, code := srv.Client(), testkit.SendCode(t, srv)
		rejectedAs := func(sentinel, err error) *bird.CodeError {
			t.Helper()
			assert.Equal(t, bird.OutcomeRejected, bird.OutcomeOf(err))
			assert.ErrorIs(t, err, sentinel)
			assert.ErrorIs(t, err, bird.ErrCodeRejected)
			var cause *bird.CodeError
			require.ErrorAs(t, err, &cause)
			return cause
		}
		assert.Equal(t, 4, *rejectedAs(bird.ErrCodeIncorrect, testkit.CheckCode(t, client, code+"1")).AttemptsRemaining)
		assert.Nil(t, rejectedAs(bird.ErrCodeIncorrect, testkit.CheckCode(t, client, "12")).AttemptsRemaining)
		require.ErrorIs(t, testkit.CheckCode(t, client, code, option.WithIdempotencyKey("check/1")), bird.ErrInvalidKey)
		srv.Inject(birdtest.DropAfter())
		require.NoError(t, testkit.CheckCode(t, client, " "+code[:3]+" "+code[3:]+"\n"))
		assert.Equal(t, "no_verification", rejectedAs(bird.ErrNoVerification, testkit.CheckCode(t, client, code)).Reason)

		code = testkit.SendCode(t, srv)
		for range 4 {
			require.ErrorIs(t, testkit.CheckCode(t, client, code+"1"), bird.ErrCodeIncorrect)
		}
		assert.Zero(t, *rejectedAs(bird.ErrAttemptsExhausted, testkit.CheckCode(t, client, code+"1")).AttemptsRemaining)

		code = testkit.SendCode(t, srv)
		time.Sleep(10 * time.Minute)
		assert.Equal(t, bird.VerificationExpired, rejectedAs(bird.ErrCodeExpired, testkit.CheckCode(t, client, code)).Verification.Status)
	})
}

func TestVerify_KeepsItsCooldownAndItsLimits(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client, first := srv.Client(), testkit.SendCode(t, srv)
		testkit.SendCode(t, srv)
		assert.Len(t, srv.Codes(), 1)

		srv.Inject(birdtest.Unavailable())
		next, err := client.Verify.NextChannel(t.Context(), bird.VerifyNextChannelParams{To: testkit.Ida})
		require.NoError(t, err)
		assert.EqualValues(t, "sms", next.LastChannel)
		_, err = client.Verify.NextChannel(t.Context(), bird.VerifyNextChannelParams{To: testkit.Ida})
		assert.Equal(t, "E13020", testkit.APIError(t, err).Code)

		for range 4 {
			time.Sleep(time.Minute)
			testkit.SendCode(t, srv)
		}
		time.Sleep(time.Minute)
		_, err = client.Verify.Create(t.Context(), bird.VerifyCreateParams{To: testkit.Ida})
		require.ErrorIs(t, err, bird.ErrRateLimited)
		assert.Len(t, srv.Codes(), 6)
		assert.NoError(t, testkit.CheckCode(t, client, first), "earlier codes stay valid")
	})
}
