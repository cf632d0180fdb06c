//go:build unix

package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/proctest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
	"github.com/oncebird/bird/webhook"
)

var kills = flag.Int("kills", 12, "how often to kill a worker on each database")

// Two workers are killed in turn, while this process adds, cancels and records. What
// the ledger says in the end is judged by the server's record.
func TestKillsWithPackingExpiryCancelsAndWebhooks(t *testing.T) {
	testkit.Long(t)
	program := proctest.Build(t)
	dbtest.InRealTime(t, func(t *testing.T, db *dbtest.DB) {
		const seed = 11
		hooks, random := http.NewServeMux(), rand.New(rand.NewPCG(seed, 0))
		s := shop{t, program, db, birdtest.New(t,
			birdtest.WithWeakIdempotency(), birdtest.WithListLag(200*time.Millisecond), birdtest.WithRandomFaults(seed, 0.3, quickFaults...),
			birdtest.WithQuota("email_send", 10, time.Second), birdtest.WithQuota("email_batch", 10, time.Second),
			birdtest.WithWebhookHandler(hooks, birdtest.WebhookSecret), birdtest.WithWebhookDisorder(seed, 2, time.Second))}
		box := db.Open(s.srv.Client())
		verifier, err := webhook.NewVerifier(birdtest.WebhookSecret)
		require.NoError(t, err)
		hooks.Handle("/", verifier.Handler(box.Record))

		var all []outbox.Message
		promised := map[string]bool{} // that they will never go
		workers := []*exec.Cmd{s.start(nil, "-forever"), s.start(nil, "-forever")}
		for kill := range *kills {
			added := someMessages(random, len(all))
			_, err := box.Add(t.Context(), added...)
			require.NoError(t, err)
			all = append(all, added...)
			time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
			for _, m := range []outbox.Message{added[0], all[random.IntN(len(all))]} {
				if _, err := box.Cancel(t.Context(), m.Key); err == nil {
					promised[m.Key] = true
				} else {
					require.True(t, errors.Is(err, outbox.ErrInDoubt) || errors.Is(err, outbox.ErrWrongState), "%v", err)
				}
			}
			s.kill(workers[kill%2])
			workers[kill%2] = s.start(nil, "-forever")
		}
		s.awaitTheRest(box)
		for _, worker := range workers {
			s.kill(worker)
		}
		s.judge(box, all, promised)
		t.Logf("%d kills, %d messages: %+v", *kills, len(all), box.Count(t))
	})
}

func someMessages(random *rand.Rand, first int) []outbox.Message {
	messages, expiry := make([]outbox.Message, 16), time.Now().Add(time.Duration(random.IntN(1500))*time.Millisecond)
	for i := range messages {
		name := fmt.Sprint("usr_", first+i)
		messages[i] = outbox.Message{Key: name, Params: receipt(name), Priority: outbox.Priority(random.IntN(3) - 1)}
		if random.IntN(5) == 0 {
			messages[i].ExpiresAt = expiry
		}
	}
	return messages
}

func (s shop) judge(box *dbtest.Box, all []outbox.Message, promised map[string]bool) {
	t, sent := s.t, map[string][]string{}
	for _, mail := range s.srv.Emails() {
		sent[mail.Reference] = append(sent[mail.Reference], mail.ID)
	}
	for _, m := range all {
		entry, ids := box.Entry(t, m.Key), sent[m.Key]
		require.LessOrEqual(t, len(ids), 1, "%s is duplicated", m.Key)
		assert.False(t, promised[m.Key] && len(ids) > 0, "%s went after it was canceled", m.Key)
		if len(ids) == 0 {
			assert.NotEqual(t, outbox.StateAccepted, entry.State, m.Key)
			assert.True(t, entry.CancelWanted || !m.ExpiresAt.IsZero(), "%s is lost: %+v", m.Key, entry)
			continue
		}
		dbtest.Until(t, m.Key+" is delivered", func() bool {
			d, err := box.Delivery(t.Context(), m.Key)
			require.NoError(t, err)
			require.Contains(t, []outbox.State{outbox.StateAccepted, outbox.StateUnresolved}, d.State, m.Key)
			return d.Status == outbox.DeliveryDelivered
		})
		assert.Equal(t, ids, box.Entry(t, m.Key).IDs)
	}
}
