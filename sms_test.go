package bird_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
)

func TestSMS_FailsAndIsThenDelivered(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client, ctx := srv.Client(), t.Context()
		srv.SetSMSFate(testkit.Contact, bird.SMSStatusUndelivered, bird.SMSStatusDelivered)
		sent, err := client.SMS.Send(ctx, testkit.Pickup())
		require.NoError(t, err)
		m, err := client.SMS.Wait(ctx, sent.ID)
		require.NoError(t, err)
		assert.Equal(t, bird.SMSStatusUndelivered, m.Status)
		assert.False(t, m.Status.Final())
		assert.Len(t, testkit.Collect(t, client.SMS.List(ctx, bird.SMSListParams{
			To: "+1 202 555 0178", From: testkit.Shop, Direction: "outbound", Category: bird.CategoryTransactional, Country: "us", ContentType: "sms",
			Statuses: []bird.SMSStatus{"failed", "undelivered"}, ErrorCodes: []string{m.LastError.Code}, CreatedAfter: m.CreatedAt,
		})), 1)

		time.Sleep(time.Minute)
		assert.Len(t, testkit.Collect(t, client.SMS.Events(ctx, m.ID, bird.SMSEventsParams{Type: "sms.delivered"})), 1)
		assert.Empty(t, testkit.Collect(t, client.SMS.List(ctx, bird.SMSListParams{Statuses: []bird.SMSStatus{"undelivered"}})))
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
	client, photo := srv.Client(testkit.Quick), birdtest.Attachment{ContentType: "image/png", Content: []byte("png")}
	sms, err := client.SMS.Get(t.Context(), srv.ReceiveSMS(testkit.Contact, testkit.Shop, "Look", photo))
	require.NoError(t, err)
	chat, err := client.WhatsApp.Get(t.Context(), srv.ReceiveWhatsAppFile(testkit.Contact, testkit.Shop, photo))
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
