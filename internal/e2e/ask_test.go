package e2e_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
)

var page = bird.Ask("Press 1 to take it, or 2 to pass it on.", "en", "1", "2")

func dial(t *testing.T, srv *birdtest.Server, sequence bird.VoiceSequence) (legID string) {
	t.Helper()
	call, err := srv.Client().Voice.Calls.Create(t.Context(), bird.VoiceCallsCreateParams{From: testkit.Shop, To: testkit.Contact, Sequence: sequence})
	require.NoError(t, err)
	return call.InitialLegID
}

func tracesRead(srv *birdtest.Server) (n int) {
	for _, r := range srv.Requests() {
		if strings.HasSuffix(r.Path, "/trace") {
			n++
		}
	}
	return n
}

func TestWaitForDigit_GivesOnlyWhatWasOnOffer(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		for pressed, want := range map[string]string{"1": "1", "2": "2", "21": "2", "9": "", "#": "", "": ""} {
			srv.SetDigit(testkit.Contact, pressed)
			reply, err := srv.Client().Voice.Legs.WaitForDigit(t.Context(), dial(t, srv, page))
			require.NoError(t, err)
			assert.Equal(t, want, reply.Digit, pressed)
			assert.Equal(t, bird.LegStatusAnswered, reply.Leg.Status)
		}

		srv.SetDigit(testkit.Contact, "9")
		leg := dial(t, srv, page)
		time.Sleep(time.Minute)
		trace, err := srv.Client().Voice.Legs.Trace(t.Context(), leg)
		require.NoError(t, err)
		assert.Equal(t, &bird.VoiceTrace{Steps: []bird.VoiceTraceStep{{NodeID: "start", Port: "event"}, {NodeID: "ask", Port: "fallback", Digits: "9"}, {NodeID: "end"}}}, trace)
	}, birdtest.WithDeliveryTime(20*time.Second), birdtest.WithListLag(2*time.Second))
}

func TestWaitForDigit_ReadsNoTraceOfALegThatWasNotAnswered(t *testing.T) {
	for _, status := range []bird.VoiceLegStatus{bird.LegStatusNoAnswer, bird.LegStatusBusy, bird.LegStatusRejected} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			srv.SetDigit(testkit.Contact, "1")
			reply, err := srv.Client().Voice.Legs.WaitForDigit(t.Context(), dial(t, srv, page))
			require.NoError(t, err)
			assert.Empty(t, reply.Digit)
			assert.Zero(t, tracesRead(srv))
		}, birdtest.WithCallResult(testkit.Contact, status))
	}
}

func TestWaitForDigit_IsNeitherYesNorNoUnlessTheTraceShowsIt(t *testing.T) {
	span := func(node, port, output string) string {
		return fmt.Sprintf(`{"data":{"type":"node","node_id":%q,"selected_port":%s,"output":%s}}`, node, port, output)
	}
	trace := func(spans ...string) string { return `{"spans":[` + strings.Join(spans, ",") + `]}` }
	one, silence := span("ask", `"choice_1"`, `{"digits":"1"}`), span("ask", `"timeout"`, `{"reason":"initial_timeout"}`)
	for body, want := range map[string]string{
		trace(one): "1", trace(silence): "", trace(silence, one): "1", trace(span("menu", `"sales"`, `{"digits":"42"}`)): "42",
		trace(`7`, `{"data":[]}`, span("say", `"next"`, `"done"`), span("ask", `null`, `null`), one, one):      "1",
		`{"definition":{"matches":{"choice_1":"1"},"digits":"1"},"truncated":false,"spans":[` + silence + `]}`: "",

		`{"truncated":true,"spans":[` + one + `]}`: "error: cut short", `{"truncated":{"events":3},"spans":[` + silence + `]}`: "error: cut short",
		`{"steps":[]}`: "error: shape", `{"spans":null}`: "error: shape", `<html>`: "error: outcome", trace(one)[:40]: "error: outcome",
		trace(): "error: does not show", trace(span("say", `"next"`, `{}`)): "error: does not show", trace(span("ask", `null`, `{"digits":"1"}`)): "error: does not show",
		trace(span("dial", `"timeout"`, `{}`)): "error: does not show", trace(strings.Replace(one, `"node"`, `"command"`, 1)): "error: does not show",
		trace(span("ask", `"choice_1"`, `{}`)): "error: digits", trace(span("ask", `"choice_1"`, `{"digits":1}`)): "error: digits",
		trace(span("ask", `"timeout"`, `{"digits":"1"}`)): "error: more than one", trace(one, span("ask", `"choice_2"`, `{"digits":"2"}`)): "error: more than one",
	} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			srv.Handle("GET /v1/voice/legs/{id}/trace", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }))
			reply, err := srv.Client().Voice.Legs.WaitForDigit(t.Context(), dial(t, srv, page))
			if cause, fails := strings.CutPrefix(want, "error: "); fails {
				assert.ErrorContains(t, err, cause, body)
				want = ""
			} else {
				assert.NoError(t, err, body)
			}
			assert.Equal(t, want, reply.Digit, body)
			assert.Equal(t, bird.LegStatusAnswered, reply.Leg.Status)
		})
	}
}

func TestWaitForDigit_WaitsForALateTraceAndFailsWithoutOne(t *testing.T) {
	spoil := func(srv *birdtest.Server, status int, until time.Time) {
		srv.SetFaults(func(r birdtest.Request) (fault birdtest.Fault) {
			if strings.HasSuffix(r.Path, "/trace") && r.Time.Before(until) {
				return birdtest.StatusBefore(status)
			}
			return fault
		})
	}
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		legs := srv.Client().Voice.Legs
		srv.SetDigit(testkit.Contact, "1")
		for _, status := range []int{404, 503} {
			spoil(srv, status, time.Now().Add(20*time.Second))
			reply, err := legs.WaitForDigit(t.Context(), dial(t, srv, page))
			require.NoError(t, err)
			assert.Equal(t, "1", reply.Digit)
		}
		for _, status := range []int{403, 404, 503} {
			spoil(srv, status, time.Now().Add(time.Hour))
			_, err := legs.WaitForDigit(t.Context(), dial(t, srv, page))
			assert.Equal(t, status, testkit.APIError(t, err).StatusCode)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := legs.WaitForDigit(ctx, dial(t, srv, page))
		assert.ErrorIs(t, err, context.DeadlineExceeded)
	})
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		_, err := srv.Client().Voice.Legs.WaitForDigit(t.Context(), dial(t, srv, page))
		assert.Error(t, err, "a leg that ends unknown may have been answered")
	}, birdtest.WithCallResult(testkit.Contact, bird.LegStatusUnknown))
}
