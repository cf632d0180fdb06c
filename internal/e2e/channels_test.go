package e2e_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
)

func TestSMS_IsProvenByTheMarkOfEachMessage(t *testing.T) {
	national, own, unmarked := testkit.Pickup(), testkit.Pickup(), testkit.Pickup()
	unmarked.Reference, unmarked.Metadata = "its own", map[string]any{"leaves no room": strings.Repeat("x", 2020)}
	national.To, national.ToCountryCode, own.Reference = "(202) 555-0178", "US", "its own"
	for name, row := range map[string]struct {
		messages []bird.SMSSendParams
		want     bird.Verdict
	}{
		"a batch": {[]bird.SMSSendParams{testkit.Pickup(), testkit.Pickup()}, bird.VerdictFound}, "national": {[]bird.SMSSendParams{national, testkit.Pickup()}, bird.VerdictFound},
		"a reference of its own":   {[]bird.SMSSendParams{testkit.Pickup(), own}, bird.VerdictFound},
		"one vouches for no other": {[]bird.SMSSendParams{testkit.Pickup(), unmarked}, bird.VerdictCandidates},
	} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			op, err := srv.Client().SMS.PrepareSendBatch(bird.SMSSendBatchParams{Messages: row.messages})
			require.NoError(t, err)
			lose(t, srv, op, birdtest.StatusAfter(500))
			assert.Equal(t, row.want, reconcile(t, srv, op).Verdict, name)

			var batch bird.SMSBatch
			err = srv.Client().Submit(t.Context(), op, &batch)
			assert.Equal(t, row.want == bird.VerdictFound, err == nil && batch.Summary.AcceptedCount == 2, name)
			assert.Len(t, srv.SMS(), len(row.messages))
		}, birdtest.WithWeakIdempotency())
	}
}

func TestWhatsApp_IsProvenForEachKindOfRecipient(t *testing.T) {
	for _, params := range []bird.WhatsAppSendParams{{To: "US.13491208655302741918", From: testkit.Shop}, {To: "wag_01m9qysth0br186vbt3g7ffsm6"}} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			params.Template = "shipped"
			srv.Inject(birdtest.StatusAfter(500))
			m, err := srv.Client().WhatsApp.Send(t.Context(), params)
			require.NoError(t, err)
			require.Len(t, srv.WhatsApp(), 1)
			assert.Equal(t, srv.WhatsApp()[0].ID, m.ID)
		}, weakReading...)
	}
}

func TestCheck_CallsA404AfterDoubtUnknown(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		code := testkit.SendCode(t, srv)
		srv.Inject(birdtest.StatusAfter(500))
		client, _ := mocked(t, answer{}, coded(404, "E13000", "Idempotency-Replay", "true"))
		for _, err := range []error{testkit.CheckCode(t, srv.Client(), code), testkit.CheckCode(t, client, code)} {
			assert.Equal(t, unknown, bird.OutcomeOf(err))
			assert.NotErrorIs(t, err, bird.ErrCodeRejected)
		}
	}, birdtest.WithWeakIdempotency())
}

func TestCheck_TakesNoOddAnswerForAPass(t *testing.T) {
	const verified = `"verification":{"id":"vrf_1","status":"verified"}`
	for _, body := range []string{"", "{}", "{" + verified + "}", `{"success":null,` + verified + "}", `{"success":"true",` + verified + "}", `{"success":true}`} {
		client, _ := mocked(t, answer{200, body, nil})
		assert.Equal(t, unknown, bird.OutcomeOf(testkit.CheckCode(t, client, "123456", option.WithMaxRetries(0))), body)
	}
	client, _ := mocked(t, answer{200, `{"success":false,"reason":"novel"}`, nil})
	assert.ErrorIs(t, testkit.CheckCode(t, client, "123456"), bird.ErrCodeRejected)
}

func TestCheck_ShowsTheCodeNowhere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const code = "481516"
		var seen bytes.Buffer
		var resp bird.Response
		logger, params := slog.New(slog.NewJSONHandler(&seen, &slog.HandlerOptions{Level: slog.LevelDebug})), bird.VerifyCheckParams{To: testkit.Ida, Code: code}
		client, _ := mocked(t, answer{502, `bad body {"code":"` + code + `"}`, nil}, answer{422, `{"error":{"code":"E01001","message":"` + code + ` is odd"}}`, nil})
		err := testkit.CheckCode(t, client, code, option.WithLogger(logger), option.WithResponseInto(&resp),
			option.WithAttemptHook(func(_ context.Context, a bird.Attempt) { fmt.Fprintf(&seen, "%+v", a) }))
		logger.Info("values", "params", params, "pointer", &params, "error", err)
		fmt.Fprintf(&seen, "%v %+v %#v %s %+v %s %v", params, &params, params, params, *testkit.APIError(t, err), resp.Body, testkit.CheckCode(t, client, code+code+code))
		assert.Contains(t, seen.String(), "[hidden] is odd")
		assert.NotContains(t, seen.String(), code)
	})
}

func TestMedia_SendsTheOtherHostNoCredentials(t *testing.T) {
	files := &script{answers: []answer{{403, "", nil}}}
	host := httptest.NewServer(files)
	defer host.Close()
	client := served(t, &script{answers: []answer{{302, "", []string{"Location", host.URL + "/a?signature=s3cr3t"}}}},
		option.WithWorkspaceID("ws_1"), option.WithHeader("X-Proxy-Token", "ours"))
	_, err := client.WhatsApp.Media(t.Context(), "wam_1", "waf_1")
	assert.Equal(t, http.StatusForbidden, testkit.APIError(t, err).StatusCode)
	assert.NotContains(t, err.Error(), "s3cr3t")
	assert.NotRegexp(t, "Authorization|X-", fmt.Sprint(files.requests[0].Header))
}

func TestWhatsApp_IsProvenByANumberThatIsWrittenOtherwise(t *testing.T) {
	for listed, want := range map[string]bird.Verdict{
		`{"phone_number":"+5215512345678"}`: bird.VerdictFound, `{"bsuid":"MX.1"}`: bird.VerdictFound, `{"phone_number":"+525512345679"}`: bird.VerdictCandidates,
	} {
		client, _ := listing(t, answer{200, `{"data":[{"id":"wam_1","reference":"k","to":` + listed + `,"created_at":"` + time.Now().Format(time.RFC3339) + `"}]}`, nil})
		op, err := client.WhatsApp.PrepareSend(bird.WhatsAppSendParams{To: "+525512345678", Template: "shipped"}, option.WithIdempotencyKey("k"))
		require.NoError(t, err)
		r, err := client.Reconcile(t.Context(), op)
		require.NoError(t, err)
		assert.Equal(t, want, r.Verdict, listed)
	}
}
