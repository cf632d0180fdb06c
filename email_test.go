package bird_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
)

func send(t *testing.T, client *bird.Client, params bird.EmailSendParams, opts ...option.RequestOption) *bird.EmailMessage {
	t.Helper()
	msg, err := client.Email.Send(t.Context(), params, opts...)
	require.NoError(t, err)
	return msg
}

func batchOf(n int) (batch bird.EmailSendBatchParams) {
	for i := range n {
		batch.Messages = append(batch.Messages, welcomeTo(fmt.Sprintf("user%d@acme.dev", i)))
	}
	return batch
}

func TestSend_EveryFieldArrivesAndReadsBack(t *testing.T) {
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client, params := srv.Client(), everyField()
		msg, err := client.Email.Get(t.Context(), " "+send(t, client, params).ID+"\n")
		require.NoError(t, err)
		assert.Equal(t, bird.EmailStatusScheduled, msg.Status)
		assert.Equal(t, bird.EmailAddress{Email: "shop@acme.dev", Name: "Zoë"}, msg.From)
		assert.Equal(t, "Doe, Jo", msg.To[0].Name)
		assert.Equal(t, json.Number("9007199254740993"), msg.Metadata["z"])
		assert.Equal(t, tomorrow.UTC(), msg.ScheduledAt)
		assert.False(t, msg.TrackOpens)
		assert.Equal(t, params.Attachments[0].Content, srv.Emails()[0].Attachments[0].Content)
		assert.Equal(t, tomorrow, params.Metadata["at"], "the caller's map is left alone")

		content, err := client.Email.Content(t.Context(), msg.ID, bird.EmailContentParams{})
		require.NoError(t, err)
		assert.Equal(t, bird.EmailContent{HTML: params.HTML, Text: params.Text}, *content)
	})
}

func TestSend_RefusalIsReplayedAndAChangeConflicts(t *testing.T) {
	srv := birdtest.New(t)
	key, bad := option.WithIdempotencyKey("welcome/1"), welcomeTo("nobody")
	for _, replayed := range []bool{false, true} {
		var resp bird.Response
		_, err := srv.Client().Email.Send(t.Context(), bad, key, option.WithResponseInto(&resp))
		assert.Equal(t, rejected, bird.OutcomeOf(err))
		assert.Equal(t, "to[0]", apiError(t, err).Details[0].Param)
		assert.Equal(t, replayed, resp.Replayed)
	}
	_, err := srv.Client().Email.Send(t.Context(), welcome(), key)
	assert.Equal(t, conflict, bird.OutcomeOf(err))
	assert.Empty(t, srv.Emails())
}

func TestSendBatch_IsAcceptedOnceAndInOrder(t *testing.T) {
	srv := birdtest.New(t)
	srv.Inject(birdtest.CutBody())
	batch, err := srv.Client(quick).Email.SendBatch(t.Context(), batchOf(100))
	require.NoError(t, err)
	require.Len(t, srv.Emails(), 100)
	for i, email := range srv.Emails() {
		assert.Equal(t, email.ID, batch.Data[i].ID)
	}
	_, err = srv.Client().Email.SendBatch(t.Context(), batchOf(101))
	assert.Equal(t, rejected, bird.OutcomeOf(err))
	assert.Len(t, srv.Emails(), 100)
}

func TestCancel_LostAnswerIsReplayed(t *testing.T) {
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client := srv.Client()
		id := send(t, client, everyField()).ID
		srv.Inject(birdtest.DropAfter())
		require.NoError(t, client.Email.Cancel(t.Context(), id))
		assert.True(t, srv.Emails()[0].Canceled)

		err := client.Email.Cancel(t.Context(), id)
		assert.Equal(t, rejected, bird.OutcomeOf(err))
		assert.Equal(t, 409, apiError(t, err).StatusCode)
	})
}

func TestList_FiltersAndPages(t *testing.T) {
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client, start := srv.Client(), time.Now()
		_, err := client.Email.SendBatch(t.Context(), batchOf(60))
		require.NoError(t, err)
		time.Sleep(time.Second)
		special := everyField()
		special.Reference = "a b&status=x/é+"
		send(t, client, special)

		for _, row := range []struct {
			params bird.EmailListParams
			want   int
		}{
			{bird.EmailListParams{Limit: 7}, 61},
			{bird.EmailListParams{Reference: special.Reference}, 1},
			{bird.EmailListParams{To: "bcc@acme.dev"}, 1},
			{bird.EmailListParams{From: "hello@yourdomain.com"}, 60},
			{bird.EmailListParams{Tags: []string{"z", "a:2"}}, 1},
			{bird.EmailListParams{Tags: []string{"z", "a:1"}}, 0},
			{bird.EmailListParams{Status: bird.EmailStatusDelivered}, 60},
			{bird.EmailListParams{Category: bird.CategoryTransactional}, 1},
			{bird.EmailListParams{BroadcastID: "eb_01m9qysth0br186vbt3g7ffsm6"}, 0},
			{bird.EmailListParams{CreatedAfter: start.Add(time.Second)}, 1},
			{bird.EmailListParams{CreatedBefore: start.Add(time.Second)}, 60},
		} {
			assert.Len(t, collect(t, client.Email.List(t.Context(), row.params)), row.want, "%+v", row.params)
		}

		page, err := client.Email.ListPage(t.Context(), bird.EmailListParams{Limit: 1})
		require.NoError(t, err)
		assert.Equal(t, special.Reference, page.Data[0].Reference)
		_, err = client.Email.SendBatch(t.Context(), batchOf(5))
		require.NoError(t, err)
		assert.Len(t, collect(t, client.Email.List(t.Context(), bird.EmailListParams{Limit: 2, EndingBefore: page.RefreshCursor})), 5)

		before := len(srv.Requests())
		for _, err := range client.Email.List(t.Context(), bird.EmailListParams{Limit: 2}) {
			require.NoError(t, err)
			break
		}
		assert.Len(t, srv.Requests(), before+1, "pages are fetched on demand")
	})
}

func TestWait_EndsOnEachSandboxFate(t *testing.T) {
	for _, row := range []struct {
		to   []string
		want bird.EmailStatus
	}{
		{[]string{"delivered"}, bird.EmailStatusDelivered},
		{[]string{"bounce"}, bird.EmailStatusBounced},
		{[]string{"softbounce", "reject"}, bird.EmailStatusBounced},
		{[]string{"spam", "delivered"}, bird.EmailStatusComplained},
		{[]string{"suppressed"}, bird.EmailStatusRejected},
		{[]string{"delivered", "hardbounce"}, bird.EmailStatusPartialFailure},
	} {
		bubble(t, func(t *testing.T, srv *birdtest.Server) {
			var to []string
			for _, name := range row.to {
				to = append(to, name+"@messagebird.dev")
			}
			client := srv.Client()
			msg, err := client.Email.Wait(t.Context(), send(t, client, welcomeTo(to...)).ID)
			require.NoError(t, err)
			assert.Equal(t, row.want, msg.Status)
			assert.Equal(t, 404, srv.Requests()[1].Status, "it rode out the lag")
			assert.Less(t, len(srv.Requests()), 20, "it backed off")
		}, birdtest.WithListLag(3*time.Second), birdtest.WithDeliveryTime(time.Minute))
	}
}

func TestWait_ReturnsTheLastStateWhenItCannotGoOn(t *testing.T) {
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client := srv.Client()
		id := send(t, client, welcomeTo("deferred@messagebird.dev")).ID
		srv.Inject(birdtest.Outage(time.Minute))
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		msg, err := client.Email.Wait(ctx, id)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, bird.EmailStatusDeferred, msg.Status)

		srv.Inject(birdtest.Fault{}, birdtest.StatusBefore(401))
		msg, err = client.Email.Wait(t.Context(), id)
		assert.Equal(t, 401, apiError(t, err).StatusCode)
		assert.Equal(t, bird.EmailStatusDeferred, msg.Status)

		msg, err = client.Email.Wait(t.Context(), "em_unknown")
		assert.Equal(t, 404, apiError(t, err).StatusCode)
		assert.Nil(t, msg)
	})
}

func TestRecipientsAndEvents_ShowWhyItBounced(t *testing.T) {
	srv := birdtest.New(t, birdtest.WithDeliveryTime(0))
	client, params := srv.Client(), welcomeTo("bounce@messagebird.dev")
	for i := range 50 {
		params.Cc = append(params.Cc, fmt.Sprintf("cc%d@acme.dev", i))
	}
	id := send(t, client, params).ID

	recipients := collect(t, client.Email.Recipients(t.Context(), id))
	require.Len(t, recipients, 51)
	assert.Equal(t, "550", recipients[0].BounceCode)
	assert.Equal(t, bird.EmailStatusDelivered, recipients[50].Status)

	assert.Len(t, collect(t, client.Email.Events(t.Context(), id, bird.EmailEventsParams{})), 153)
	bounces := collect(t, client.Email.Events(t.Context(), id, bird.EmailEventsParams{Type: "email.bounced"}))
	require.Len(t, bounces, 1)
	assert.Equal(t, recipients[0].ID, bounces[0].RecipientID)
	assert.Equal(t, 10, bounces[0].BounceClass)
}
