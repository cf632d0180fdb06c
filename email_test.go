package bird_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/mail"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
)

func TestSend_EveryFieldArrivesAndReadsBack(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client, params := srv.Client(), testkit.EveryField()
		msg, err := client.Email.Get(t.Context(), " "+testkit.Send(t, client, params).ID+"\n")
		require.NoError(t, err)
		assert.Equal(t, bird.EmailStatusScheduled, msg.Status)
		assert.Equal(t, bird.EmailAddress{Email: "shop@acme.dev", Name: "Zoë"}, msg.From)
		assert.Equal(t, "Doe, Jo", msg.To[0].Name)
		assert.Equal(t, json.Number("9007199254740993"), msg.Metadata["z"])
		assert.Equal(t, testkit.Tomorrow.UTC(), msg.ScheduledAt)
		assert.False(t, msg.TrackOpens)
		assert.Equal(t, params.Attachments[0].Content, srv.Emails()[0].Attachments[0].Content)
		assert.Equal(t, testkit.Tomorrow, params.Metadata["at"], "the caller's map is left alone")

		content, err := client.Email.Content(t.Context(), msg.ID, bird.EmailContentParams{})
		require.NoError(t, err)
		assert.Equal(t, bird.EmailContent{HTML: params.HTML, Text: params.Text}, *content)
	})
}

func TestSend_RefusalIsReplayedAndAChangeConflicts(t *testing.T) {
	srv := birdtest.New(t)
	key, bad := option.WithIdempotencyKey("welcome/1"), testkit.WelcomeTo("nobody")
	for _, replayed := range []bool{false, true} {
		var resp bird.Response
		_, err := srv.Client().Email.Send(t.Context(), bad, key, option.WithResponseInto(&resp))
		assert.Equal(t, bird.OutcomeRejected, bird.OutcomeOf(err))
		assert.Equal(t, "to[0]", testkit.APIError(t, err).Details[0].Param)
		assert.Equal(t, replayed, resp.Replayed)
	}
	_, err := srv.Client().Email.Send(t.Context(), testkit.Welcome(), key)
	assert.Equal(t, bird.OutcomeConflict, bird.OutcomeOf(err))
	assert.Empty(t, srv.Emails())
}

func TestSendBatch_IsAcceptedOnceAndInOrder(t *testing.T) {
	srv := birdtest.New(t)
	srv.Inject(birdtest.CutBody())
	batch, err := srv.Client(testkit.Quick).Email.SendBatch(t.Context(), testkit.BatchOf(100))
	require.NoError(t, err)
	require.Len(t, srv.Emails(), 100)
	for i, email := range srv.Emails() {
		assert.Equal(t, email.ID, batch.Data[i].ID)
	}
	_, err = srv.Client().Email.SendBatch(t.Context(), testkit.BatchOf(101))
	assert.Equal(t, bird.OutcomeRejected, bird.OutcomeOf(err))
	assert.Len(t, srv.Emails(), 100)
}

func TestCancel_LostAnswerIsReplayed(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client := srv.Client()
		id := testkit.Send(t, client, testkit.EveryField()).ID
		srv.Inject(birdtest.DropAfter())
		require.NoError(t, client.Email.Cancel(t.Context(), id))
		assert.True(t, srv.Emails()[0].Canceled)

		err := client.Email.Cancel(t.Context(), id)
		assert.Equal(t, bird.OutcomeRejected, bird.OutcomeOf(err))
		assert.Equal(t, 409, testkit.APIError(t, err).StatusCode)
	})
}

func TestList_FiltersAndPages(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client, start := srv.Client(), time.Now()
		_, err := client.Email.SendBatch(t.Context(), testkit.BatchOf(60))
		require.NoError(t, err)
		time.Sleep(time.Second)
		special := testkit.EveryField()
		special.Reference = "a b&status=x/é+"
		testkit.Send(t, client, special)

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
			assert.Len(t, testkit.Collect(t, client.Email.List(t.Context(), row.params)), row.want, "%+v", row.params)
		}

		page, err := client.Email.ListPage(t.Context(), bird.EmailListParams{Limit: 1})
		require.NoError(t, err)
		assert.Equal(t, special.Reference, page.Data[0].Reference)
		_, err = client.Email.SendBatch(t.Context(), testkit.BatchOf(5))
		require.NoError(t, err)
		assert.Len(t, testkit.Collect(t, client.Email.List(t.Context(), bird.EmailListParams{Limit: 2, EndingBefore: page.RefreshCursor})), 5)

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
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			var to []string
			for _, name := range row.to {
				to = append(to, name+"@messagebird.dev")
			}
			client := srv.Client()
			msg, err := client.Email.Wait(t.Context(), testkit.Send(t, client, testkit.WelcomeTo(to...)).ID)
			require.NoError(t, err)
			assert.Equal(t, row.want, msg.Status)
			assert.Equal(t, 404, srv.Requests()[1].Status, "it rode out the lag")
			assert.Less(t, len(srv.Requests()), 20, "it backed off")
		}, birdtest.WithListLag(3*time.Second), birdtest.WithDeliveryTime(time.Minute))
	}
}

func TestWait_ReturnsTheLastStateWhenItCannotGoOn(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client := srv.Client()
		id := testkit.Send(t, client, testkit.WelcomeTo("deferred@messagebird.dev")).ID
		srv.Inject(birdtest.Outage(time.Minute))
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		msg, err := client.Email.Wait(ctx, id)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, bird.EmailStatusDeferred, msg.Status)

		srv.Inject(birdtest.Fault{}, birdtest.StatusBefore(401))
		msg, err = client.Email.Wait(t.Context(), id)
		assert.Equal(t, 401, testkit.APIError(t, err).StatusCode)
		assert.Equal(t, bird.EmailStatusDeferred, msg.Status)

		msg, err = client.Email.Wait(t.Context(), "em_unknown")
		assert.Equal(t, 404, testkit.APIError(t, err).StatusCode)
		assert.Nil(t, msg)
	})
}

func TestRecipientsAndEvents_ShowWhyItBounced(t *testing.T) {
	srv := birdtest.New(t, birdtest.WithDeliveryTime(0))
	client, params := srv.Client(), testkit.WelcomeTo("bounce@messagebird.dev")
	for i := range 50 {
		params.Cc = append(params.Cc, fmt.Sprintf("cc%d@acme.dev", i))
	}
	id := testkit.Send(t, client, params).ID

	recipients := testkit.Collect(t, client.Email.Recipients(t.Context(), id))
	require.Len(t, recipients, 51)
	assert.Equal(t, "550", recipients[0].BounceCode)
	assert.Equal(t, bird.EmailStatusDelivered, recipients[50].Status)

	assert.Len(t, testkit.Collect(t, client.Email.Events(t.Context(), id, bird.EmailEventsParams{})), 153)
	bounces := testkit.Collect(t, client.Email.Events(t.Context(), id, bird.EmailEventsParams{Type: "email.bounced"}))
	require.Len(t, bounces, 1)
	assert.Equal(t, recipients[0].ID, bounces[0].RecipientID)
	assert.Equal(t, 10, bounces[0].BounceClass)
}

func TestProperty_TextEncodesAsTheStandardLibraryDoes(t *testing.T) {
	client := birdtest.New(t).Client()
	random := rand.New(rand.NewPCG(1, 1))
	pieces := append(strings.Split("\x00\x1f\b\f\n\r\t\"\\/<&\x7fé€–\u2028\u2029\ufffd🙂 !#[]", ""), "plain ascii text", "abcdefg")
	for range 2000 {
		var text strings.Builder
		for range 1 + random.IntN(30) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		var want bytes.Buffer
		encoder := json.NewEncoder(&want)
		encoder.SetEscapeHTML(false)
		require.NoError(t, encoder.Encode(text.String()))
		params := testkit.Welcome()
		params.HTML = text.String()
		op, err := client.Email.PrepareSend(params)
		require.NoError(t, err)
		require.Contains(t, string(op.Body), `"html":`+strings.TrimSpace(want.String())+`,"reference"`)
	}
}

func TestProperty_AttachmentsEncodeAsTheStandardLibraryDoes(t *testing.T) {
	client := birdtest.New(t).Client()
	random := rand.NewChaCha8([32]byte{1})
	for size := 1; size < 200_000; size += 1 + size/40 {
		params, content := testkit.Welcome(), make([]byte, size)
		_, _ = random.Read(content)
		params.Attachments = []bird.EmailAttachment{{Filename: "a.bin", Content: content}}
		op, err := client.Email.PrepareSend(params)
		require.NoError(t, err)
		require.True(t, bytes.HasSuffix(op.Body, []byte(`"content":"`+base64.StdEncoding.EncodeToString(content)+`"}]}`)), "%d bytes", size)
	}
}

func TestSend_RefusesBadTextNamingTheField(t *testing.T) {
	const latin1 = "Zo\xeb"
	type params = bird.EmailSendParams
	srv := birdtest.New(t)
	client := srv.Client()
	for field, spoil := range map[string]func(*params){
		"from: is required":         func(p *params) { p.From = "" },
		"to: is required":           func(p *params) { p.To = nil },
		"bcc[0]: holds a line":      func(p *params) { p.Bcc = []string{"a@acme.dev\r\nX: y"} },
		`headers["X-A"]: holds`:     func(p *params) { p.Headers = map[string]string{"X-A": "a\nb"} },
		"language: needs":           func(p *params) { p.Language = "nl" },
		"from: text is not":         func(p *params) { p.From = bird.Mailbox(latin1, "a@acme.dev") },
		"to[1]: text is not":        func(p *params) { p.To = append(p.To, latin1) },
		"subject: text is not":      func(p *params) { p.Subject = latin1 },
		"html: text is not":         func(p *params) { p.HTML = strings.Repeat("long ", 50) + latin1 },
		"tags[0].value: text":       func(p *params) { p.Tags = []bird.EmailTag{{Name: "a", Value: latin1}} },
		"attachments[0].filename":   func(p *params) { p.Attachments = []bird.EmailAttachment{{Filename: latin1}} },
		`metadata["a"][0]: text`:    func(p *params) { p.Metadata = map[string]any{"a": []string{latin1}} },
		`parameters["a"].Name: tex`: func(p *params) { p.Parameters = map[string]any{"a": &struct{ Name string }{latin1}} },
		"metadata: json: unsupport": func(p *params) { p.Metadata = map[string]any{"a": func() {}} },
	} {
		spoiled := testkit.Welcome()
		spoil(&spoiled)
		_, err := client.Email.Send(t.Context(), spoiled)
		require.ErrorContains(t, err, field)
		assert.Equal(t, bird.OutcomeRejected, bird.OutcomeOf(err))

		_, err = client.Email.SendBatch(t.Context(), bird.EmailSendBatchParams{Messages: []params{testkit.Welcome(), spoiled}})
		require.ErrorContains(t, err, "messages[1]."+field)
	}
	_, err := client.Email.ListPage(t.Context(), bird.EmailListParams{Reference: latin1})
	require.ErrorContains(t, err, "reference: text is not")
	assert.Empty(t, srv.Requests())
}

func TestMailbox_ParsesBackToItsParts(t *testing.T) {
	for name, want := range map[string]string{
		"Doe, Jo": "Doe, Jo", "Zoë": "Zoë", "Müller, Zoë <x>": "Müller, Zoë <x>", `Jo "J" \ Doe`: `Jo "J" \ Doe`,
		"Jo\r\nBcc: spy@acme.dev": "Jo Bcc: spy@acme.dev", " ": "",
	} {
		parsed, err := mail.ParseAddressList(bird.Mailbox(name, " jo@acme.dev\n"))
		require.NoError(t, err)
		assert.Equal(t, []*mail.Address{{Name: want, Address: "jo@acme.dev"}}, parsed)
	}
}
