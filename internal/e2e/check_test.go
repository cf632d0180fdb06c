package e2e_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
)

const checkPath = "/v1/verify/verifications/check"

func checkBody(code string) []byte {
	return []byte(`{"to":{"phone_number":"` + testkit.Contact + `"},"code":"` + code + `"}`)
}

func TestCheck_GoesByNoOtherRoad(t *testing.T) {
	srv := birdtest.New(t)
	client, body := srv.Client(), checkBody("481516")
	for _, path := range []string{checkPath, checkPath + "?x=1", "/v1/verify/verifications/%63heck", "/v1/Verify/verifications/CHECK"} {
		_, prepared := client.Prepare("post", path, body)
		byHand := &bird.Operation{Key: "k", Method: http.MethodPost, Path: path, ContentType: "application/json", Body: body}
		for _, err := range []error{prepared, client.Post(t.Context(), path, body, nil, option.WithIdempotencyKey("k")), client.Submit(t.Context(), byHand, nil)} {
			require.ErrorContains(t, err, "Verify.Check", path)
			assert.Equal(t, bird.OutcomeRejected, bird.OutcomeOf(err))
			assert.Nil(t, testkit.Failure(t, err).Operation())
		}
		assert.ErrorContains(t, byHand.Validate(), "Verify.Check")
	}
	assert.Zero(t, len(srv.Requests()))
}

func TestCheck_ThatWasStoredStillOpensAndIsNotSent(t *testing.T) {
	data, err := os.ReadFile("testdata/stored-check.json")
	require.NoError(t, err)
	var op bird.Operation
	require.NoError(t, json.Unmarshal(data, &op))
	assert.Equal(t, checkBody("481516"), op.Body)

	srv := birdtest.New(t)
	err = srv.Client().Submit(t.Context(), &op, nil)
	require.ErrorContains(t, err, "Verify.Check")
	assert.Equal(t, unknown, bird.OutcomeOf(err), "it may have gone before")
	assert.NotContains(t, err.Error(), "resend")
	assert.Zero(t, len(srv.Requests()))
}

func TestCheck_ThroughTheRoundTripperTakesNoCallersKey(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		code, client := testkit.SendCode(t, srv), srv.Client()
		check := func(code string) (int, string, error) {
			header := http.Header{"Idempotency-Key": {"check/" + code}, "Content-Type": {"application/json"}}
			return through(t, client, srv.URL+checkPath, header, bytes.NewReader(checkBody(code)))
		}
		_, body, err := check("0000")
		require.NoError(t, err)
		assert.Contains(t, body, `"success":false`)
		srv.Inject(birdtest.DropAfter())
		_, body, err = check(code)
		require.NoError(t, err)
		assert.Contains(t, body, `"success":true`)
		status, _, err := check(code)
		require.NoError(t, err)
		assert.Equal(t, http.StatusNotFound, status, "the code is spent")

		srv.SetFaults(func(birdtest.Request) birdtest.Fault { return birdtest.DropBefore() })
		_, _, err = check(code)
		assert.Nil(t, testkit.Failure(t, err).Operation(), "it would hold the code")
	})
}
