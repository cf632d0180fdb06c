package outbox_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
)

func sms() bird.SMSSendParams {
	return bird.SMSSendParams{From: "+12025550143", To: "+12025550178", Text: "Your order is ready.", Category: bird.CategoryTransactional}
}

func TestEnqueue_ProvesAnSMSAndAWhatsAppMessage(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.srv.SetFaults(func(r birdtest.Request) birdtest.Fault {
			return map[string]birdtest.Fault{http.MethodPost: birdtest.StatusAfter(500)}[r.Method]
		})
		enqueue := func(op *bird.Operation, err error) string {
			require.NoError(t, err)
			_, err = r.Enqueue(t.Context(), op)
			require.NoError(t, err)
			return op.Key
		}
		text := enqueue(r.client.SMS.PrepareSend(sms(), option.WithKeyAsReference()))
		chat := enqueue(r.client.WhatsApp.PrepareSend(bird.WhatsAppSendParams{To: "+12025550178", Template: "bird_hello"}, option.WithKeyAsReference()))
		assert.Equal(t, outbox.Counts{Accepted: 2}, r.Settle(t))
		assert.Len(t, r.posts(), 2)
		assert.Equal(t, []string{r.srv.SMS()[0].ID}, r.Entry(t, text).IDs)
		assert.Equal(t, []string{r.srv.WhatsApp()[0].ID}, r.Entry(t, chat).IDs)
	}, birdtest.WithWeakIdempotency())
}
