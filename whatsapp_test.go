package bird_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
)

func TestWhatsApp_TakesTextOnlyWhileTheWindowIsOpen(t *testing.T) {
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client, ctx := srv.Client(), t.Context()
		reply := bird.WhatsAppSendParams{From: shop, To: contact, Text: "Hello"}
		_, err := client.WhatsApp.Send(ctx, reply)
		assert.Equal(t, "E15044", apiError(t, err).Code)

		reply.InReplyToMessageID = srv.ReceiveWhatsApp(contact, shop, "Hi")
		srv.SetWhatsAppFate(contact, bird.WhatsAppStatusFailed)
		sent, err := client.WhatsApp.Send(ctx, reply)
		require.NoError(t, err)
		m, err := client.WhatsApp.Wait(ctx, sent.ID)
		require.NoError(t, err)
		assert.Equal(t, []string{"Hello", "undeliverable"}, []string{m.Text.Body, m.LastError.Code})
		assert.Len(t, collect(t, client.WhatsApp.Events(ctx, m.ID, bird.WhatsAppEventsParams{})), 3)
		assert.Len(t, collect(t, client.WhatsApp.List(ctx, bird.WhatsAppListParams{Direction: "inbound", From: contact})), 1)

		time.Sleep(24 * time.Hour)
		_, err = client.WhatsApp.Send(ctx, reply)
		assert.Equal(t, rejected, bird.OutcomeOf(err))
		assert.Len(t, srv.WhatsApp(), 1)
	})
}

func TestWhatsApp_IsProvenForEachKindOfRecipient(t *testing.T) {
	for _, params := range []bird.WhatsAppSendParams{{To: "US.13491208655302741918", From: shop}, {To: "wag_01m9qysth0br186vbt3g7ffsm6"}} {
		bubble(t, func(t *testing.T, srv *birdtest.Server) {
			params.Template = "shipped"
			spoilSends(srv, birdtest.StatusAfter(500))
			m, err := srv.Client(lookFirst).WhatsApp.Send(t.Context(), params)
			require.NoError(t, err)
			require.Len(t, srv.WhatsApp(), 1)
			assert.Equal(t, srv.WhatsApp()[0].ID, m.ID)
		}, weakReading...)
	}
}

func TestWhatsApp_ReadsAndReactsOnceThroughLostAnswers(t *testing.T) {
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		whatsApp, ctx, id := srv.Client().WhatsApp, t.Context(), srv.ReceiveWhatsApp(contact, shop, "Hi")
		require.NoError(t, whatsApp.MarkRead(ctx, id, bird.WhatsAppMarkReadParams{TypingIndicator: true}))
		assert.Equal(t, `{"typing_indicator":true}`, string(srv.Requests()[0].Body))
		srv.Inject(birdtest.DropAfter())
		_, err := whatsApp.React(ctx, id, "👍")
		require.NoError(t, err)
		m, err := whatsApp.Get(ctx, id)
		require.NoError(t, err)
		assert.Equal(t, "👍", m.Reactions[0].Emoji)

		require.NoError(t, whatsApp.RemoveReaction(ctx, id))
		events := collect(t, whatsApp.ReactionEvents(ctx, id))
		require.Len(t, events, 2)
		assert.Empty(t, events[1].Emoji)
	})
}
