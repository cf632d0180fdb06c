package bird_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
)

func sendCode(t *testing.T, srv *birdtest.Server) string {
	t.Helper()
	_, err := srv.Client().Verify.Create(t.Context(), bird.VerifyCreateParams{To: ida})
	require.NoError(t, err)
	return srv.LastCode(contact)
}

func checkCode(t *testing.T, client *bird.Client, code string, opts ...option.RequestOption) error {
	t.Helper()
	verification, err := client.Verify.Check(t.Context(), bird.VerifyCheckParams{To: ida, Code: code}, opts...)
	require.Equal(t, err == nil, verification != nil)
	if err != nil {
		assert.Nil(t, failure(t, err).Operation())
		assert.NotContains(t, err.Error(), "resend")
	}
	return err
}

func TestCheck_PassesOnlyARightCodeAndOnlyOnce(t *testing.T) {
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client, code := srv.Client(), sendCode(t, srv)
		rejectedAs := func(sentinel, err error) *bird.CodeError {
			t.Helper()
			assert.Equal(t, rejected, bird.OutcomeOf(err))
			assert.ErrorIs(t, err, sentinel)
			assert.ErrorIs(t, err, bird.ErrCodeRejected)
			var cause *bird.CodeError
			require.ErrorAs(t, err, &cause)
			return cause
		}
		assert.Equal(t, 4, *rejectedAs(bird.ErrCodeIncorrect, checkCode(t, client, code+"1")).AttemptsRemaining)
		assert.Nil(t, rejectedAs(bird.ErrCodeIncorrect, checkCode(t, client, "12")).AttemptsRemaining)
		require.ErrorIs(t, checkCode(t, client, code, option.WithIdempotencyKey("check/1")), bird.ErrInvalidKey)
		srv.Inject(birdtest.DropAfter())
		require.NoError(t, checkCode(t, client, " "+code[:3]+" "+code[3:]+"\n"))
		assert.Equal(t, "no_verification", rejectedAs(bird.ErrNoVerification, checkCode(t, client, code)).Reason)

		code = sendCode(t, srv)
		for range 4 {
			require.ErrorIs(t, checkCode(t, client, code+"1"), bird.ErrCodeIncorrect)
		}
		assert.Zero(t, *rejectedAs(bird.ErrAttemptsExhausted, checkCode(t, client, code+"1")).AttemptsRemaining)

		code = sendCode(t, srv)
		time.Sleep(10 * time.Minute)
		assert.Equal(t, bird.VerificationExpired, rejectedAs(bird.ErrCodeExpired, checkCode(t, client, code)).Verification.Status)
	})
}

func TestCheck_CallsA404AfterDoubtUnknown(t *testing.T) {
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		code := sendCode(t, srv)
		srv.Inject(birdtest.StatusAfter(500))
		client, _ := mocked(t, answer{}, coded(404, "E13000", "Idempotency-Replay", "true"))
		for _, err := range []error{checkCode(t, srv.Client(), code), checkCode(t, client, code)} {
			assert.Equal(t, unknown, bird.OutcomeOf(err))
			assert.NotErrorIs(t, err, bird.ErrCodeRejected)
		}
	}, birdtest.WithWeakIdempotency())
}

func TestCheck_TakesNoOddAnswerForAPass(t *testing.T) {
	const verified = `"verification":{"id":"vrf_1","status":"verified"}`
	for _, body := range []string{"", "{}", "{" + verified + "}", `{"success":null,` + verified + "}", `{"success":"true",` + verified + "}", `{"success":true}`} {
		client, _ := mocked(t, answer{200, body, nil})
		assert.Equal(t, unknown, bird.OutcomeOf(checkCode(t, client, "123456", option.WithMaxRetries(0))), body)
	}
	client, _ := mocked(t, answer{200, `{"success":false,"reason":"novel"}`, nil})
	assert.ErrorIs(t, checkCode(t, client, "123456"), bird.ErrCodeRejected)
	assert.NoError(t, client.Post(t.Context(), "/v1/verify/verifications/check", nil, nil, option.WithIdempotencyKey("k")), "Do is as it was")
}

func TestCheck_ShowsTheCodeNowhere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const code = "481516"
		var seen bytes.Buffer
		var resp bird.Response
		logger, params := slog.New(slog.NewJSONHandler(&seen, &slog.HandlerOptions{Level: slog.LevelDebug})), bird.VerifyCheckParams{To: ida, Code: code}
		client, _ := mocked(t, answer{502, `bad body {"code":"` + code + `"}`, nil}, answer{422, `{"error":{"code":"E01001","message":"` + code + ` is odd"}}`, nil})
		err := checkCode(t, client, code, option.WithLogger(logger), option.WithResponseInto(&resp),
			option.WithAttemptHook(func(_ context.Context, a bird.Attempt) { fmt.Fprintf(&seen, "%+v", a) }))
		logger.Info("values", "params", params, "pointer", &params, "error", err)
		fmt.Fprintf(&seen, "%v %+v %#v %s %+v %s %v", params, &params, params, params, *apiError(t, err), resp.Body, checkCode(t, client, code+code+code))
		assert.Contains(t, seen.String(), "[hidden] is odd")
		assert.NotContains(t, seen.String(), code)
	})
}

func TestVerify_KeepsItsCooldownAndItsLimits(t *testing.T) {
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client, first := srv.Client(), sendCode(t, srv)
		sendCode(t, srv)
		assert.Len(t, srv.Codes(), 1)

		srv.Inject(birdtest.DropAfter())
		next, err := client.Verify.NextChannel(t.Context(), bird.VerifyNextChannelParams{To: ida})
		require.NoError(t, err)
		assert.EqualValues(t, "sms", next.LastChannel)
		_, err = client.Verify.NextChannel(t.Context(), bird.VerifyNextChannelParams{To: ida})
		assert.Equal(t, "E13020", apiError(t, err).Code)

		for range 4 {
			time.Sleep(time.Minute)
			sendCode(t, srv)
		}
		time.Sleep(time.Minute)
		_, err = client.Verify.Create(t.Context(), bird.VerifyCreateParams{To: ida})
		require.ErrorIs(t, err, bird.ErrRateLimited)
		assert.Len(t, srv.Codes(), 6)
		assert.NoError(t, checkCode(t, client, first), "earlier codes stay valid")
	})
}
