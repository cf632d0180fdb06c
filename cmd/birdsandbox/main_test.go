package main

import (
	"bufio"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/proctest"
	"github.com/oncebird/bird/option"
)

func TestSandbox_PrintsItsURLAndServesWithFaults(t *testing.T) {
	cmd := proctest.Build(t).Command("-addr", "127.0.0.1:0", "-script", "drop-after, status-before=502", "-quota", "email_send=10/1m")
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	url, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	require.True(t, strings.HasPrefix(url, "http://127.0.0.1:"), url)

	client, err := bird.NewClient(option.WithAPIKey("bk_eu1_anything"), option.WithBaseURL(url), option.WithBackoff(time.Millisecond, time.Second))
	require.NoError(t, err)
	var resp bird.Response
	_, err = client.Email.Send(t.Context(), bird.EmailSendParams{From: "a@acme.dev", To: []string{"b@acme.dev"}, Subject: "Hi", Text: "Hi"}, option.WithResponseInto(&resp), option.WithoutLookup())
	require.NoError(t, err)
	assert.Equal(t, 3, resp.Attempts)
	assert.True(t, resp.Replayed)
	assert.Equal(t, `"email_send";q=10;w=60`, resp.Header.Get("RateLimit-Policy"))
	page, err := client.Email.ListPage(t.Context(), bird.EmailListParams{})
	require.NoError(t, err)
	assert.Len(t, page.Data, 1)

	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	assert.NoError(t, cmd.Wait())
}

func TestSandbox_NamesWhatIsWrongWithItsFlags(t *testing.T) {
	sandbox := proctest.Build(t)
	for args, want := range map[string]string{
		"-script status-after=7": "is not a fault",
		"-fault-rate 30":         "from 0 to 1",
		"-faults cut":            "needs a -fault-rate",
		"-quota email_send=10":   "must look like",
		"-quota sms=1/1s":        "unknown policy",
		"-memory 0":              "must be positive",
		"-webhook-url hooks":     "must look like",
		"8080":                   "unexpected argument",
	} {
		assert.Contains(t, sandbox.Fail(strings.Fields(args)...), want)
	}
}
