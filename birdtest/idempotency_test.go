package birdtest_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
)

// These tests speak plain HTTP, so that the client has no say in them.

const (
	messages = "/v1/email/messages"
	email    = `{"from":"shop@acme.dev","to":["jo@acme.dev"],"subject":"Hi","text":"Hi"}`
)

type call struct{ method, path, key, body, apiKey, contentType string }

type result struct {
	status   int // zero if the connection broke
	body     string
	code     string
	replayed bool
	header   http.Header
}

func (c call) on(t *testing.T, srv *birdtest.Server) result {
	t.Helper()
	body := io.MultiReader(strings.NewReader(c.body)) // which net/http cannot resend
	req, err := http.NewRequestWithContext(t.Context(), cmp.Or(c.method, "POST"), srv.URL+cmp.Or(c.path, messages), body)
	if !assert.NoError(t, err) {
		return result{}
	}
	req.Header.Set("Authorization", "Bearer "+cmp.Or(c.apiKey, birdtest.APIKey))
	req.Header.Set("Content-Type", cmp.Or(c.contentType, "application/json"))
	req.Header.Set("Idempotency-Key", c.key)
	resp, err := srv.HTTPClient().Do(req)
	if err != nil {
		return result{}
	}
	defer resp.Body.Close()
	data, _ := io.ReadAll(resp.Body)
	var envelope struct{ Error struct{ Code string } }
	_ = json.Unmarshal(data, &envelope)
	return result{resp.StatusCode, string(data), envelope.Error.Code, resp.Header.Get("Idempotency-Replay") == "true", resp.Header}
}

func bubble(t *testing.T, test func(*testing.T, *birdtest.Server), opts ...birdtest.Option) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, birdtest.New(t, append(opts, birdtest.InMemory())...)) })
}

func TestKey_ReplaysByteForByteForThreeHours(t *testing.T) {
	for body, status := range map[string]int{email: 202, "{}": 422} {
		srv, keyed := birdtest.New(t), call{key: "k", body: body}
		first := keyed.on(t, srv)
		assert.Equal(t, status, first.status)
		assert.False(t, first.replayed)

		srv.Advance(179 * time.Minute)
		again := keyed.on(t, srv)
		assert.Equal(t, result{status, first.body, first.code, true, again.header}, again)

		srv.Advance(time.Minute)
		assert.False(t, keyed.on(t, srv).replayed)
		assert.Len(t, srv.Emails(), map[int]int{202: 2}[status])
	}
}

func TestKey_ConflictsOnAnyChange(t *testing.T) {
	srv := birdtest.New(t)
	call{key: "k", body: email}.on(t, srv)
	for _, changed := range []call{
		{body: email + "\n"}, {body: email, path: messages + "?a=1"}, {body: email, path: "/v1/email/batches"}, {body: email, method: "PUT"},
	} {
		changed.key = "k"
		assert.Equal(t, "E01005", changed.on(t, srv).code, "%+v", changed)
	}
	assert.Len(t, srv.Emails(), 1)
}

func TestKey_IsPerWorkspaceOptionalAndLimited(t *testing.T) {
	srv := birdtest.New(t)
	for _, c := range []call{{key: "k"}, {key: "k", apiKey: "bk_eu1_other"}, {}, {}, {key: strings.Repeat("é", 255)}} {
		c.body = email
		assert.False(t, c.on(t, srv).replayed)
	}
	assert.Equal(t, "E01001", call{key: strings.Repeat("k", 256), body: email}.on(t, srv).code)
	assert.Equal(t, 401, call{apiKey: "sk_live", body: email}.on(t, srv).status)
	assert.Equal(t, 404, call{method: "GET", path: messages + "/" + srv.Emails()[1].ID}.on(t, srv).status)
	assert.Len(t, srv.Emails(), 5)
}

func TestKey_ComparesMultipartByParts(t *testing.T) {
	srv := birdtest.New(t)
	srv.Handle("POST /v1/files", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	upload := func(parts ...[3]string) result {
		var body bytes.Buffer
		form := multipart.NewWriter(&body)
		for _, part := range parts {
			w, err := form.CreateFormFile(part[0], part[1])
			require.NoError(t, err)
			_, err = io.WriteString(w, part[2])
			require.NoError(t, err)
		}
		require.NoError(t, form.Close())
		return call{path: "/v1/files", key: "k", body: body.String(), contentType: form.FormDataContentType()}.on(t, srv)
	}
	a, b := [3]string{"a", "a.txt", "one"}, [3]string{"b", "b.txt", "two"}
	assert.False(t, upload(a, b).replayed)
	assert.True(t, upload(b, a).replayed)
	for i := range b {
		changed := b
		changed[i] += "x"
		assert.Equal(t, "E01005", upload(a, changed).code)
	}
}

func TestKey_TwoReadingsOfA5xxAndOfALapsedLock(t *testing.T) {
	for acceptances, reading := range map[int][]birdtest.Option{1: nil, 2: {birdtest.WithWeakIdempotency()}} {
		keyed := call{key: "k", body: email}
		bubble(t, func(t *testing.T, srv *birdtest.Server) {
			srv.Inject(birdtest.StatusBefore(500), birdtest.StatusAfter(500))
			for _, want := range []int{500, 500, 202} {
				got := keyed.on(t, srv)
				assert.Equal(t, want, got.status)
				assert.False(t, got.replayed, "a 5xx is not stored")
			}
			assert.Len(t, srv.Emails(), acceptances)
		}, reading...)

		bubble(t, func(t *testing.T, srv *birdtest.Server) {
			srv.Inject(birdtest.Slow(time.Minute))
			slow := make(chan result)
			go func() { slow <- keyed.on(t, srv) }()
			time.Sleep(29 * time.Second)
			assert.Equal(t, "E01004", keyed.on(t, srv).code)
			srv.Advance(time.Second)
			assert.Equal(t, 202, keyed.on(t, srv).status)
			assert.Equal(t, 202, (<-slow).status)
			assert.Len(t, srv.Emails(), acceptances)
		}, reading...)
	}
}

func TestKey_IsForgottenAfterAFaultThatSaysSo(t *testing.T) {
	for _, fault := range []birdtest.Fault{birdtest.DropAfter(), birdtest.StatusAfter(504), birdtest.Slow(time.Second)} {
		for runs, fault := range map[int]birdtest.Fault{1: fault, 2: fault.ForgettingKey()} {
			bubble(t, func(t *testing.T, srv *birdtest.Server) {
				srv.Inject(fault)
				keyed := call{key: "k", body: email}
				keyed.on(t, srv)
				assert.Equal(t, 202, keyed.on(t, srv).status)
				assert.Len(t, srv.Emails(), runs, fault.String())
			})
		}
	}
}
