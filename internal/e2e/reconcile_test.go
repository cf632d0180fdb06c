package e2e_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
)

// lose submits op once, and loses the answer.
func lose(t *testing.T, srv *birdtest.Server, op *bird.Operation, fault birdtest.Fault) {
	t.Helper()
	srv.Inject(fault)
	require.Equal(t, unknown, bird.OutcomeOf(srv.Client().Submit(t.Context(), op, nil, option.WithMaxRetries(0), option.WithoutLookup())))
}

func reconcile(t *testing.T, srv *birdtest.Server, op *bird.Operation) bird.Reconciliation {
	t.Helper()
	before := len(posts(srv))
	r, err := srv.Client().Reconcile(t.Context(), op)
	require.NoError(t, err)
	require.Len(t, posts(srv), before, "it only reads")
	return r
}

func emailIDs(srv *birdtest.Server) (ids []string) {
	for _, email := range srv.Emails() {
		ids = append(ids, email.ID)
	}
	return ids
}

func TestReconcile_ProvesAnEmailOnceItIsListed(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		params := testkit.EveryField()
		params.Reference = ""
		op := prepare(t, srv.Client(), params)
		lose(t, srv, op, birdtest.DropAfter())
		assert.Zero(t, reconcile(t, srv, op))

		time.Sleep(4 * time.Hour)
		r := reconcile(t, srv, reloaded(t, op))
		assert.Equal(t, bird.VerdictFound, r.Verdict)
		assert.Equal(t, emailIDs(srv), r.IDs)
	}, birdtest.WithListLag(time.Minute))
}

func TestReconcile_TakesNoLookAlikeForProof(t *testing.T) {
	const key = "password-reset/usr_1"
	referenced := func(params bird.EmailSendParams, reference string) bird.EmailSendParams {
		params.Reference = reference
		return params
	}
	copied := referenced(testkit.Welcome(), key)
	copied.Bcc = []string{"al@acme.dev"}
	for name, row := range map[string]struct {
		listed, ours bird.EmailSendParams
		age          time.Duration
		want         bird.Verdict
	}{
		"last week's":             {referenced(testkit.Welcome(), key), referenced(testkit.Welcome(), key), 7 * 24 * time.Hour, bird.VerdictNotFound},
		"a minute older":          {referenced(testkit.Welcome(), key), referenced(testkit.Welcome(), key), time.Minute, bird.VerdictCandidates},
		"three minutes older":     {referenced(testkit.Welcome(), key), referenced(testkit.Welcome(), key), 3 * time.Minute, bird.VerdictNotFound},
		"within the allowance":    {referenced(testkit.Welcome(), key), referenced(testkit.Welcome(), key), 2 * time.Second, bird.VerdictFound},
		"another spelling":        {referenced(testkit.Welcome(), key), referenced(testkit.WelcomeTo("Jo <DELIVERED@messagebird.dev>"), key), 0, bird.VerdictFound},
		"another recipient":       {referenced(testkit.WelcomeTo("al@acme.dev"), key), referenced(testkit.Welcome(), key), 0, bird.VerdictCandidates},
		"one more recipient":      {copied, referenced(testkit.Welcome(), key), 0, bird.VerdictCandidates},
		"a reference of its own":  {referenced(testkit.Welcome(), "usr_1"), referenced(testkit.Welcome(), "usr_1"), 0, bird.VerdictCandidates},
		"no reference":            {testkit.Welcome(), testkit.Welcome(), 0, bird.VerdictCandidates},
		"no reference, and other": {testkit.WelcomeTo("al@acme.dev"), testkit.Welcome(), 0, bird.VerdictNotFound},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
				testkit.Send(t, srv.Client(), row.listed, option.WithoutLookup())
				time.Sleep(row.age)
				op := prepare(t, srv.Client(), row.ours, option.WithIdempotencyKey(key), option.WithoutLookup())
				lose(t, srv, op, birdtest.DropBefore())
				assert.Equal(t, row.want, reconcile(t, srv, op).Verdict)
			})
		})
	}
}

func TestReconcile_ChecksTheFiltersItself(t *testing.T) {
	client, _ := listing(t, answer{200, `{"data":[
		{"id":"em_1","reference":"k","to":[{"email":"delivered@messagebird.dev"}],"created_at":"2001-01-01T00:00:00Z"},
		{"id":"em_2","reference":"K","to":[{"email":"delivered@messagebird.dev"}],"created_at":"2999-01-01T00:00:00Z"},
		{"id":"em_3","reference":"k","to":[{"email":"delivered@messagebird.dev"}],"created_at":"unreadable"}]}`, nil})
	r, err := client.Reconcile(t.Context(), prepare(t, client, testkit.Welcome(), option.WithIdempotencyKey("k")))
	require.NoError(t, err)
	assert.Equal(t, bird.VerdictCandidates, r.Verdict)
	assert.Equal(t, []string{"em_3"}, r.IDs)
}

func TestReconcile_ProvesABatchWithItsIDsInOrder(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		batch := testkit.BatchOf(100)
		batch.Messages[7], batch.Messages[8].Reference = batch.Messages[6], "its own"
		op, err := srv.Client().Email.PrepareSendBatch(batch, option.WithoutLookup(), option.WithKeyAsReference())
		require.NoError(t, err)
		lose(t, srv, op, birdtest.DropAfter())
		r := reconcile(t, srv, op)
		assert.Equal(t, bird.VerdictFound, r.Verdict)
		assert.Equal(t, emailIDs(srv), r.IDs)

		batch.Messages[9] = batch.Messages[6]
		other, err := srv.Client().Email.PrepareSendBatch(batch, option.WithoutLookup(), option.WithKeyAsReference(), option.WithIdempotencyKey(op.Key))
		require.NoError(t, err)
		assert.Equal(t, bird.VerdictCandidates, reconcile(t, srv, other).Verdict, "two listed copies do not prove three")
	})
}

func TestReconcile_FindsManyReferencesInFewRequests(t *testing.T) {
	for _, row := range []struct{ messages, laterBatches, requests int }{{100, 3, 4}, {16, 3, 4}, {4, 9, 1 + 4}} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			client, batch := srv.Client(), testkit.BatchOf(row.messages)
			for i := range batch.Messages {
				batch.Messages[i].Reference = fmt.Sprint("notice/", i)
			}
			op, err := client.Email.PrepareSendBatch(batch, option.WithoutLookup())
			require.NoError(t, err)
			lose(t, srv, op, birdtest.DropAfter())
			for range row.laterBatches {
				_, err := client.Email.SendBatch(t.Context(), testkit.BatchOf(100))
				require.NoError(t, err)
			}
			r := reconcile(t, srv, op)
			assert.Equal(t, emailIDs(srv)[:row.messages], r.IDs)
			assert.True(t, r.Matches[row.messages-1].Exact)
			assert.Equal(t, row.requests, len(srv.Requests())-len(posts(srv)))
		})
	}
}

func TestReconcile_OffersCandidatesForALiveCall(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		op, err := srv.Client().Voice.Calls.PrepareCreate(testkit.Reminder())
		require.NoError(t, err)
		assert.Zero(t, reconcile(t, srv, op))
		lose(t, srv, op, birdtest.DropAfter())
		r := reconcile(t, srv, op)
		assert.Equal(t, bird.VerdictCandidates, r.Verdict)
		assert.Equal(t, []string{srv.Calls()[0].ID}, r.IDs)
		assert.Equal(t, srv.Calls()[0].LegID, r.Matches[0].LegID)
	})
}

func TestReconcile_SaysWhenItCannotTell(t *testing.T) {
	client, s := listing(t, coded(403, "E09999"))
	op, err := client.Prepare("POST", "/v1/things", map[string]string{"to": "+12025550178"})
	require.NoError(t, err)
	_, err = client.Reconcile(t.Context(), op)
	require.ErrorIs(t, err, errors.ErrUnsupported)
	require.ErrorContains(t, err, "cannot tell")
	assert.Zero(t, s.count())

	_, err = client.Reconcile(t.Context(), prepare(t, client, testkit.Welcome()))
	assert.Equal(t, 403, testkit.APIError(t, err).StatusCode)
}

func TestReconcile_TakesNoOtherUseOfTheKeyForProof(t *testing.T) {
	key := []option.RequestOption{option.WithIdempotencyKey("code/usr_1")}
	for name, row := range map[string]struct {
		later  time.Duration
		change func(*bird.EmailSendParams)
	}{
		"two days later":  {48 * time.Hour, func(*bird.EmailSendParams) {}},
		"another subject": {0, func(p *bird.EmailSendParams) { p.Subject = "Code 222" }},
		"another sender":  {0, func(p *bird.EmailSendParams) { p.From = "other@yourdomain.com" }},
	} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			op, other := prepare(t, srv.Client(), testkit.Welcome(), key...), testkit.Welcome()
			lose(t, srv, op, birdtest.DropBefore())
			time.Sleep(row.later)
			row.change(&other)
			testkit.Send(t, srv.Client(), other, key...)
			assert.Equal(t, bird.VerdictCandidates, reconcile(t, srv, op).Verdict, name)
		})
	}

	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		other := testkit.Welcome()
		other.HTML = "Only the body differs, and the list does not show it."
		testkit.Send(t, srv.Client(), other, key...)
		_, err := srv.Client().Email.Send(t.Context(), testkit.Welcome(), key...)
		require.ErrorIs(t, err, bird.ErrKeyReuse)
		assert.Equal(t, bird.VerdictCandidates, reconcile(t, srv, reloaded(t, testkit.Failure(t, err).Operation())).Verdict)
	})
}

func TestReconcile_GoesByBirdsClock(t *testing.T) {
	for _, ahead := range []time.Duration{-10 * time.Minute, -121 * time.Second, 10 * time.Minute} {
		for age, want := range map[time.Duration]bird.Verdict{0: bird.VerdictFound, time.Hour: bird.VerdictNotFound} {
			birds := time.Now().Add(ahead).UTC()
			client, _ := listing(t, answer{200, `{"data":[{"id":"em_1","reference":"k","to":[{"email":"delivered@messagebird.dev"}],"created_at":"` +
				birds.Add(-age).Format(time.RFC3339) + `"}]}`, []string{"Date", birds.Format(http.TimeFormat)}})
			r, err := client.Reconcile(t.Context(), prepare(t, client, testkit.Welcome(), option.WithIdempotencyKey("k")))
			require.NoError(t, err)
			assert.Equal(t, want, r.Verdict, "Bird is %v ahead", ahead)
		}
	}
}
