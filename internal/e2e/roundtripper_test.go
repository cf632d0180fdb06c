package e2e_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
)

// through posts as another client would, and returns the status and the body.
func through(t *testing.T, client *bird.Client, url string, header http.Header, body io.Reader) (int, string, error) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, body)
	require.NoError(t, err)
	req.Header = header.Clone()
	resp, err := (&http.Client{Transport: client.RoundTripper()}).Do(req)
	assert.Equal(t, header, req.Header, "the request is left alone")
	if err != nil {
		return 0, "", err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	return resp.StatusCode, string(text), err
}

func TestRoundTripper_KeepsOrAddsAKeyAndRetries(t *testing.T) {
	srv := birdtest.New(t)
	runs := 0
	srv.Handle("POST /v1/things", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		runs++
		_, _ = io.Copy(w, r.Body)
	}))
	for _, header := range []http.Header{
		{"Content-Type": {"application/json"}},
		{"Idempotency-Key": {"theirs"}, "Authorization": {"Bearer bk_us1_theirs"}, "User-Agent": {"sdk"}},
	} {
		srv.Inject(birdtest.DropAfter())
		status, body, err := through(t, srv.Client(testkit.Quick), srv.URL+"/v1/things?a=1", header, io.MultiReader(strings.NewReader(`{"n": 1}`)))
		require.NoError(t, err)
		assert.Equal(t, 200, status)
		assert.Equal(t, `{"n": 1}`, body)
	}
	requests := srv.Requests()
	require.Len(t, requests, 4)
	assert.Equal(t, 2, runs)
	assert.Equal(t, "/v1/things?a=1", requests[1].Path)
	assert.Equal(t, requests[0].Key, requests[1].Key)
	assert.Equal(t, "theirs", requests[3].Key)
	assert.Equal(t, "Bearer bk_us1_theirs", requests[3].Header.Get("Authorization"))
	assert.Equal(t, "sdk", requests[3].Header.Get("User-Agent"))
}

func TestRoundTripper_PassesOnlyAnswersThatTellTheTruth(t *testing.T) {
	for _, row := range []struct {
		answers []answer
		want    int // zero for an error
	}{
		{[]answer{coded(422, "E01001")}, 422},
		{[]answer{coded(429, "E01003")}, 429},
		{[]answer{coded(500, "E09999")}, 500},
		{[]answer{{}, coded(409, "E01005")}, 409},
		{[]answer{{}, coded(429, "E01003")}, 0},
		{[]answer{{}, coded(401, "E09999")}, 0},
		{[]answer{{}, coded(503, "E01033")}, 0},
		{[]answer{{200, "<html>", nil}}, 0},
		{[]answer{{302, "", []string{"Location", "/v1/other"}}}, 0},
	} {
		client := newClient(t, "http://127.0.0.1:1", &script{answers: row.answers}, testkit.Quick, option.WithMaxRetries(1))
		status, _, err := through(t, client, "http://127.0.0.1:1/v1/things", http.Header{}, strings.NewReader("{}"))
		assert.Equal(t, row.want, status, "%v", row.answers)
		if row.want == 0 {
			assert.Equal(t, unknown, testkit.Failure(t, err).Outcome)
		}
	}
}

func TestRoundTripper_RefusesOtherOriginsAndHugeBodies(t *testing.T) {
	s := new(script)
	client := newClient(t, "http://127.0.0.1:1/bird", s)
	for _, url := range []string{"http://127.0.0.2:1/bird/v1", "http://127.0.0.1:2/bird/v1", "https://127.0.0.1:1/bird/v1", "http://127.0.0.1:1/birdx/v1"} {
		_, _, err := through(t, client, url, http.Header{}, nil)
		require.ErrorContains(t, err, "not under the client's base URL")
	}
	_, _, err := through(t, client, "http://127.0.0.1:1/bird/v1", http.Header{}, new(endless))
	require.ErrorIs(t, err, bird.ErrTooLarge)
	assert.Zero(t, s.count())
}

func TestRoundTripper_PassesOnACompleteFile(t *testing.T) {
	client, s := mocked(t, answer{200, "a,b\n", []string{"Content-Type", "text/csv"}})
	status, body, err := through(t, client, "http://127.0.0.1:1/v1/exports", http.Header{}, nil)
	require.NoError(t, err)
	assert.Equal(t, 200, status)
	assert.Equal(t, "a,b\n", body)
	assert.Equal(t, 1, s.count())
}

func TestRoundTripper_SendsNoBodyThatIsShortOrLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, s := mocked(t, answer{200, "{}", nil})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		post := func(body io.Reader, length int64) error {
			req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://127.0.0.1:1/v1/things", body)
			require.NoError(t, err)
			req.ContentLength = length
			resp, err := client.RoundTripper().RoundTrip(req)
			if err == nil {
				resp.Body.Close()
			}
			return err
		}
		require.ErrorContains(t, post(strings.NewReader("{}"), 9), "ContentLength is 9")
		require.ErrorContains(t, post(strings.NewReader("{}"), 1), "ContentLength is 1")
		silent, _ := io.Pipe()
		err := post(silent, -1)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, notExecuted, bird.OutcomeOf(err))
		assert.Zero(t, s.count())
	})
}

func TestRoundTripper_KeepsEachTenantsQuotaApart(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client, start := srv.Client(), time.Now()
		send := func(apiKey string) {
			header := http.Header{"Authorization": {"Bearer " + apiKey}}
			status, _, err := through(t, client, srv.URL+"/v1/email/messages", header, strings.NewReader(plainEmail))
			require.NoError(t, err)
			assert.Equal(t, http.StatusAccepted, status)
		}
		send("bk_us1_ann")
		send("bk_us1_bob")
		testkit.Send(t, client, testkit.Welcome())
		assert.Zero(t, time.Since(start))

		send(birdtest.APIKey)
		assert.Len(t, srv.Requests(), 4, "the client's own key waits in the client's own line")
	}, birdtest.WithQuota("email_send", 1, time.Minute))
}
