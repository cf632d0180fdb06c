package outbox_test

import (
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox"
)

const ida, bo = "+12025550178", "+12025550179"

func chat(key string) outbox.Message {
	return outbox.Message{Key: key, Params: bird.WhatsAppSendParams{To: ida, Template: "bird_hello"}}
}

func text(key string) outbox.Message { return outbox.Message{Key: key, Params: sms()} }

// chainOf makes each message a fallback for the one before it.
func chainOf(after time.Duration, messages ...outbox.Message) []outbox.Message {
	for i := 1; i < len(messages); i++ {
		messages[i].Fallback = outbox.Fallback{For: messages[i-1].Key, After: after}
	}
	return messages
}

// notice falls back from WhatsApp to SMS to email.
func notice(after time.Duration) []outbox.Message {
	return chainOf(after, chat("chat"), text("text"), message("mail"))
}

func (r *rig) chain(key string) *outbox.Chain {
	r.t.Helper()
	chain, err := r.Chain(r.t.Context(), key)
	require.NoError(r.t, err)
	return chain
}

// states spells those of a chain's steps.
func (r *rig) states(key string) string {
	r.t.Helper()
	var states []string
	for _, step := range r.chain(key).Steps {
		states = append(states, string(step.Entry.State))
	}
	return strings.Join(states, " ")
}

// sentAt returns when the server took the message or the call of a key, which has to be once.
func (r *rig) sentAt(key string) time.Time {
	r.t.Helper()
	var times []time.Time
	for _, post := range r.posts() {
		if post.Executed && post.Key == key {
			times = append(times, post.Time)
		}
	}
	require.Len(r.t, times, 1, key)
	return times[0]
}

// assertWentAt checks that a message went at a time, or in the 5 seconds after it.
func (r *rig) assertWentAt(key string, at time.Time) {
	r.t.Helper()
	assert.WithinRange(r.t, r.sentAt(key), at.Truncate(time.Millisecond), at.Add(5*time.Second), key)
}

// neverArrives leaves what goes to Ida by WhatsApp or SMS on its way.
func (r *rig) neverArrives() {
	r.srv.SetWhatsAppFate(ida, "sent")
	r.srv.SetSMSFate(ida, "sent")
}

// spoilPath spoils the requests of one method under a path.
func spoilPath(request string, fault birdtest.Fault) func(birdtest.Request) birdtest.Fault {
	return func(r birdtest.Request) (none birdtest.Fault) {
		if strings.HasPrefix(r.Method+" "+r.Path, request) {
			return fault
		}
		return none
	}
}
