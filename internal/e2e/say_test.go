package e2e_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
)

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
		dial(t, srv, bird.Ask(strings.Repeat("x", 14*160), "", "1"))
		dial(t, srv, bird.Say(strings.Repeat(strings.Repeat("word ", 16)+"ends. ", 24), "")) // whose sentences alone take 24 nodes
	})
}

func TestSayAndAsk_AreRefusedByTheirCause(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		for cause, sequence := range map[string]bird.VoiceSequence{
			"sequence: bird.Say: the text is too long: its 2241 bytes do not fit in 14 parts": bird.Say(strings.Repeat("x", 14*160+1), ""),

			"bird.Ask: the text is too long": bird.Ask(strings.Repeat("word ", 1<<22), "", "1"),
			"do not fit in 14 parts of 160":  bird.Ask(strings.Repeat("x", 14*160+1), "", "1"),
			`the language "Dutch" is not`:    bird.Say("Hoi", "Dutch"),
			`the language "C.UTF-8" is not`:  bird.Ask("Hoi", "C.UTF-8", "1"),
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

func TestSay_KeepsTogetherWhatIsSpokenAsOne(t *testing.T) {
	const words = "so "
	// Each is put at every place around the end of the first part, in a text with no better place to cut.
	for filler, wholes := range map[string][]string{
		"请":   {"482913", "AB12CD34", "４８２９１３", "四八二九一三", "¥1,280.50", "50%", "10：30", "138-0013-8000"},
		"あ":   {"128,500円", "１２８，５００円", "12万8500円", "す。」", "「は", "きゃ", "コー", "ｶﾞ"},
		"ก":   {"เก้า", "น้ำ", "มา", "482913"},
		"ไป":  {"เครื่อง", "เรียน", "ได้รับ"},
		"ការ": {"ស្រុ"},
		"မ":   {"မြန်"},
		"क":   {"क्षि"},
		words: {"Dr. Jansen", "Prof. Berg", "J. Smith", "128 500", "+1 202 555 0178", "(202) 555-0178", "€ 128", "fini !", "« oui »", "4, 8, 2"},
	} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			for _, whole := range wholes {
				for at := 160 - len(whole) - 3; at <= 160; at++ {
					before := strings.Repeat("x", at%len(filler)) + strings.Repeat(filler, at/len(filler))
					after := strings.Repeat(filler, 8)
					if filler == words {
						after = " " + after
					}
					dial(t, srv, bird.Say(before+whole+after, ""))
					calls := srv.Calls()
					require.Contains(t, strings.Join(spoken(t, calls[len(calls)-1]), "|"), whole)
				}
			}
		})
	}
}

func TestSay_PrefersASentenceThenAClause(t *testing.T) {
	times := strings.Repeat
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		for i, parts := range [][2]string{
			{times("请", 40) + "，", "验证码是482913" + times("请", 20)},
			{times("请", 40) + "482913，", "5分钟" + times("请", 20)},
			{times("请", 40) + ",", times("请", 20)},
			{times("あ", 40) + "、", times("い", 20)},
			{"「" + times("あ", 30) + "。」", times("い", 10) + "、" + times("う", 20)},
			{times("نعم ", 15) + "لا، ", times("نعم ", 15) + "لا"},
			{times("word ", 20) + "ends. ", "Please ask for Dr. Jansen " + times("word ", 20) + "ends."},
			{times("word ", 20) + `"ends." `, "Ask Dra. Ruiz, e.g. at 3 p.m. on 3. Oktober " + times("word ", 20) + "ends."},
			{times("word ", 20) + "4821. ", "Then, " + times("word ", 20) + "ends."},
			{times("word ", 20) + "fini ! ", times("word ", 20) + "ends."},
			{times("ការ", 12), "\u200b" + times("ការ", 12)},
		} {
			dial(t, srv, bird.Say(parts[0]+parts[1], ""))
			assert.Equal(t, []string{strings.TrimSpace(parts[0]), strings.Trim(parts[1], "\u200b")}, spoken(t, srv.Calls()[i]))
		}
		dial(t, srv, bird.Say(times(times("请", 28)+"，", 25), "")) // whose clauses alone take 25 parts
	})
}

func TestAsk_ReachesItsQuestionWithTheLongestText(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		srv.SetDigit(testkit.Contact, "1")
		longest := bird.Ask(strings.Repeat("x", 13*160)+" Press 1.", "", "1")
		reply, err := srv.Client().Voice.Legs.WaitForDigit(t.Context(), dial(t, srv, longest))
		require.NoError(t, err)
		assert.Equal(t, "1", reply.Digit)
		assert.True(t, strings.HasSuffix(srv.Calls()[0].Said, "Press 1."))

		// With three more nodes that speak, the last prompt is the 17th command.
		for i := range 3 {
			start, id := longest.Definition.Nodes[0], fmt.Sprint("hi_", i)
			longest.Definition.Nodes = append(longest.Definition.Nodes, map[string]any{
				"id": id, "type": "voice.say", "type_version": 1, "config": map[string]any{}, "input": map[string]any{"text": "Hi", "language": "en"},
				"connections": map[string]any{"next": start["connections"].(map[string]any)["event"]},
			})
			start["connections"] = map[string]any{"event": map[string]any{"node_id": id, "port": "input"}}
		}
		_, err = srv.Client().Voice.Legs.WaitForDigit(t.Context(), dial(t, srv, longest))
		require.ErrorContains(t, err, "does not show")
		assert.Len(t, strings.Fields(srv.Calls()[1].Said), 16)
		assert.Empty(t, srv.Calls()[1].Digit)
	})
}

func TestLanguage_IsRepairedOnEachChannel(t *testing.T) {
	for typed, want := range map[string]string{"pt_BR": "pt-BR", "de_DE.UTF-8": "de-DE", "nl\r": "nl", "zh-Hant-TW": "zh-Hant-TW"} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			client := srv.Client()
			dial(t, srv, bird.Say("Hi", typed))
			dial(t, srv, bird.Ask("Hi", typed, "1"))
			_, _ = client.Email.Send(t.Context(), bird.EmailSendParams{From: "a@harbor.dev", To: []string{"b@harbor.dev"}, Template: "welcome", Language: typed})
			_, _ = client.SMS.Send(t.Context(), bird.SMSSendParams{From: testkit.Shop, To: testkit.Contact, Template: "welcome", Language: typed})
			_, _ = client.Verify.Create(t.Context(), bird.VerifyCreateParams{To: bird.VerifyRecipient{PhoneNumber: testkit.Contact}, Language: typed})
			require.Len(t, srv.Requests(), 5)
			for _, r := range srv.Requests() {
				assert.Contains(t, string(r.Body), `"language":"`+want+`"`)
			}
		})
	}
}
