package birdtest_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
)

func asking(text string) bird.VoiceCallsCreateParams {
	return bird.VoiceCallsCreateParams{From: testkit.Shop, To: testkit.Contact, Sequence: bird.Ask(text, "en", "1")}
}

func TestCreateCall_ChecksTheDefinition(t *testing.T) {
	srv := birdtest.New(t)
	op, err := srv.Client().Voice.Calls.PrepareCreate(asking("Well?"))
	require.NoError(t, err)
	const prompt = `{"language":"en","text":"Well?","type":"say"}`
	var exits string
	for i := range 14 {
		exits += fmt.Sprintf(`{"id":"e%d","type":"logic.exit","type_version":1,"config":{"status":"failed"}},`, i)
	}
	for _, row := range [][3]string{
		{`"voice.gather"`, `"voice.gater"`, "nodes[1].type"},
		{`"type_version":1}]`, `"type_version":2}]`, "nodes[2].type_version"},
		{`"id":"end"`, `"id":"ask"`, "nodes[2].id"},
		{`"entry_node_id":"start"`, `"entry_node_id":"ask"`, "entry_node_id"},
		{`"node_id":"ask"`, `"node_id":"nowhere"`, "nodes[0].connections.event.node_id"},
		{`"timeout":{"node_id":"end"`, `"timeout":{"node_id":"start"`, "connections.timeout.node_id"},
		{`"event":`, `"next":`, "nodes[0].connections.next"},
		{`"choice_1":"1"`, `"choice_2":"1"`, "connections.choice_1"},
		{`"choice_1":"1"`, `"choice_1":"one"`, "matches.choice_1"},
		{`"port":"input"`, `"port":"in"`, "connections.event.port"},
		{`Well?`, strings.Repeat("é", 81), "prompts[0].text"},
		{prompt, strings.Repeat(prompt+",", 4) + prompt, "input.prompts"},
		{`"nodes":[`, `"nodes":[` + exits, "definition.nodes"},
		{`"succeeded"`, `"fine"`, "config.status"},
	} {
		err := srv.Client().Post(t.Context(), op.Path, []byte(strings.Replace(string(op.Body), row[0], row[1], 1)), nil)
		refusal := testkit.APIError(t, err)
		assert.Equal(t, 422, refusal.StatusCode)
		assert.True(t, strings.HasSuffix(refusal.Details[0].Param, row[2]), "%s: %v", row[2], refusal.Details)
	}
	assert.Empty(t, srv.Calls())

	circle := strings.Replace(string(op.Body), `"timeout":{"node_id":"end"`, `"timeout":{"node_id":"ask"`, 1)
	require.NoError(t, srv.Client().Post(t.Context(), op.Path, []byte(circle), nil))
	assert.Equal(t, 16, strings.Count(srv.Calls()[0].Said, "Well?"))
}

func TestWithCallLimits_RejectsLegsAfterThe202(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		voice := srv.Client().Voice
		const fast, many = "rejected calls_per_second_exceeded", "rejected concurrent_calls_exceeded"
		for _, second := range [][]string{{"ringing ", "ringing ", fast}, {"ringing ", many}, {many}, {"ringing ", "ringing ", fast}} {
			for _, want := range second {
				call, err := voice.Calls.Create(t.Context(), asking("Well?"))
				require.NoError(t, err)
				leg, err := voice.Legs.Get(t.Context(), call.InitialLegID)
				require.NoError(t, err)
				assert.Equal(t, want, fmt.Sprint(leg.Status, " ", leg.RejectionReason))
			}
			time.Sleep(time.Second)
		}
		assert.Equal(t, "calls_per_second_exceeded", srv.Calls()[2].RejectionReason)
		assert.Empty(t, srv.Calls()[2].Said)
	}, birdtest.WithCallLimits(2, 3), birdtest.WithDeliveryTime(3*time.Second))
}

func TestInbox_ShowsWhatACallSaidAndWhatWasPressed(t *testing.T) {
	srv := birdtest.New(t, birdtest.WithInbox(), birdtest.WithDeliveryTime(time.Minute))
	srv.SetDigit("+1 (202) 555-0178", "7")
	call, err := srv.Client().Voice.Calls.Create(t.Context(), asking("The <checkout> is down."))
	require.NoError(t, err)
	page := func() string { return browse(srv, srv.URL+"/?id="+call.InitialLegID, "").Body.String() }
	assert.Contains(t, page(), `<pre id="text">The &lt;checkout&gt; is down.</pre>`)
	assert.NotContains(t, page(), ", pressed")
	srv.Advance(time.Minute)
	assert.Contains(t, page(), "answered, pressed 7")
}
