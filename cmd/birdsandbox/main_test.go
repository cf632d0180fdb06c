package main

import (
	"bufio"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/proctest"
	"github.com/oncebird/bird/option"
)

var hello = bird.EmailSendParams{From: "a@acme.dev", To: []string{"b@acme.dev"}, Subject: "Hi", Text: "Hi"}

// start runs a sandbox until the test ends, or until stop, which returns its standard error.
func start(t *testing.T, args ...string) (url string, stop func() string) {
	t.Helper()
	var stderr strings.Builder
	cmd := proctest.Build(t).Command(args...)
	cmd.Stderr, cmd.Cancel = &stderr, nil
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	stop = sync.OnceValue(func() string {
		assert.NoError(t, cmd.Process.Signal(os.Interrupt))
		assert.NoError(t, cmd.Wait())
		return stderr.String()
	})
	t.Cleanup(func() { stop() })
	url, err = bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	return url, stop
}

func TestSandbox_PrintsItsURLAndServesWithFaults(t *testing.T) {
	url, _ := start(t, "-addr", "127.0.0.1:0", "-script", "drop-after, status-before=502", "-quota", "email_send=10/1m")
	require.True(t, strings.HasPrefix(url, "http://127.0.0.1:"), url)

	client, err := bird.NewClient(option.WithAPIKey("bk_eu1_anything"), option.WithBaseURL(url), option.WithBackoff(time.Millisecond, time.Second))
	require.NoError(t, err)
	var resp bird.Response
	_, err = client.Email.Send(t.Context(), hello, option.WithResponseInto(&resp), option.WithoutLookup())
	require.NoError(t, err)
	assert.Equal(t, 3, resp.Attempts)
	assert.True(t, resp.Replayed)
	assert.Equal(t, `"email_send";q=10;w=60`, resp.Header.Get("RateLimit-Policy"))
	page, err := client.Email.ListPage(t.Context(), bird.EmailListParams{})
	require.NoError(t, err)
	assert.Len(t, page.Data, 1)
}

func TestSandbox_RefusesAKeyThatLooksReal(t *testing.T) {
	url, stop := start(t, "-addr", "localhost:0", "-unsubscribed", "b@acme.dev")
	token := strings.Repeat("x", 20)
	for key, taken := range map[string]bool{"bk_us1_" + token: true, "bk_us1_TEST" + token: true, "bk_us1_y" + token: false, "bm_eu1_y_" + token: false} {
		client, err := bird.NewClient(option.WithAPIKey(key), option.WithBaseURL(url), option.WithWorkspaceID("ws_1"))
		require.NoError(t, err)
		sent, err := client.Email.Send(t.Context(), hello)
		if !taken {
			assert.Equal(t, bird.OutcomeNotExecuted, bird.OutcomeOf(err))
			assert.ErrorContains(t, err, "BIRD_BASE_URL")
			continue
		}
		require.NoError(t, err)
		sent, err = client.Email.Wait(t.Context(), sent.ID)
		require.NoError(t, err)
		assert.EqualValues(t, "rejected", sent.Status, "its recipient has unsubscribed")
	}
	assert.NotContains(t, stop(), "Warning")
}

func TestSandbox_BouncesAnAddressAndThenSuppressesIt(t *testing.T) {
	url, _ := start(t, "-addr", "127.0.0.1:0", "-bounce", hello.To[0], "-delivery-time", "0s")
	client, err := bird.NewClient(option.WithAPIKey("bk_us1_test"), option.WithBaseURL(url))
	require.NoError(t, err)
	for _, want := range []bird.EmailStatus{bird.EmailStatusBounced, bird.EmailStatusRejected} {
		sent, err := client.Email.Send(t.Context(), hello)
		require.NoError(t, err)
		sent, err = client.Email.Wait(t.Context(), sent.ID)
		require.NoError(t, err)
		assert.Equal(t, want, sent.Status)
	}
}

func TestSandbox_WarnsWhenOtherMachinesCanReachIt(t *testing.T) {
	_, stop := start(t, "-addr", ":0", "-allow-remote")
	assert.Contains(t, stop(), "Warning: anyone")
}

func TestSandbox_NamesWhatIsWrongWithItsFlags(t *testing.T) {
	sandbox := proctest.Build(t)
	for args, want := range map[string]string{
		"-script status-after=7":   "is not a fault",
		"-fault-rate 30":           "from 0 to 1",
		"-faults cut":              "needs a -fault-rate",
		"-quota email_send=10":     "must look like",
		"-quota sms=1/1s":          "unknown policy",
		"-bounce ada":              "must be an email address",
		"-origin sandbox.internal": "is not an origin",
		"-memory 0":                "must be positive",
		"-webhook-url hooks":       "must look like",
		"-addr :0":                 "-allow-remote",
		"-addr 0.0.0.0:0":          "-allow-remote",
		"-addr [::]:0":             "-allow-remote",
		"8080":                     "unexpected argument",
	} {
		assert.Contains(t, sandbox.Fail(strings.Fields(args)...), want)
	}
}

func TestSandbox_PressesDigitsAndLimitsCalls(t *testing.T) {
	url, _ := start(t, "-addr", "127.0.0.1:0", "-digit", "+1 202 555 0178=2", "-calls-at-once", "1", "-delivery-time", "2s")
	client, err := bird.NewClient(option.WithAPIKey("bk_eu1_anything"), option.WithBaseURL(url))
	require.NoError(t, err)
	var legs []string
	for range 2 {
		call, err := client.Voice.Calls.Create(t.Context(), bird.VoiceCallsCreateParams{From: "+12025550143", To: "+12025550178", Sequence: bird.Ask("Well?", "en", "2")})
		require.NoError(t, err)
		legs = append(legs, call.InitialLegID)
	}
	for i, want := range []string{"2", "concurrent_calls_exceeded"} {
		reply, err := client.Voice.Legs.WaitForDigit(t.Context(), legs[i])
		require.NoError(t, err)
		assert.Equal(t, want, reply.Digit+string(reply.Leg.RejectionReason))
	}
	assert.Contains(t, proctest.Build(t).Fail("-digit", "+12025550178=yes"), "must look like")
}
