// Package testkit has the messages and the helpers that the tests of package bird and those
// in internal/e2e share.
package testkit

import (
	"iter"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
)

// Bubble runs test on a fake clock, against a stand-in without sockets.
func Bubble(t *testing.T, test func(*testing.T, *birdtest.Server), opts ...birdtest.Option) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, birdtest.New(t, append(opts, birdtest.InMemory())...)) })
}

// Failure returns the *bird.Error that err has to be.
func Failure(t *testing.T, err error) *bird.Error {
	t.Helper()
	var e *bird.Error
	require.ErrorAs(t, err, &e)
	return e
}

// APIError returns Bird's answer, which err has to hold.
func APIError(t *testing.T, err error) *bird.APIError {
	t.Helper()
	var e *bird.APIError
	require.ErrorAs(t, err, &e)
	return e
}

// Collect returns all items of a list, which must not fail.
func Collect[T any](t *testing.T, items iter.Seq2[*T, error]) (all []*T) {
	t.Helper()
	for item, err := range items {
		require.NoError(t, err)
		all = append(all, item)
	}
	return all
}

// Send sends an email, which must be accepted.
func Send(t *testing.T, client *bird.Client, params bird.EmailSendParams, opts ...option.RequestOption) *bird.EmailMessage {
	t.Helper()
	msg, err := client.Email.Send(t.Context(), params, opts...)
	require.NoError(t, err)
	return msg
}

// SendCode has a code sent to Ida, and returns it.
func SendCode(t *testing.T, srv *birdtest.Server) string {
	t.Helper()
	_, err := srv.Client().Verify.Create(t.Context(), bird.VerifyCreateParams{To: Ida})
	require.NoError(t, err)
	return srv.LastCode(Contact)
}

// CheckCode checks Ida's code, and that the error holds no way to resend it.
func CheckCode(t *testing.T, client *bird.Client, code string, opts ...option.RequestOption) error {
	t.Helper()
	verification, err := client.Verify.Check(t.Context(), bird.VerifyCheckParams{To: Ida, Code: code}, opts...)
	require.Equal(t, err == nil, verification != nil)
	if err != nil {
		assert.Nil(t, Failure(t, err).Operation())
		assert.NotContains(t, err.Error(), "resend")
	}
	return err
}

// Quick takes the waits out of retries.
var Quick = option.WithBackoff(time.Millisecond, 2*time.Millisecond)
