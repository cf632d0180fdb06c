package bird_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
)

func TestWhatsApp_TakesTextOnlyWhileTheWindowIsOpen(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client, ctx := srv.Client(), t.Context()
		reply := bird.WhatsAppSendParams{From: testkit.Shop, To: testkit.Contact, Text: "Hello"}
		_, err := client.WhatsApp.Send(ctx, reply)
		assert.Equal(t, "E15044", testkit.APIError(t, err).Code)

		reply.InReplyToMessageID = srv.ReceiveWhatsApp(testkit.Contact, testkit.Shop, "Hi")
		srv.SetWhatsAppFate(testkit.Contact, bird.WhatsAppStatusFailed)
		sent, err := client.WhatsApp.Send(ctx, reply)
		require.NoError(t, err)
		m, err := client.WhatsApp.Wait(ctx, sent.ID)
		require.NoError(t, err)
		assert.Equal(t, []string{"Hello", "undeliverable"}, []string{m.Text.Body, m.LastError.Code})
		assert.Len(t, testkit.Collect(t, client.WhatsApp.Events(ctx, m.ID, bird.WhatsAppEventsParams{})), 3)
		assert.Len(t, testkit.Collect(t, client.WhatsApp.List(ctx, bird.WhatsAppListParams{Direction: "inbound", From: testkit.Contact})), 1)

		time.Sleep(24 * time.Hour)
		_, err = client.WhatsApp.Send(ctx, reply)
		assert.Equal(t, bird.OutcomeRejected, bird.OutcomeOf(err))
		assert.Len(t, srv.WhatsApp(), 1)
	})
}

func TestWhatsApp_ReadsAndReactsOnceThroughLostAnswers(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		whatsApp, ctx, id := srv.Client().WhatsApp, t.Context(), srv.ReceiveWhatsApp(testkit.Contact, testkit.Shop, "Hi")
		require.NoError(t, whatsApp.MarkRead(ctx, id, bird.WhatsAppMarkReadParams{TypingIndicator: true}))
		assert.Equal(t, `{"typing_indicator":true}`, string(srv.Requests()[0].Body))
		srv.Inject(birdtest.DropAfter())
		_, err := whatsApp.React(ctx, id, "👍")
		require.NoError(t, err)
		m, err := whatsApp.Get(ctx, id)
		require.NoError(t, err)
		assert.Equal(t, "👍", m.Reactions[0].Emoji)

		require.NoError(t, whatsApp.RemoveReaction(ctx, id))
		events := testkit.Collect(t, whatsApp.ReactionEvents(ctx, id))
		require.Len(t, events, 2)
		assert.Empty(t, events[1].Emoji)
	})
}
