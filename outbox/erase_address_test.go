package outbox_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
	"github.com/oncebird/bird/webhook"
)

func (r *rig) eraseAddress(address string) outbox.Counts {
	r.t.Helper()
	counts, err := r.EraseAddress(r.t.Context(), address)
	require.NoError(r.t, err, address)
	return counts
}

// otherSpellings has what a message is given, and what is then asked to be erased.
var otherSpellings = [][2]string{
	{"ida@hafenbücher.de", "ida@xn--hafenbcher-feb.de"}, {"bo@xn--hafenbcher-feb.de", "Bo@Hafenbücher.de"},
	{"rené@harbor.dev", "rene\u0301@harbor.dev"}, {"ΝΙΚΟΣ@harbor.dev", "νικος@harbor.dev"},
	{"Kim Ode kim@harbor.dev", "kim@harbor.dev"}, {"l\u200bu@harbor.dev", "lu@harbor.dev"}, {"ma\u00a0x@harbor.dev", "max@harbor.dev"},
	{"al@harbor.dev", "“al@harbor.dev”"}, {"cy@harbor.dev", "Cy Vos (cy@harbor.dev)"}, {"di@harbor.dev", "Email: `di@harbor.dev`"},
}

func TestEraseAddress_FindsAnySpelling(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		var sought []string
		for i, pair := range otherSpellings {
			r.add(mailTo(fmt.Sprint(i), pair[0]))
			sought = append(sought, pair[1])
		}
		for number, asked := range map[[2]string]string{
			{"011 15 2345-6789", "AR"}: "+54 9 11 2345 6789", {"351 456 7890", "AR"}: "+5493514567890",
			{"+1 202 555 0178 x204"}: ida, {"+1 (202) 555-0179 (204)"}: bo, {"(202) 555-0180 ext. 4", "US"}: "+12025550180",
		} {
			params := sms()
			params.To, params.ToCountryCode = number[0], number[1]
			r.add(outbox.Message{Key: asked, Params: params})
			sought = append(sought, asked)
		}
		r.add(mailTo("kept", "ida@hafenbucher.de"))

		for _, address := range sought {
			assert.Len(t, r.found(address), 1, address)
			counts := r.eraseAddress(address)
			assert.Equal(t, 1, counts.Canceled+counts.Rejected, address)
		}
		r.drain()
		assert.Len(t, r.posts(), 1)
		assert.Equal(t, 1, r.db.Count("@bird_outbox_entries WHERE addresses <> 'null' OR aliases <> 'null' OR failure <> 'null'"))
		assert.Equal(t, 1, r.db.Count("@bird_outbox_addresses"))
	})
}

func TestOpen_FindsAnySpellingOfWhatVersion3Stored(t *testing.T) {
	dbtest.InRealTime(t, func(t *testing.T, db *dbtest.DB) {
		loadFixture(t, db, "v3")
		stored := map[string][2]string{
			"bounced": {"ida@xn--hafenbcher-feb.de", "ida@hafenbücher.de"}, "abandoned": {"νικος@harbor.dev", "ΝΙΚΟΣ@harbor.dev"},
			"unresolved": {"rene\u0301@harbor.dev", "rené@harbor.dev"}, "not an address": {"kim ode kim@harbor.dev", "kim@harbor.dev"},
			"urgent": {"0111523456789", "+5491123456789"}, "skipped": {"+1 202 555 0100 x204", "+12025550100"},
		}
		for key, pair := range stored {
			db.Exec("UPDATE @bird_outbox_entries SET addresses = $1, aliases = 'null' WHERE key = $2", `["`+pair[0]+`"]`, key)
		}
		r := newRig(t, db, db.Server())
		for key, pair := range stored {
			assert.Equal(t, []string{key}, r.found(pair[1]))
		}
	})
}

func TestEraseAddress_NeverSucceedsForTextThatIsNoAddress(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.add(mailTo("a", "Ida at harbor"), mailTo("b", "ida@harbor.dev"))
		counts, err := r.EraseAddress(t.Context(), "Ida at harbor")
		require.ErrorIs(t, err, outbox.ErrInvalidQuery)
		assert.Equal(t, outbox.Counts{Canceled: 1}, counts, "what was given just that is erased all the same")
		for _, text := range []string{"**@harbor.dev", "ida@harbor", "to=ida@harbor.dev", "ida@harbor.devです", "ida@harbor.dev bo@harbor.dev"} {
			_, err := r.EraseAddress(t.Context(), text)
			assert.ErrorIs(t, err, outbox.ErrInvalidQuery, text)
		}
		assert.Equal(t, outbox.StatePending, r.Entry(t, "b").State)
	})
}

func TestEraseAddress_LeavesNothingOfACallThatWasReplaced(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.turnAway(inGroup("calls", ask("call", ida))...)
		first := r.Entry(t, "call").LegID
		require.NoError(t, r.Pause(t.Context(), "calls"))
		stop := r.Start(t)
		dbtest.Until(t, "it is pending again", func() bool { return r.Entry(t, "call").State == outbox.StatePending })
		stop()
		_, err := r.Replace(t.Context(), ask("call", bo))
		require.NoError(t, err)
		require.NoError(t, r.Resume(t.Context(), "calls"))
		time.Sleep(2 * time.Minute)
		r.drain()
		r.record(&webhook.Event{Type: "voice_call.ended", Timestamp: time.Now(), Voice: &webhook.VoiceData{LegID: first, To: ida, Status: "rejected"}})

		assert.Zero(t, r.eraseAddress(ida), "the call to Bo is not Ida's")
		assert.Zero(t, r.db.Count("@bird_outbox_deliveries WHERE address = '"+ida+"'"))
	}, oneLongCall...)
}

func TestEraseGroup_TakesAnEntryThatIsAcceptedMeanwhile(t *testing.T) {
	t.Parallel()
	r := newRig(t, dbtest.Postgres(t), birdtest.New(t))
	late := r.add(r.unresolved("news", 1)...)[0].Key
	r.drain()
	r.add(inGroup("news", mailTo("a/rejected", "no\nbody"))...)
	tx := r.Begin(t)
	require.NoError(t, tx.Exec(r.db.Qualify("SELECT FROM @bird_outbox_entries WHERE key = 'a/rejected' FOR UPDATE")))
	erased := make(chan error, 1)
	go func() {
		_, err := r.EraseGroup(t.Context(), "news")
		erased <- err
	}()
	dbtest.Until(t, "it waits", func() bool {
		return r.db.Count("pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE '%"+r.db.Schema+"%'") > 0
	})
	_, err := r.Resolve(t.Context(), late)
	require.NoError(t, err)
	require.NoError(t, tx.Rollback())
	require.NoError(t, <-erased)
	assert.Zero(t, r.db.Count("@bird_outbox_entries WHERE erased = 0"))
}

func TestRecord_ThatRacesTheCleaningLeavesNoAddressForGood(t *testing.T) {
	t.Parallel()
	r := newRig(t, dbtest.Postgres(t), birdtest.New(t))
	unknown := birdtest.Email{ID: "em_unknown"}
	r.record(emailEvent("email.bounced", unknown, "er_1", time.Now()))
	r.pass(4 * time.Hour)
	r.db.Exec("CREATE FUNCTION @dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(1); RETURN OLD; END'")
	r.db.Exec("CREATE TRIGGER dawdle AFTER DELETE ON @bird_outbox_deliveries FOR EACH ROW EXECUTE FUNCTION @dawdle()")
	stop := r.Start(t)
	dbtest.Until(t, "it is being deleted", func() bool {
		return r.db.Count("pg_stat_activity WHERE wait_event = 'PgSleep' AND query LIKE '%"+r.db.Schema+"%'") > 0
	})
	r.record(emailEvent("email.bounced", unknown, "er_2", time.Now()))
	dbtest.Until(t, "the first is gone", func() bool { return r.db.Count("@bird_outbox_deliveries") == 1 })
	stop()
	r.pass(4 * time.Hour)
	r.drain()
	assert.Zero(t, r.db.Count("@bird_outbox_deliveries"))
}

func TestErase_EmptiesTheLogOnceALongReadIsOver(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.enqueue("secret")
		reading, err := r.db.SQL.QueryContext(t.Context(), "SELECT key FROM bird_outbox_entries")
		require.NoError(t, err)
		defer reading.Close()
		require.True(t, reading.Next())
		_, err = r.Erase(t.Context(), "secret")
		require.NoError(t, err)
		time.Sleep(time.Minute)
		require.NotZero(t, r.filesHold("delivered+secret"))
		require.NoError(t, errors.Join(reading.Err(), reading.Close()))
		time.Sleep(time.Second)
		assert.Zero(t, r.filesHold("delivered+secret"))
	})
}
