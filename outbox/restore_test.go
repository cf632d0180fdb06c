package outbox_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/outbox"
)

// backUp returns a function that puts the ledger back as it is now.
func (r *rig) backUp() (restore func()) {
	tables := []string{"entries", "requests"}
	for _, table := range tables {
		r.db.Exec("CREATE TABLE @copy_" + table + " AS SELECT * FROM @bird_outbox_" + table)
	}
	return func() {
		for _, table := range tables {
			r.db.Exec("DELETE FROM @bird_outbox_" + table)
			r.db.Exec("INSERT INTO @bird_outbox_" + table + " SELECT * FROM @copy_" + table)
		}
	}
}

func TestRestored_SendsNothingTwice(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		all := emails(9)
		all[1].Params.To = []string{"not an address"} // so the others go under a key that the backup lacks
		all[3].Params.Reference, all[4].Params.Reference, all[5].Params.Reference = "own", "own", "own"
		r.enqueueAll(all[:3])
		r.enqueueAll(all[3:6])
		r.enqueue("single")
		_, err := r.Enqueue(t.Context(), r.call("call"))
		require.NoError(t, err)
		takenAt, restore := time.Now(), r.backUp()
		r.Drain(t)

		restore()
		r.enqueueAll(all[6:])
		require.Error(t, r.Restored(t.Context(), time.Time{}))
		require.NoError(t, r.Restored(t.Context(), takenAt))
		assert.WithinDuration(t, takenAt, r.Entry(t, "single").InDoubtSince, time.Millisecond)
		require.NoError(t, r.Restored(t.Context(), time.Now()))
		assert.WithinDuration(t, takenAt, r.Entry(t, "single").InDoubtSince, time.Millisecond, "earlier doubt is kept")

		assert.Equal(t, outbox.Counts{Accepted: 2 + 1 + 1 + 3, Unresolved: 1 + 3}, r.Drain(t))
		assert.Len(t, r.srv.Emails(), 2+3+1+3)
		assert.Len(t, r.srv.Calls(), 1)
		assert.Contains(t, r.Entry(t, all[3].Key).Failure.Message, "another wire key")
	})
}

func TestRestored_TakesProofFromThenToNow(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.enqueue("went")
		restore := r.backUp()
		r.Drain(t)
		restore()
		r.enqueue("never went")
		require.NoError(t, r.Restored(t.Context(), time.Now().Add(-48*time.Hour)))
		assert.Equal(t, outbox.Counts{Accepted: 1, Unresolved: 1}, r.Drain(t))
		assert.Len(t, r.posts(), 1)
	})
}
