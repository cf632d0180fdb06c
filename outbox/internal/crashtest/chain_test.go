//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/proctest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

const (
	fallbackAfter = time.Second
	// lease is the workers', and so the longest between their last check of a request and its leaving.
	lease = 2 * time.Second
)

// step is a message of a chain, with what becomes of it if it goes.
type step struct {
	outbox.Message
	to             string
	reaches, fails bool
	addedAt        time.Time
}

// Two workers are killed in turn while chains run, with no webhook.
func TestKillsWithChainsAndCallLimits(t *testing.T) {
	testkit.Long(t)
	program := proctest.Build(t)
	dbtest.InRealTime(t, func(t *testing.T, db *dbtest.DB) {
		const seed = 19
		random := rand.New(rand.NewPCG(seed, 0))
		s := shop{t, program, db, birdtest.New(t, birdtest.WithWeakIdempotency(), birdtest.WithListLag(200*time.Millisecond),
			birdtest.WithRandomFaults(seed, 0.2, quickFaults...), birdtest.WithCallLimits(2, 0))}
		box := db.Open(s.srv.Client())

		var chains [][]step
		knownAt := map[string]time.Time{} // that a step has reached its person
		workers := []*exec.Cmd{s.start(nil, "-forever"), s.start(nil, "-forever")}
		for kill := range *kills {
			for range 4 {
				chains = append(chains, s.addChain(box, random, len(chains)))
			}
			time.Sleep(time.Duration(random.IntN(1200)) * time.Millisecond)
			for _, steps := range chains[max(len(chains)-20, 0):] {
				chain, err := box.Chain(t.Context(), steps[0].Key)
				require.NoError(t, err)
				if _, known := knownAt[chain.Reached]; !known {
					knownAt[chain.Reached] = time.Now()
				}
			}
			s.kill(workers[kill%2])
			workers[kill%2] = s.start(nil, "-forever")
		}
		s.awaitTheRest(box)
		for _, steps := range chains {
			dbtest.Until(t, "the chain of "+steps[0].Key+" is done", func() bool {
				chain, err := box.Chain(t.Context(), steps[0].Key)
				require.NoError(t, err)
				return chain.Done
			})
		}
		for _, worker := range workers {
			s.kill(worker)
		}

		requests, went := s.srv.Requests(), s.went()
		for _, steps := range chains {
			s.judgeChain(box, steps, went, requests, knownAt)
		}
		t.Logf("%d kills, %d chains, %d calls accepted: %+v", *kills, len(chains), len(s.srv.Calls()), box.Count(t))
	})
}

// addChain adds one of WhatsApp, a call and SMS, in any order.
func (s shop) addChain(box *dbtest.Box, random *rand.Rand, n int) (steps []step) {
	var messages []outbox.Message
	for i, channel := range random.Perm(3) {
		fate := []string{"delivered", "sent", "sent", "failed"}[random.IntN(4)]
		one := step{to: fmt.Sprint("+12025", 600000+3*n+i), reaches: fate == "delivered", fails: fate == "failed", addedAt: time.Now()}
		switch one.Key = fmt.Sprint("chain/", n, "/", i); channel {
		case 0:
			s.srv.SetWhatsAppFate(one.to, bird.WhatsAppStatus(fate))
			one.Params = bird.WhatsAppSendParams{To: one.to, Template: "bird_hello"}
		case 1:
			s.srv.SetSMSFate(one.to, bird.SMSStatus(fate))
			one.Params = bird.SMSSendParams{From: "+12025550143", To: one.to, Text: "Hello.", Category: bird.CategoryTransactional}
		default:
			s.srv.SetDigit(one.to, map[string]string{"delivered": "1", "failed": "2"}[fate])
			one.Params = bird.VoiceCallsCreateParams{From: "+12025550143", To: one.to, Sequence: bird.Ask("Well?", "en", "1", "2")}
			one.AtMostOnce, one.fails = true, !one.reaches
		}
		if i > 0 {
			one.Fallback = outbox.Fallback{For: steps[i-1].Key, After: fallbackAfter}
		}
		steps, messages = append(steps, one), append(messages, one.Message)
	}
	_, err := box.Add(s.t.Context(), messages...)
	require.NoError(s.t, err)
	return steps
}

// went counts the messages that took effect, and the calls that rang, by number.
func (s shop) went() map[string]int {
	n := map[string]int{}
	for _, m := range append(s.srv.SMS(), s.srv.WhatsApp()...) {
		n[m.To]++
	}
	for _, call := range s.srv.Calls() {
		if call.RejectionReason == "" {
			n[call.To]++
		}
	}
	return n
}

func (s shop) judgeChain(box *dbtest.Box, steps []step, went map[string]int, requests []birdtest.Request, knownAt map[string]time.Time) {
	t, reached := s.t, false
	anyReached := slices.ContainsFunc(steps, func(one step) bool { return one.reaches && went[one.to] > 0 })
	for i, one := range steps {
		entry := box.Entry(t, one.Key)
		require.LessOrEqual(t, went[one.to], 1, "%s is duplicated", one.Key)
		switch entry.State {
		case outbox.StateAccepted:
			assert.Equal(t, 1, went[one.to], "%s is lost", one.Key)
		case outbox.StateSkipped:
			assert.True(t, anyReached && went[one.to] == 0, "%s is skipped", one.Key)
		default:
			assert.True(t, entry.State == outbox.StateUnresolved && (one.AtMostOnce || reached), "%+v", entry)
		}
		reached = reached || one.reaches && went[one.to] > 0

		var first, last time.Time
		for _, r := range requests {
			if r.Method == http.MethodPost && strings.Contains(string(r.Body), one.to) {
				if last = r.Time; first.IsZero() {
					first = last
				}
			}
		}
		if i == 0 || first.IsZero() {
			continue
		}
		for _, earlier := range steps[:i] {
			at, known := knownAt[earlier.Key]
			assert.False(t, known && last.After(at.Add(lease)), "%s went after %s was known to have reached its person", one.Key, earlier.Key)
		}
		before, stands := steps[i-1], box.Entry(t, steps[i-1].Key)
		assert.True(t, before.fails || first.After(one.addedAt.Add(fallbackAfter)), "%s went early", one.Key)
		wasAccepted := stands.State == outbox.StateAccepted && stands.ChangedAt.Before(first.Add(-lease))
		assert.False(t, wasAccepted && before.reaches, "%s went although the step before it had arrived", one.Key)
	}
}
