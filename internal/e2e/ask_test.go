package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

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

// spoken returns the texts of a call's nodes and prompts, in order.
func spoken(t *testing.T, call birdtest.Call) (parts []string) {
	t.Helper()
	type speech struct{ Text string }
	var body struct {
		Sequence struct {
			Definition struct {
				Nodes []struct {
					Input struct {
						speech
						Prompts []speech
					}
				}
			}
		}
	}
	require.NoError(t, json.Unmarshal(call.JSON, &body))
	for _, node := range body.Sequence.Definition.Nodes {
		for _, s := range append(node.Input.Prompts, node.Input.speech) {
			if s.Text != "" {
				parts = append(parts, s.Text)
			}
		}
	}
	return parts
}

func TestSay_SplitsAtSentencesThenWordsThenCharacters(t *testing.T) {
	times := strings.Repeat
	sentence, words := times("word ", 19)+"ends.", strings.TrimSpace(times("word ", 32))
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		for i, row := range []struct {
			text string
			want []string
		}{
			{" ${secret} <b>{{x}}</b> " + times("x", 136), []string{" ${secret} <b>{{x}}</b> " + times("x", 136)}},
			{sentence + " " + sentence, []string{sentence, sentence}},
			{"Pi is 3.14 " + words, []string{"Pi is 3.14 " + words[:149], "word word"}},
			{"Down\r\n" + words, []string{"Down", words}},
			{times("あ", 30) + "。" + times("い", 60), []string{times("あ", 30) + "。", times("い", 53), times("い", 7)}},
			{"xx" + times("e\u0301", 60), []string{"xx" + times("e\u0301", 52), times("e\u0301", 8)}},
		} {
			dial(t, srv, bird.Say(row.text, "en"))
			assert.Equal(t, row.want, spoken(t, srv.Calls()[i]))
		}
	})
}

func TestSayAndAsk_SpeakAllOfAnyTextThatFits(t *testing.T) {
	pieces := []string{"a", "word", " ", " ", " ", ". ", "?\n", "é", "語", "。", "👩‍🚒", `"`, "${x}", strings.Repeat("long", 9)}
	bare := func(text string) string { return strings.Join(strings.Fields(text), "") }
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		random := rand.New(rand.NewPCG(19, 0))
		for i := range 200 {
			text := "Hi"
			for size := random.IntN(1200); len(text) < size; {
				text += pieces[random.IntN(len(pieces))]
			}
			dial(t, srv, []bird.VoiceSequence{bird.Say(text, ""), bird.Ask(text, "", "1")}[i%2]) // the stand-in checks the limits
			call := srv.Calls()[i]
			require.True(t, utf8.ValidString(call.Said))
			require.Equal(t, bare(text), bare(call.Said))
		}
		dial(t, srv, bird.Say(strings.Repeat("x", 14*160), ""))
		dial(t, srv, bird.Ask(strings.Repeat("x", 17*160), "", "1"))
		dial(t, srv, bird.Say(strings.Repeat(strings.Repeat("word ", 16)+"ends. ", 24), "")) // whose sentences alone take 24 nodes
	})
}

func TestSayAndAsk_AreRefusedByTheirCause(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		for cause, sequence := range map[string]bird.VoiceSequence{
			"sequence: bird.Say: the text is too long: its 2241 bytes do not fit in a call's 16 nodes": bird.Say(strings.Repeat("x", 14*160+1), ""),

			"bird.Ask: the text is too long": bird.Ask(strings.Repeat("word ", 1<<22), "", "1"),
			"the text is blank":              bird.Say(" \n", ""),
			"UTF-8":                          bird.Say(strings.Repeat("\x80", 200), ""),
			"no digit is on offer":           bird.Ask("Well?", ""),
			`"12" is not one key`:            bird.Ask("Well?", "", "12"),
			`"1" is on offer twice`:          bird.Ask("Well?", "", "1", "1"),
		} {
			_, err := srv.Client().Voice.Calls.Create(t.Context(), bird.VoiceCallsCreateParams{From: testkit.Shop, To: testkit.Contact, Sequence: sequence})
			assert.ErrorContains(t, err, cause)
			assert.Equal(t, bird.OutcomeRejected, bird.OutcomeOf(err))
		}
		assert.Empty(t, srv.Requests())
	})
}
