package e2e_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/proctest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
)

// shown returns a value as fmt and both handlers of slog show it.
func shown[T any](value T) string {
	var out bytes.Buffer
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d"} {
		fmt.Fprintf(&out, verb, value)
	}
	slog.New(slog.NewJSONHandler(&out, nil)).Info("", "value", value)
	slog.New(slog.NewTextHandler(&out, nil)).Info("", "value", value)
	return out.String()
}

func TestCode_IsHiddenInJSONAndInsideOtherValues(t *testing.T) {
	params := bird.VerifyCheckParams{To: testkit.Ida, Code: "481516"}
	data, err := json.Marshal(params)
	require.NoError(t, err)
	all := string(data) + shown(struct{ Check bird.VerifyCheckParams }{params}) + shown([]*bird.VerifyCheckParams{&params}) + shown(map[string]bird.VerifyCheckParams{"a": params})
	assert.NotContains(t, all, "481516")

	// What was hidden must not come back as a wrong code.
	srv := birdtest.New(t)
	require.NoError(t, json.Unmarshal(data, &params))
	assert.Equal(t, testkit.Ida, params.To)
	_, err = srv.Client().Verify.Check(t.Context(), params)
	require.ErrorContains(t, err, "JSON")
	assert.NotErrorIs(t, err, bird.ErrCodeRejected)
	assert.Zero(t, len(srv.Requests()))
}

func TestOperation_PrintsNothingOfItsMessage(t *testing.T) {
	client, _ := mocked(t)
	op, err := client.Prepare(http.MethodPost, "/v1/things?to=private", map[string]string{"text": "private"}, option.WithIdempotencyKey("reset/private@harbor.dev"))
	require.NoError(t, err)
	assert.Regexp(t, `^POST /v1/things \(key "reset/#\w+", 18 bytes\)$`, fmt.Sprint(op))
	assert.NotRegexp(t, "private|112 114 105|0x70, 0x72|eyJ0", shown(op)+shown(*op)+fmt.Sprintf("%+v", []bird.Operation{*op}))
}

func TestLog_HashesWhatLooksLikeAnAddressOrANumber(t *testing.T) {
	var log bytes.Buffer
	client, s := mocked(t, answer{202, acceptedBody, nil})
	logged := option.WithLogger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	for _, key := range []string{"reset/ida@harbor.dev", bird.Key("reset", "+1 202 555 0178"), "reset/ord_1"} {
		require.NoError(t, client.Post(t.Context(), "/v1/people/ida%40harbor.dev/notes", nil, nil, option.WithIdempotencyKey(key), logged))
		assert.Equal(t, key, s.requests[s.count()-1].Header.Get("Idempotency-Key"))
	}
	assert.NotRegexp(t, "harbor|0178", log.String())
	assert.Regexp(t, `(?s)path=/v1/people/#\w+/notes idempotency_key=reset/#\w+ .*idempotency_key=reset/ord_1 `, log.String())
}

// Its transport is a script, so nothing here opens a socket.
func TestBaseURL_WithoutTLSHasToBeLocal(t *testing.T) {
	build := func(opts ...option.RequestOption) (*bird.Client, *script, error) {
		s := &script{answers: []answer{{202, acceptedBody, nil}}}
		client, err := bird.NewClient(append(opts, option.WithAPIKey(secretKey), option.WithHTTPClient(&http.Client{Transport: s}))...)
		return client, s, err
	}
	for _, base := range []string{
		"http://127.0.0.1:1", "http://127.8.9.1", "http://[::1]:1", "http://[::ffff:127.0.0.1]", "http://LOCALHOST.:1", "http://bird.localhost", "http://sandbox:8317",
		"http://bird_sandbox-1", "https://proxy.example",
	} {
		_, _, err := build(option.WithBaseURL(base))
		assert.NoError(t, err, base)
	}
	for _, base := range []string{
		"http://proxy.example", "HTTP://proxy.example", "http://192.0.2.1", "http://[2001:db8::1]", "http://localhost.example", "http://127.0.0.1.example",
		"http://3221225985", "http://0xc0000201", "http://proxy。example",
	} {
		_, _, err := build(option.WithBaseURL(base))
		assert.ErrorContains(t, err, "option.WithInsecureHTTP", base)
		t.Setenv("BIRD_BASE_URL", base)
		_, _, err = build()
		assert.ErrorContains(t, err, "BIRD_BASE_URL: ", base)

		client, s, err := build(option.WithBaseURL(base), option.WithInsecureHTTP())
		require.NoError(t, err)
		testkit.Send(t, client, testkit.Welcome())
		assert.Equal(t, "http", s.requests[0].URL.Scheme)
	}
}

func TestMedia_KeepsItsSignedURLToItself(t *testing.T) {
	to := func(location string) answer { return answer{302, "", []string{"Location", location}} }
	const signed = "https://files.example/a?signature=s3cr3t"
	fetch := func(t *testing.T, base string, answers ...answer) (*script, error) {
		s := &script{answers: append(answers, answer{200, "file", nil})}
		media, err := newClient(t, base, s).SMS.Media(t.Context(), "sms_1", "m_1")
		if err == nil {
			media.Close()
		}
		return s, err
	}
	synctest.Test(t, func(t *testing.T) {
		s, err := fetch(t, "https://bird.example", to(signed), to("https://cdn.example/b"))
		require.NoError(t, err)
		assert.Equal(t, "cdn.example", s.requests[2].URL.Host)
		assert.Empty(t, s.requests[2].Header)

		for _, row := range []struct {
			base string
			hops []answer
		}{
			{"https://bird.example", []answer{to(signed), to("http://cdn.example/b?signature=s3cr3t")}},
			{"https://bird.example", []answer{to(signed), to("http://localhost/b")}},
			{"http://127.0.0.1:1", []answer{to(signed), to("http://127.0.0.1:1/b")}},
			{"http://127.0.0.1:1", []answer{to("http://cdn.example/b?signature=s3cr3t")}},
			{"http://127.0.0.1:1", []answer{to("/a"), to("http://cdn.example/b?signature=s3cr3t")}},
		} {
			s, err := fetch(t, row.base, row.hops...)
			require.ErrorContains(t, err, "not an HTTPS URL", "%v", row)
			assert.NotContains(t, err.Error(), "s3cr3t")
			assert.Equal(t, len(row.hops), s.count())
		}
		_, err = fetch(t, "https://bird.example", to(signed), to("https://cdn.example/%zz?signature=s3cr3t"))
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "s3cr3t")
	})
}

func TestDefaultTransport_IsNotAdoptedOutsideTests(t *testing.T) {
	srv := birdtest.New(t)
	srv.Inject(birdtest.DropAfter())
	out := proctest.BuildIn(t, "testdata/retrying").Against(srv.URL).Run()
	assert.Equal(t, "unknown\n", out)
	assert.Len(t, srv.Requests(), 1)
}

func TestError_QuotesNoPageThatWasCutShort(t *testing.T) {
	const page = `{"data":[{"id":"sms_1","to":"+12025550199","text":"Sign in at https://harbor.dev/t/s3cret"`
	synctest.Test(t, func(t *testing.T) {
		client, _ := listing(t, answer{200, page, nil})
		op := prepare(t, client, testkit.Welcome())
		for _, err := range []error{
			errorOf(client.SMS.ListPage(t.Context(), bird.SMSListParams{})),
			client.Submit(t.Context(), op, nil, lookFirst),
			errorOf(client.Reconcile(t.Context(), op)),
		} {
			require.Error(t, err)
			assert.NotContains(t, shown(err.Error()), "s3cret")
			assert.NotContains(t, shown(err.Error()), "5550199")
		}
	})
}

func TestError_ShowsNoAddressOfItsKeyOrPath(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const key = "reset/ida@harbor.dev"
		for _, a := range []answer{{}, {409, `{"error":{"code":"E01005","message":"The key ` + key + ` was used."}}`, nil}} {
			client, _ := mocked(t, a)
			for _, given := range []string{key, key + " "} {
				err := client.Post(t.Context(), "/v1/contacts/ida@harbor.dev/notes", nil, nil, option.WithIdempotencyKey(given))
				require.Error(t, err)
				assert.NotContains(t, err.Error(), "harbor.dev")
				assert.ErrorContains(t, err, "/v1/contacts/")
			}
		}
	})
}

func TestError_ShowsNoAPIKeyThatCameThroughRoundTripper(t *testing.T) {
	const theirs = "bk_us1_tenantS3cretS3cret"
	for _, quoting := range []transportFunc{
		func(r *http.Request) (*http.Response, error) {
			return (&script{answers: []answer{{200, "Blocked: " + r.Header.Get("Authorization"), nil}}}).RoundTrip(r)
		},
		func(r *http.Request) (*http.Response, error) {
			return nil, fmt.Errorf("the proxy refused %v", r.Header)
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			client := newClient(t, "http://127.0.0.1:1", quoting)
			for _, header := range []http.Header{{"Authorization": {"Bearer " + theirs}}, {}} {
				_, _, err := through(t, client, "http://127.0.0.1:1/v1/things", header, strings.NewReader("{}"))
				require.ErrorContains(t, err, "Bearer")
				assert.NotContains(t, err.Error(), "S3cret")
			}
		})
	}
}
