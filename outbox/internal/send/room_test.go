package send

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/outbox/internal/model"
)

// What is claimed ahead is given back after a slow answer, and its group then loses its turn.
func TestRoom_IsAheadOnlyOnceItHasTakenMoreThanTheSlots(t *testing.T) {
	const slots = 3
	state := newLaneState("POST /v1/email/messages", slots, nil)
	state.slots.quick.Store(true)
	state.inFlight[model.First].requests = 1
	r := state.room(model.Lane{Quota: model.Quota{Size: 100}}, false, time.Now())
	for held := 1; held <= claimsAhead*slots; held++ {
		assert.Equal(t, held > slots, r.isAhead(), "with %d held", held)
		assert.Equal(t, claimsAhead*slots-held, r.left(model.First))
		r.use(model.First)
	}
}
