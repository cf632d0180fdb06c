package outbox_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

// assertAllBut checks that each email went once and has its id, apart from the rejected.
func (r *rig) assertAllBut(all []outbox.Email, rejected ...int) {
	r.t.Helper()
	var want []string
	for i, one := range all {
		if slices.Contains(rejected, i) {
			assert.Equal(r.t, outbox.StateRejected, r.Entry(r.t, one.Key).State)
		} else {
			want = append(want, one.Key)
		}
	}
	assert.ElementsMatch(r.t, want, r.references())
	for _, sent := range r.srv.Emails() {
		assert.Equal(r.t, []string{sent.ID}, r.Entry(r.t, sent.Reference).IDs)
	}
}

func TestEnqueueEmails_PacksNewKeysByCount(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		all := emails(250)
		r.enqueueAll(nil)
		r.enqueueAll(all[100:150])
		given := append(slices.Clone(all), all[7])
		slices.Reverse(given)
		entries, err := r.EnqueueEmails(t.Context(), given)
		require.NoError(t, err)
		for i, entry := range entries {
			assert.Equal(t, given[i].Key, entry.Key)
		}
		r.Settle(t)
		assert.Len(t, r.srv.Requests(), 3)
		r.assertAllBut(all)
	})
}

func TestEnqueueEmails_PacksBySize(t *testing.T) {
	testkit.Long(t)
	dbtest.Virtual(t, func(t *testing.T, db *dbtest.DB) {
		r := newRig(t, db, db.Server())
		all := emails(17)
		for i := range all {
			all[i].Params.Attachments = []bird.EmailAttachment{{Filename: "a.pdf", Content: make([]byte, 750<<10)}}
		}
		r.enqueueAll(all)
		assert.Equal(t, outbox.Counts{Accepted: 17}, r.Settle(t))
		assert.Len(t, r.srv.Requests(), 2)
	})
}

func TestEnqueueEmails_RejectsAloneTheMessagesThatSpoilABatch(t *testing.T) {
	for name, c := range map[string]struct {
		to       string
		requests int
	}{
		"named by Bird":   {"not an address", 2},
		"found by halves": {"jo@example.com", 1 + 2*2*7},
		"not encodable":   {"\xff@messagebird.dev", 1},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(t *testing.T, r *rig) {
				all := emails(100)
				all[1].Params.To, all[71].Params.To = []string{c.to}, []string{c.to}
				r.enqueueAll(all)
				r.Settle(t)
				r.assertAllBut(all, 1, 71)
				assert.LessOrEqual(t, len(r.srv.Requests()), c.requests)
				assert.NotEmpty(t, r.Entry(t, all[71].Key).Failure.Message)
				r.enqueueAll(all) // the same again is no reuse of a key
			})
		})
	}
}

func TestEnqueueEmails_NeverSplitsABatchInDoubt(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		all := emails(10)
		r.srv.Inject(birdtest.DropAfter(), birdtest.StatusBefore(http.StatusUnprocessableEntity))
		r.enqueueAll(all)
		r.Settle(t)
		posts := r.posts()
		require.Len(t, posts, 3)
		assert.Equal(t, http.StatusUnprocessableEntity, posts[1].Status)
		assert.Equal(t, posts[0].Key, posts[2].Key)
		r.assertAllBut(all)
	}, birdtest.WithListLag(time.Hour))
}

func TestEnqueueEmails_BatchBytesNeverChange(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.enqueueAll(emails(2))
		r.Settle(t)
		message := `{"from":"shop@yourdomain.com","to":["delivered+N@messagebird.dev"],"subject":"For N","text":"Hello.","reference":"notice/00N"}`
		assert.Equal(t, `{"messages":[`+strings.ReplaceAll(message, "N", "0")+","+strings.ReplaceAll(message, "N", "1")+`]}`, string(r.posts()[0].Body))
	})
}

func TestEnqueueEmails_SplitsABatchWhoseRefusalWasLost(t *testing.T) {
	for _, bad := range []string{"not an address", "jo@example.com"} {
		t.Run(bad, func(t *testing.T) {
			each(t, func(t *testing.T, r *rig) {
				all := emails(8)
				all[1].Params.To = []string{bad}
				r.srv.Inject(birdtest.DropAfter(), birdtest.DropAfter())
				r.enqueueAll(all)
				r.Settle(t)
				r.assertAllBut(all, 1)
			})
		})
	}
}

func TestEnqueueEmails_NeverResendsABatchThatIsPartlyListed(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		all := emails(3)
		listed := all[1].Params
		listed.Reference = all[1].Key
		r.enqueueAll(all)
		r.spoilOnce(birdtest.DropBefore())
		_, err := r.client.Email.Send(t.Context(), listed, option.WithoutLookup())
		require.NoError(t, err)
		r.pass(time.Hour)
		stop := r.Start(t)
		r.awaitAccepted(1)
		reads := len(r.srv.Requests())
		dbtest.Until(t, "the rest has been looked for again", func() bool { return len(r.srv.Requests()) > reads })
		stop()
		r.pass(pastTheWindow)
		assert.Equal(t, outbox.Counts{Accepted: 1, Unresolved: 2}, r.Settle(t))
		assert.Len(t, r.posts(), 2)
	})
}
