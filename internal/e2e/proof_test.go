package e2e_test

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
)

// These tests are of what a listed message is taken for.

// rewriting returns a client whose pages pass through edit, which can change their headers too.
func rewriting(t *testing.T, srv *birdtest.Server, edit func(header http.Header, page string) string) *bird.Client {
	t.Helper()
	return newClient(t, srv.URL, transportFunc(func(r *http.Request) (*http.Response, error) {
		resp, err := srv.HTTPClient().Transport.RoundTrip(r)
		if err == nil && r.Method == http.MethodGet {
			defer resp.Body.Close()
			page, _ := io.ReadAll(resp.Body)
			resp.Body = io.NopCloser(strings.NewReader(edit(resp.Header, string(page))))
		}
		return resp, err
	}))
}

func resetLink(link string) bird.EmailSendParams {
	email := testkit.Welcome()
	email.HTML = link
	return email
}

func TestProof_AnEarlierRequestUnderTheKeyIsNone(t *testing.T) {
	key := option.WithIdempotencyKey("reset/usr_1")
	for _, sameClient := range []bool{false, true} {
		forgetful(t, 0, func(t *testing.T, srv *birdtest.Server) {
			client, want := srv.Client(), conflict
			first := testkit.Send(t, client, resetLink("one"), key)
			time.Sleep(90 * time.Second)
			if !sameClient {
				client, want = srv.Client(), unknown
			}
			err := client.Submit(t.Context(), reloaded(t, prepare(t, client, resetLink("two"), key)), nil)
			assert.Equal(t, want, bird.OutcomeOf(err))
			if !sameClient {
				assert.ErrorContains(t, err, first.ID)
			}
			assert.Len(t, srv.Emails(), 1)
		})
	}

	for name, row := range map[string]struct {
		first birdtest.Fault
		want  bird.Outcome
	}{
		"accepted":        {birdtest.Fault{}, conflict},
		"left in doubt":   {birdtest.DropAfter(), unknown},
		"still under way": {birdtest.StallAfter(), unknown},
	} {
		forgetful(t, time.Second, func(t *testing.T, srv *birdtest.Server) {
			client, sms := srv.Client(), testkit.Pickup()
			srv.Inject(row.first, birdtest.DropAfter())
			var first sync.WaitGroup
			deadline := 100 * time.Millisecond
			if row.first == birdtest.StallAfter() {
				deadline = time.Hour
			}
			first.Go(func() { _, _ = client.SMS.Send(within(t, deadline), testkit.Pickup(), key) })
			time.Sleep(2 * time.Second)
			sms.Text = "Your order is canceled."
			assert.Equal(t, row.want, bird.OutcomeOf(errorOf(client.SMS.Send(t.Context(), sms, key))), name)
			first.Wait()
			assert.Len(t, srv.SMS(), 1, name)
		})
	}
}

func TestProof_TheIDsThatTheClientGotForEqualBytesAreSome(t *testing.T) {
	for _, reads := range []birdtest.Fault{{}, birdtest.StatusBefore(500)} {
		forgetful(t, 0, func(t *testing.T, srv *birdtest.Server) {
			client, key := srv.Client(), option.WithIdempotencyKey("digest/1")
			_, err := client.Email.SendBatch(t.Context(), testkit.BatchOf(2), key)
			require.NoError(t, err)
			time.Sleep(time.Hour)
			spoilReads(srv, reads)
			srv.Inject(birdtest.DropBefore())
			again, err := client.Email.SendBatch(t.Context(), testkit.BatchOf(2), key)
			require.NoError(t, err)
			assert.Equal(t, []string{again.Data[0].ID, again.Data[1].ID}, emailIDs(srv))
			assert.Len(t, posts(srv), 2)
		})
	}
}

func TestProof_ARowFromJustBeforeTheDoubtStopsTheResend(t *testing.T) {
	for key, want := range map[string]bird.Outcome{"": accepted, "receipt/1": unknown} {
		forgetful(t, 0, func(t *testing.T, srv *birdtest.Server) {
			created := regexp.MustCompile(`"created_at":"[^"]*"`)
			earlier := fmt.Sprintf(`"created_at":%q`, time.Now().Add(-5*time.Second).UTC().Format(time.RFC3339))
			client := rewriting(t, srv, func(_ http.Header, page string) string { return created.ReplaceAllString(page, earlier) })
			var opts []option.RequestOption
			if key != "" {
				opts = append(opts, option.WithIdempotencyKey(key))
			}
			srv.Inject(birdtest.StatusAfter(500))
			assert.Equal(t, want, bird.OutcomeOf(errorOf(client.Email.Send(t.Context(), testkit.Welcome(), opts...))))
			assert.Len(t, srv.Emails(), 1)
		})
	}
}

func TestMark_HasAPlaceInMetadataThatWasCopied(t *testing.T) {
	forgetful(t, time.Second, func(t *testing.T, srv *birdtest.Server) {
		client, email := srv.Client(), testkit.Welcome()
		email.Reference = "order 1"
		for sent := 1; sent <= 3; sent++ {
			srv.Inject(birdtest.StatusAfter(500))
			msg := testkit.Send(t, client, email)
			require.Len(t, srv.Emails(), sent)
			assert.Equal(t, srv.Emails()[sent-1].ID, msg.ID)
			assert.Equal(t, srv.Emails()[0].Key, msg.Metadata["idempotency_key"])
			email.Metadata = msg.Metadata
		}
		assert.Equal(t, srv.Emails()[2].Key, email.Metadata["oncebird_key"])
	})
}

func TestProof_AKeyThatTheClientMadeIsEnough(t *testing.T) {
	for _, w := range ways[:4] {
		forgetful(t, 0, func(t *testing.T, srv *birdtest.Server) {
			rewritten := strings.NewReplacer(number(0), "+5215500000000", "acme.dev", "relay.dev", "Welcome!", "[EXT] Welcome!")
			client := rewriting(t, srv, func(_ http.Header, page string) string { return rewritten.Replace(page) })
			srv.Inject(birdtest.StatusAfter(500))
			assert.NoError(t, w.send(t.Context(), client, 0), w.name)
			assert.Equal(t, 1, copies(srv, 0), w.name)
		})
	}
}

func TestProof_KeepsNationalNumbersInOrder(t *testing.T) {
	forgetful(t, 0, func(t *testing.T, srv *birdtest.Server) {
		client := srv.Client()
		var batch bird.SMSSendBatchParams
		for _, to := range []string{"06 12345671", "06 12345672", "06 12345673"} {
			sms := testkit.Pickup()
			sms.To, sms.ToCountryCode = to, "NL"
			batch.Messages = append(batch.Messages, sms)
		}
		op, err := client.SMS.PrepareSendBatch(batch, option.WithIdempotencyKey("k"))
		require.NoError(t, err)

		created := `","reference":"k","created_at":"` + time.Now().Format(time.RFC3339) + `"}`
		reader, _ := listing(t, answer{200, `{"data":[{"id":"sms_1","to":"+31612345671` + created +
			`,{"id":"sms_3","to":"+31612345673` + created + `,{"id":"sms_2","to":"+31612345672` + created + `]}`, nil})
		r, err := reader.Reconcile(t.Context(), op)
		require.NoError(t, err)
		assert.Equal(t, bird.VerdictFound, r.Verdict)
		assert.Equal(t, []string{"sms_1", "sms_2", "sms_3"}, r.IDs)
	})
}

func TestStoredRefusal_OfAScheduledMailThatWentIsNoRejection(t *testing.T) {
	forgetful(t, 12*time.Second, func(t *testing.T, srv *birdtest.Server) {
		client, email := srv.Client(), testkit.Welcome()
		email.ScheduledAt = time.Now().Add(time.Hour)
		op := prepare(t, client, email)
		srv.Inject(birdtest.StatusAfter(500), birdtest.StoredRefusal(422))
		require.Equal(t, unknown, bird.OutcomeOf(client.Submit(t.Context(), op, nil)))
		assert.NoError(t, client.Submit(t.Context(), op, nil))
		assert.Len(t, srv.Emails(), 1)
	})
}

func TestLookAlike_CanStartWellAfterTheAttemptEnded(t *testing.T) {
	forgetful(t, 0, func(t *testing.T, srv *birdtest.Server) {
		srv.Inject(birdtest.StatusBefore(500))
		time.AfterFunc(3500*time.Millisecond, func() { // as if that attempt's leg began now
			assert.NoError(t, errorOf(srv.Client().Voice.Calls.Create(t.Context(), testkit.Reminder())))
		})
		_, err := srv.Client().Voice.Calls.Create(t.Context(), testkit.Reminder())
		assert.Equal(t, unknown, bird.OutcomeOf(err))
		assert.Len(t, srv.Calls(), 1)
	})
}
