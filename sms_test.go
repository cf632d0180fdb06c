package bird_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
)

func TestChannels_TakeNoOtherAnswerForAcceptance(t *testing.T) {
	client, _ := mocked(t, answer{200, `{"message":"maintenance"}`, nil})
	once := option.WithMaxRetries(0)
	for name, g := range channelGoldens(t, client) {
		assert.Equal(t, unknown, bird.OutcomeOf(client.Submit(t.Context(), g.op, nil, once)), name)
	}
	_, err := client.SMS.Send(t.Context(), pickup(), once)
	assert.Equal(t, unknown, bird.OutcomeOf(err))
	assert.Equal(t, unknown, bird.OutcomeOf(client.WhatsApp.MarkRead(t.Context(), "wam_1", bird.WhatsAppMarkReadParams{}, once)))
}

func TestChannels_1000SendsEachOnTheWeakReading(t *testing.T) {
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client, errs := srv.Client(lookFirst, option.WithTimeout(time.Second)), make([]error, 2000)
		number := func(i int) string { return fmt.Sprint("+1303555", 1000+i) }
		var senders sync.WaitGroup
		for i := range errs {
			senders.Go(func() {
				time.Sleep(time.Duration(i) * 20 * time.Millisecond)
				sms, whatsApp := pickup(), shipped()
				sms.To, sms.Category, whatsApp.To = number(i), bird.CategoryAuthentication, number(i) // whose text is masked
				if i%2 == 0 {
					_, errs[i] = client.SMS.Send(t.Context(), sms)
				} else {
					_, errs[i] = client.WhatsApp.Send(t.Context(), whatsApp)
				}
			})
		}
		senders.Wait()
		acceptances := map[string]int{}
		for _, m := range append(srv.SMS(), srv.WhatsApp()...) {
			acceptances[m.To]++
		}
		for i, err := range errs {
			assert.True(t, truthful(bird.OutcomeOf(err), acceptances[number(i)]), "%d acceptances, but %v", acceptances[number(i)], err)
		}
		assert.Greater(t, len(acceptances), 1990)
	}, append(weakReading, birdtest.WithRandomFaults(1, 0.3))...)
}

func TestSMS_IsProvenByItsKeyAndInternationalNumberOnly(t *testing.T) {
	national, own := pickup(), pickup()
	national.To, national.ToCountryCode, own.Reference = "(202) 555-0178", "US", "its own"
	for name, row := range map[string]struct {
		messages []bird.SMSSendParams
		want     bird.Verdict
	}{
		"a batch": {[]bird.SMSSendParams{pickup(), pickup()}, bird.VerdictFound}, "national": {[]bird.SMSSendParams{national}, bird.VerdictCandidates},
		"one vouches for no other": {[]bird.SMSSendParams{pickup(), own}, bird.VerdictCandidates},
	} {
		bubble(t, func(t *testing.T, srv *birdtest.Server) {
			op, err := srv.Client(lookFirst).SMS.PrepareSendBatch(bird.SMSSendBatchParams{Messages: row.messages})
			require.NoError(t, err)
			lose(t, srv, op, birdtest.StatusAfter(500))
			assert.Equal(t, row.want, reconcile(t, srv, op).Verdict, name)

			var batch bird.SMSBatch
			err = srv.Client(lookFirst).Submit(t.Context(), op, &batch)
			assert.Equal(t, row.want == bird.VerdictFound, err == nil && batch.Summary.AcceptedCount == 2, name)
			assert.Len(t, srv.SMS(), len(row.messages))
		}, birdtest.WithWeakIdempotency())
	}
}

func TestSMS_FailsAndIsThenDelivered(t *testing.T) {
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client, ctx := srv.Client(), t.Context()
		srv.SetSMSFate(contact, bird.SMSStatusUndelivered, bird.SMSStatusDelivered)
		sent, err := client.SMS.Send(ctx, pickup())
		require.NoError(t, err)
		m, err := client.SMS.Wait(ctx, sent.ID)
		require.NoError(t, err)
		assert.Equal(t, bird.SMSStatusUndelivered, m.Status)
		assert.False(t, m.Status.Final())
		assert.Len(t, collect(t, client.SMS.List(ctx, bird.SMSListParams{
			To: "+1 202 555 0178", From: shop, Direction: "outbound", Category: bird.CategoryTransactional, Country: "us", ContentType: "sms",
			Statuses: []bird.SMSStatus{"failed", "undelivered"}, ErrorCodes: []string{m.LastError.Code}, CreatedAfter: m.CreatedAt,
		})), 1)

		time.Sleep(time.Minute)
		assert.Len(t, collect(t, client.SMS.Events(ctx, m.ID, bird.SMSEventsParams{Type: "sms.delivered"})), 1)
		assert.Empty(t, collect(t, client.SMS.List(ctx, bird.SMSListParams{Statuses: []bird.SMSStatus{"undelivered"}})))
	}, birdtest.WithDeliveryTime(time.Minute))
}

func TestCountSMSSegments(t *testing.T) {
	a := func(n int) string { return strings.Repeat("a", n) }
	for text, want := range map[string]string{
		"": "{0 GSM_7BIT 0}", a(160): "{1 GSM_7BIT 160}", a(161): "{2 GSM_7BIT 161}", a(306): "{2 GSM_7BIT 306}", a(307): "{3 GSM_7BIT 307}",
		a(158) + "€": "{1 GSM_7BIT 159}", a(159) + "|": "{2 GSM_7BIT 160}", a(152) + "{" + a(152): "{3 GSM_7BIT 305}", "Ñé§Δ@\n": "{1 GSM_7BIT 6}",
		a(159) + "’": "{3 UCS2 160}", a(69) + "`": "{1 UCS2 70}", a(69) + "🙂": "{2 UCS2 70}", "ç": "{1 UCS2 1}",
	} {
		assert.Equal(t, want, fmt.Sprint(bird.CountSMSSegments(text)), text)
	}
}

func TestMedia_IsDownloadedFromTheStandIn(t *testing.T) {
	srv := birdtest.New(t)
	client, photo := srv.Client(quick), birdtest.Attachment{ContentType: "image/png", Content: []byte("png")}
	sms, err := client.SMS.Get(t.Context(), srv.ReceiveSMS(contact, shop, "Look", photo))
	require.NoError(t, err)
	chat, err := client.WhatsApp.Get(t.Context(), srv.ReceiveWhatsAppFile(contact, shop, photo))
	require.NoError(t, err)
	check := func(media *bird.Media, err error) {
		require.NoError(t, err)
		defer media.Close()
		content, err := io.ReadAll(media)
		require.NoError(t, err)
		assert.Equal(t, photo.ContentType, media.ContentType)
		assert.Equal(t, photo.Content, content)
	}
	srv.Inject(birdtest.StatusBefore(502), birdtest.Fault{}, birdtest.StatusBefore(502))
	check(client.SMS.Media(t.Context(), sms.ID, sms.Media[0].ID))
	check(client.WhatsApp.Media(t.Context(), chat.ID, chat.Image.ID))
	_, err = client.SMS.Media(t.Context(), sms.ID, "../x")
	assert.ErrorContains(t, err, "invalid id")
}

func TestMedia_SendsTheOtherHostNoCredentials(t *testing.T) {
	files := &script{answers: []answer{{403, "", nil}}}
	host := httptest.NewServer(files)
	defer host.Close()
	client := served(t, &script{answers: []answer{{302, "", []string{"Location", host.URL + "/a?signature=s3cr3t"}}}},
		option.WithWorkspaceID("ws_1"), option.WithHeader("X-Proxy-Token", "ours"))
	_, err := client.WhatsApp.Media(t.Context(), "wam_1", "waf_1")
	assert.Equal(t, http.StatusForbidden, apiError(t, err).StatusCode)
	assert.NotContains(t, err.Error(), "s3cr3t")
	assert.NotRegexp(t, "Authorization|X-", fmt.Sprint(files.requests[0].Header))
}
