package simtest

import (
	"context"
	"errors"
	"hash/crc32"
	"math/rand/v2"
	"time"

	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/outbox/internal/wait"
)

var errGuardIsDown = errors.New("the guard's own database is down")

// isBarred reports whether the story's guard always refuses a recipient.
func (w *world) isBarred(recipient string) bool {
	return w.isGuarded && crc32.ChecksumIEEE([]byte(recipient))%16 == 0
}

// guard is slow, fails and postpones at random. It is called by workers, so it cannot use the story's dice.
func (w *world) guard(ctx context.Context, m guard.Message) error {
	switch dice := rand.IntN(20); {
	case w.isBarred(m.To[0]):
		return guard.Refuse("unsubscribed")
	case dice == 0:
		return errGuardIsDown
	case dice == 1:
		return guard.Postpone(time.Now().Add(rand.N(10 * time.Second)))
	case dice == 2:
		wait.Sleep(ctx, rand.N(12*time.Second))
	}
	return nil
}
