package main

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/proctest"
)

// lie makes the stand-in differ from what the library expects.
type lie struct {
	request func(*http.Request)
	answer  func(*http.Request, *httptest.ResponseRecorder)
}

func (l lie) serve(t *testing.T, opts ...birdtest.Option) (*birdtest.Server, string) {
	t.Helper()
	srv := birdtest.New(t, opts...)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if l.request != nil {
			l.request(r)
		}
		answer := httptest.NewRecorder()
		if srv.ServeHTTP(answer, r); l.answer != nil {
			l.answer(r, answer)
		}
		maps.Copy(w.Header(), answer.Header())
		w.Header().Del("Content-Length")
		w.WriteHeader(answer.Code)
		_, _ = w.Write(answer.Body.Bytes())
	}))
	t.Cleanup(front.Close)
	return srv, front.URL
}

func ignoreKeys(which func(string) bool) lie {
	return lie{request: func(r *http.Request) {
		if which(r.Header.Get("Idempotency-Key")) {
			r.Header.Del("Idempotency-Key")
		}
	}}
}

func setHeader(name, value string) lie {
	return lie{answer: func(_ *http.Request, a *httptest.ResponseRecorder) { a.Header().Set(name, value) }}
}

func reword(from, to string) lie {
	return lie{answer: func(_ *http.Request, a *httptest.ResponseRecorder) {
		a.Body = bytes.NewBufferString(strings.ReplaceAll(a.Body.String(), from, to))
	}}
}

func refuse(request string, status int) lie {
	return lie{answer: func(r *http.Request, a *httptest.ResponseRecorder) {
		if r.Method+" "+r.URL.Path == request {
			a.Code, a.Body = status, bytes.NewBufferString(`{"error":{"code":"E00000","message":"`+birdtest.APIKey+` of ws_private"}}`)
		}
	}}
}

// untrueIn names the facts of a report that do not hold.
func untrueIn(t *testing.T, out []byte) string {
	t.Helper()
	var found report
	require.NoError(t, json.Unmarshal(out, &found))
	var untrue []string
	for _, f := range found.Facts {
		if f.Verdict != holds {
			untrue = append(untrue, strings.TrimSuffix(f.Name+":"+string(f.Verdict), ":false"))
		}
	}
	return strings.Join(untrue, " ")
}

func TestBirdcheck_NoticesEachFactThatIsFalse(t *testing.T) {
	program := proctest.Build(t)
	for name, row := range map[string]struct {
		lie    lie
		untrue string
		status int
	}{
		"all true":          {lie{}, "", 0},
		"no keys":           {ignoreKeys(func(string) bool { return true }), "replay replay_header changed_body stored_refusal long_key non_ascii_key", 1},
		"no replay header":  {setHeader("Idempotency-Replay", ""), "replay_header stored_refusal", 1},
		"another code":      {reword("E01005", "E01999"), "changed_body", 1},
		"refusal forgotten": {ignoreKeys(func(key string) bool { return strings.HasSuffix(key, "refused") }), "stored_refusal", 0},
		"short keys only":   {ignoreKeys(func(key string) bool { return len(key) > 200 }), "long_key", 1},
		"ASCII only":        {ignoreKeys(func(key string) bool { return strings.Contains(key, "ë") }), "non_ascii_key", 1},
		"no reset time":     {setHeader("RateLimit", `"email_send";r=9`), "rate_limit_headers", 1},
		"clock":             {setHeader("Date", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)), "clock", 1},
		"no echo":           {reword(`"reference"`, `"other"`), "list_echo", 1},
		"no metadata":       {reword(`"metadata"`, `"other"`), "list_metadata", 1},
		"no filter":         {lie{request: func(r *http.Request) { r.URL.RawQuery = "" }}, "list_filter", 1},
		"no listing":        {refuse("GET /v1/email/messages", 403), "list list_echo:skipped list_metadata:skipped list_filter:skipped", 0},
		"list down":         {refuse("GET /v1/email/messages", 503), "list:unknown list_echo:unknown list_metadata:unknown list_filter:unknown", 2},
		"no workspace":      {refuse("GET /v1/workspace", 403), "workspace", 0},
	} {
		srv, url := row.lie.serve(t)
		cmd := program.Against(url).Command("-json")
		out, _ := cmd.Output()
		assert.Equal(t, row.untrue, untrueIn(t, out), name)
		assert.Equal(t, row.status, cmd.ProcessState.ExitCode(), name)
		assert.NotRegexp(t, "bk_|ws_", string(out), name)

		posts := 0
		for _, r := range srv.Requests() {
			if r.Method == http.MethodPost {
				posts++
				assert.Contains(t, string(r.Body), `"to":["delivered@messagebird.dev"]`, name)
			}
		}
		assert.Equal(t, maxSends, posts, name)
	}
}

func TestBirdcheck_KeepsWithinTheBaseQuota(t *testing.T) {
	_, url := lie{}.serve(t, birdtest.WithQuota("email_send", 10, time.Minute), birdtest.WithQuota("list", 150, time.Minute))
	assert.NotContains(t, proctest.Build(t).Against(url).Run(), "unknown")
}

func TestBirdcheck_MeasuresTheLagAndSaysWhatItSends(t *testing.T) {
	program := proctest.Build(t)
	srv, url := lie{}.serve(t, birdtest.WithListLag(200*time.Millisecond))
	assert.Contains(t, program.Against(url).Run("-dry-run"), "delivered@messagebird.dev")
	assert.Empty(t, srv.Requests())

	_, advice, _ := strings.Cut(program.Against(url).Run(), "each email within ")
	seen, err := time.ParseDuration(strings.Split(advice, ". A safe wait")[0])
	require.NoError(t, err)
	assert.Greater(t, seen, 100*time.Millisecond)
	assert.Len(t, srv.Emails(), 3)

	_, url = lie{}.serve(t, birdtest.WithListLag(time.Hour))
	assert.Contains(t, program.Against(url).Fail("-wait", "50ms"), "not listed within 50ms")
	_, url = refuse("POST /v1/email/messages", 401).serve(t)
	assert.Regexp(t, `accepted, with an id +unknown +no +401`, program.Against(url).Fail())
	assert.Contains(t, program.Fail(), "BIRD_API_KEY")
}

func TestBirdcheck_PlacesOneCallAndChecksItsNodesAndTrace(t *testing.T) {
	const presses, listens, away = "+12025550178", "+12025550179", "+12025550180"
	otherNodes := lie{request: func(r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(strings.ReplaceAll(string(body), "voice.gather", "voice.listen")))
	}}
	const noFurther = " call_leg:unknown call_trace:unknown call_digit:unknown"
	program := proctest.Build(t)
	for name, row := range map[string]struct {
		lie           lie
		to, untrue    string
		calls, status int
	}{
		"all true":        {lie{}, presses, "", 1, 0},
		"nothing pressed": {lie{}, listens, "call_digit:unknown", 1, 2},
		"no answer":       {lie{}, away, noFurther[1:], 1, 2},
		"other nodes":     {otherNodes, presses, "call_nodes" + noFurther, 0, 1},
		"a lost answer":   {refuse("POST /v1/voice/calls", 500), presses, "call_nodes:unknown" + noFurther, 1, 2},
		"a bad caller id": {refuse("POST /v1/voice/calls", 422), presses, "call_nodes:unknown" + noFurther, 1, 2},
		"another shape":   {reword(`"spans"`, `"events"`), presses, "call_trace call_digit:unknown", 1, 1},
		"cut short":       {reword(`"truncated":false`, `"truncated":true`), presses, "call_digit", 1, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			srv, url := row.lie.serve(t, birdtest.WithCallResult(away, bird.LegStatusNoAnswer))
			srv.SetDigit(presses, "1")
			cmd := program.Against(url).Command("-json", "-call", row.to, "-call-from", "+1 (202) 555-0143")
			out, _ := cmd.Output()
			assert.Equal(t, row.untrue, untrueIn(t, out))
			assert.Equal(t, row.status, cmd.ProcessState.ExitCode())
			assert.Len(t, srv.Calls(), row.calls)
			assert.NotRegexp(t, `bk_|ws_|555`, string(out))
		})
	}
}

func TestBirdcheck_SaysThatItCallsBeforeItDoes(t *testing.T) {
	srv, url := lie{}.serve(t)
	program := proctest.Build(t).Against(url)
	assert.Contains(t, program.Run("-dry-run", "-call", "+1 202 555 0178", "-call-from", "+12025550143"), "one real call, from +12025550143 to +12025550178")
	assert.Contains(t, program.Fail("-call", "+12025550178"), "needs -call-from")
	assert.Contains(t, program.Fail("-call", "2025550178", "-call-from", "+12025550143"), "needs -call with an international number")
	assert.Empty(t, srv.Requests())
}
