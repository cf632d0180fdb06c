package e2e_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"mime/multipart"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
)

type options = []option.RequestOption

func TestNewClient_FindsItsHostAndKey(t *testing.T) {
	key := option.WithAPIKey(secretKey)
	for name, row := range map[string]struct {
		envKey, envURL string
		opts           options
		want           string
	}{
		"region of the key":    {"", "", options{key}, "https://eu1.platform.bird.com"},
		"key from a file":      {"", "", options{option.WithAPIKey("\ufeff" + secretKey + "\r\n")}, "https://eu1.platform.bird.com"},
		"key from environment": {secretKey + "\n", "", nil, "https://eu1.platform.bird.com"},
		"named region":         {"", "", options{key, option.WithRegion("US1")}, "https://us1.platform.bird.com"},
		"URL from environment": {"", "http://127.0.0.1:1/", options{key}, "http://127.0.0.1:1"},
		"prefix":               {"", "http://127.0.0.1:1", options{key, option.WithBaseURL("http://127.0.0.1:2/a%2Fb/c")}, "http://127.0.0.1:2/a%2Fb/c"},
		"prefix with a slash":  {"", "", options{key, option.WithBaseURL("http://127.0.0.1:2/bird/\n")}, "http://127.0.0.1:2/bird"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("BIRD_API_KEY", row.envKey)
			t.Setenv("BIRD_BASE_URL", row.envURL)
			s := &script{answers: []answer{{202, acceptedBody, nil}}}
			client, err := bird.NewClient(append(row.opts, option.WithHTTPClient(&http.Client{Transport: s}))...)
			require.NoError(t, err)
			_, err = client.Email.Send(t.Context(), testkit.Welcome())
			require.NoError(t, err)
			assert.Equal(t, row.want+"/v1/email/messages", s.requests[0].URL.String())
			assert.Equal(t, "Bearer "+secretKey, s.requests[0].Header.Get("Authorization"))
		})
	}
}

func TestNewClient_RefusesBadSettingsByName(t *testing.T) {
	t.Setenv("BIRD_API_KEY", "")
	t.Setenv("BIRD_BASE_URL", "")
	_, err := bird.NewClient()
	require.ErrorContains(t, err, "BIRD_API_KEY")
	for want, opt := range map[string]option.RequestOption{
		"does not look like":         option.WithAPIKey("s3cret"),
		"WithAPIKey":                 option.WithAPIKey("bk_eu1_s3cret\nmore"),
		"WithBaseURL":                option.WithBaseURL("bird.invalid"),
		"cannot have credentials":    option.WithBaseURL("http://me:s3cret@127.0.0.1"),
		"WithRegion":                 option.WithRegion("eu1.other.invalid/"),
		"WithMaxRetries":             option.WithMaxRetries(-1),
		"WithBackoff":                option.WithBackoff(time.Second, 0),
		"WithHTTPClient":             option.WithHTTPClient(nil),
		"control character":          option.WithHeader("X-Trace", "a\r\nb: c"),
		"WithIdempotencyKey is for":  option.WithIdempotencyKey("shared"),
		"WithResponseInto is for":    option.WithResponseInto(new(bird.Response)),
		"WithInDoubtSince is for on": option.WithInDoubtSince(time.Now()),
	} {
		_, err := bird.NewClient(option.WithAPIKey(secretKey), opt)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}

func TestCall_RefusesBadKeysAndMisplacedOptions(t *testing.T) {
	client, s := mocked(t, answer{202, acceptedBody, nil})
	refused := func(opt option.RequestOption) error {
		_, err := client.Email.Send(t.Context(), testkit.Welcome(), opt)
		assert.Equal(t, rejected, bird.OutcomeOf(err))
		assert.Nil(t, testkit.Failure(t, err).Operation())
		return err
	}
	for _, opt := range (options{
		option.WithIdempotencyKey(""), option.WithIdempotencyKey(strings.Repeat("k", 256)), option.WithIdempotencyKey(" k"),
		option.WithIdempotencyKey("k "), option.WithIdempotencyKey("a\nb"), option.WithIdempotencyKey("a\xff"),
		option.WithHeader("idempotency-key", "k"), option.WithIdempotencyKey(bird.Key("receipt", "")),
	}) {
		err := refused(opt)
		require.ErrorIs(t, err, bird.ErrInvalidKey)
		require.ErrorContains(t, err, "idempotency key")
	}
	require.ErrorContains(t, refused(option.WithAPIKey(secretKey)), "is for NewClient")
	assert.Zero(t, s.count())

	_, err := client.Email.Send(t.Context(), testkit.Welcome(), option.WithIdempotencyKey(strings.Repeat("é", 255)))
	assert.NoError(t, err, "the limit is in characters")
}

func TestCall_OptionsOverrideTheClientsAndDoNotStick(t *testing.T) {
	srv := birdtest.New(t)
	client := srv.Client(option.WithHeader("X-Team", "billing"), option.WithAPIKey("bm_us1_master"), option.WithWorkspaceID("ws_1"))
	for _, opts := range []options{{option.WithHeader("x-team", "growth")}, nil} {
		_, err := client.Email.Send(t.Context(), testkit.Welcome(), opts...)
		require.NoError(t, err)
	}
	requests := srv.Requests()
	assert.Equal(t, "growth", requests[0].Header.Get("X-Team"))
	assert.Equal(t, "billing", requests[1].Header.Get("X-Team"))
	assert.NotEqual(t, requests[0].Key, requests[1].Key)
	assert.Equal(t, "ws_1", srv.Emails()[0].WorkspaceID)
}

func TestDo_KeysEveryMutationAndNoRead(t *testing.T) {
	srv := birdtest.New(t)
	srv.Handle("/v1/things", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_ = json.NewEncoder(w).Encode(map[string]string{"saw": r.Method + " " + string(body)})
	}))
	client, ctx := srv.Client(testkit.Quick), t.Context()
	var out struct{ Saw string }
	body := map[string]string{"b": "<2>", "a": "1"}
	for want, call := range map[string]func() error{
		`GET `:                     func() error { return client.Get(ctx, "/v1/things?a=1", &out) },
		`POST {"a":"1","b":"<2>"}`: func() error { return client.Post(ctx, "/v1/things", body, &out) },
		`PUT [1, 2]`:               func() error { return client.Put(ctx, "/v1/things", json.RawMessage("[1, 2]"), &out) },
		`PATCH {}`:                 func() error { return client.Patch(ctx, "/v1/things", []byte("{}"), &out) },
		`DELETE `:                  func() error { return client.Delete(ctx, "/v1/things", &out) },
	} {
		srv.Inject(birdtest.StatusAfter(502))
		require.NoError(t, call())
		assert.Equal(t, want, out.Saw)
	}
	executed := 0
	for _, r := range srv.Requests() {
		assert.Equal(t, r.Method == http.MethodGet, r.Key == "")
		if r.Executed {
			executed++
		}
	}
	assert.Equal(t, 4, executed)
}

func TestDo_SendsMultipartAsGiven(t *testing.T) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	require.NoError(t, form.WriteField("name", "\xff"))
	require.NoError(t, form.Close())
	srv := birdtest.New(t)
	srv.Handle("POST /v1/files", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }))
	require.NoError(t, srv.Client().Post(t.Context(), "/v1/files", bird.RawBody{ContentType: form.FormDataContentType(), Data: body.Bytes()}, nil))
	assert.Equal(t, body.Bytes(), srv.Requests()[0].Body)
	assert.Equal(t, form.FormDataContentType(), srv.Requests()[0].Header.Get("Content-Type"))
}

func TestDo_RefusesWhatItCannotSendOrFill(t *testing.T) {
	client, s := mocked(t, answer{200, `{"n":"text"}`, nil})
	var out struct{ N int }
	ctx := t.Context()
	require.ErrorContains(t, client.Post(ctx, "/v1/things", strings.NewReader("{}"), nil), "reader")
	require.ErrorContains(t, client.Post(ctx, "/v1/things", []byte("plain"), nil), "not JSON")
	require.ErrorContains(t, client.Post(ctx, "/v1/things", nil, out), "pointer")
	require.ErrorContains(t, client.Do(ctx, "TRACE", "/v1/things", nil, nil), "method")
	assert.Zero(t, s.count())

	require.NoError(t, client.Post(ctx, "/v1/things", nil, &out), "it was accepted, whatever out is")
	require.Error(t, client.Get(ctx, "/v1/things", &out))
	assert.Equal(t, 2, s.count())
}

func TestPrinting_NeverShowsTheAPIKey(t *testing.T) {
	client, _ := mocked(t, answer{400, "bad header: Bearer " + secretKey, nil})
	_, err := client.Email.Send(t.Context(), testkit.Welcome())
	var out bytes.Buffer
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q"} {
		fmt.Fprintf(&out, strings.Repeat(verb, 7), client, *client, *client.Email, err, *testkit.Failure(t, err), *testkit.APIError(t, err), testkit.Failure(t, err).Operation())
	}
	for _, handler := range []slog.Handler{slog.NewTextHandler(&out, nil), slog.NewJSONHandler(&out, nil)} {
		slog.New(handler).Info("values", "client", client, "value", *client, "error", err)
	}
	assert.Contains(t, out.String(), "bad header")
	assert.NotContains(t, out.String(), "s3cret")
}

func TestHTTPClient_KeepsItsJarAndItsTimeout(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		jar, err := cookiejar.New(nil)
		require.NoError(t, err)
		jar.SetCookies(&url.URL{Scheme: "http", Host: "127.0.0.1"}, []*http.Cookie{{Name: "proxy", Value: "a"}})
		testkit.Send(t, srv.Client(option.WithHTTPClient(&http.Client{Transport: srv.HTTPClient().Transport, Jar: jar})), testkit.Welcome())
		assert.Equal(t, "proxy=a", srv.Requests()[0].Header.Get("Cookie"))

		srv.Inject(birdtest.StallBefore())
		start := time.Now()
		_, err = srv.Client(option.WithHTTPClient(&http.Client{Transport: srv.HTTPClient().Transport, Timeout: time.Second})).Email.Get(t.Context(), srv.Emails()[0].ID)
		require.NoError(t, err)
		assert.Less(t, time.Since(start), 2*time.Second)
	})
}

func TestMock_MayLeaveOutTheBodyOrTheResponse(t *testing.T) {
	for want, resp := range map[bird.Outcome]*http.Response{accepted: {StatusCode: http.StatusNoContent}, unknown: nil} {
		client := newClient(t, "http://127.0.0.1:1", transportFunc(func(*http.Request) (*http.Response, error) { return resp, nil }), testkit.Quick)
		assert.Equal(t, want, bird.OutcomeOf(client.Email.Cancel(t.Context(), "em_1")))
	}
}
