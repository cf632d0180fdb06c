package outbox_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

func tenant(name string, n int, priority outbox.Priority) []outbox.Message {
	all := make([]outbox.Message, n)
	for i := range all {
		all[i] = outbox.Message{Key: fmt.Sprintf("%s/%04d", name, i), Params: email(name), Priority: priority, Group: name}
	}
	return all
}

// lastPlaceOf returns how many emails the server had accepted with the last whose key has a prefix.
func (r *rig) lastPlaceOf(prefix string) (place int) {
	for i, reference := range r.references() {
		if strings.HasPrefix(reference, prefix) {
			place = i + 1
		}
	}
	return place
}

func TestGroups_OfOnePriorityTakeTurns(t *testing.T) {
	atMostOnce := func(all []outbox.Message) []outbox.Message {
		for i := range all {
			all[i].AtMostOnce = true
		}
		return all
	}
	for name, c := range map[string]struct {
		large, small []outbox.Message
		within       int
	}{
		"bulk":                  {tenant("large", 1000, outbox.PriorityBulk), tenant("small", 20, outbox.PriorityBulk), 300},
		"singles":               {atMostOnce(tenant("large", 300, 0)), atMostOnce(tenant("small", 20, 0)), 60},
		"of two forms":          {tenant("large", 1000, 0), atMostOnce(tenant("small", 10, 0)), 500},
		"none is one group":     {tenant("large", 1000, outbox.PriorityBulk), inGroup("", tenant("small", 20, outbox.PriorityBulk)...), 300},
		"behind what has none":  {inGroup("", tenant("large", 1000, outbox.PriorityBulk)...), tenant("small", 20, outbox.PriorityBulk), 300},
		"priority comes before": {tenant("small", 300, outbox.PriorityUrgent), tenant("large", 20, outbox.PriorityBulk), 320},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(t *testing.T, r *rig) {
				r.add(c.large...)
				time.Sleep(5 * time.Millisecond)
				r.add(c.small...)
				r.drain()
				assert.LessOrEqual(t, r.lastPlaceOf("small/"), c.within)
				assert.Len(t, slices.Compact(slices.Sorted(slices.Values(r.references()))), len(c.large)+len(c.small))
				assert.Len(t, r.srv.Emails(), len(c.large)+len(c.small))
			}, birdtest.WithQuota("email_batch", 2, time.Second), birdtest.WithQuota("email_send", 40, time.Second))
		})
	}
}

func TestGroups_ASmallOneJoinsWhileALargeOneIsSent(t *testing.T) {
	testkit.Long(t)
	virtual(t, func(t *testing.T, r *rig) {
		// Many groups have something for later, on either side of the two.
		var later []outbox.Message
		for i := range 1200 {
			m := tenant(fmt.Sprint([]string{"a", "m", "z"}[i%3], i), 1, outbox.PriorityBulk)[0]
			m.NotBefore = time.Now().Add(24 * time.Hour)
			later = append(later, m)
		}
		r.add(append(later, tenant("large", 2000, outbox.PriorityBulk)...)...)
		r.Start(t)
		r.usual(r.client).Start(t)
		r.awaitAccepted(300)
		before := len(r.srv.Emails())
		r.add(tenant("small", 20, outbox.PriorityBulk)...)
		r.awaitAccepted(2020)
		assert.LessOrEqual(t, r.lastPlaceOf("small/"), before+400)
		assert.Len(t, r.srv.Emails(), 2020)
	}, birdtest.WithQuota("email_batch", 1, time.Second))
}

func TestGroups_AStreamOfNewOnesDoesNotStarveTheOldest(t *testing.T) {
	testkit.Long(t)
	virtual(t, func(t *testing.T, r *rig) {
		single := func(key, group string) outbox.Message {
			return outbox.Message{Key: key, Params: email(key), Group: group, AtMostOnce: true}
		}
		r.add(single("old/1", ""), single("old/2", ""), single("old/3", ""))
		time.Sleep(time.Millisecond)
		r.add(single("order/000", "order/000"), single("order/001", "order/001"))
		r.Start(t)
		for i := 2; i < 200; i++ { // twice as fast as they go
			r.add(single(fmt.Sprintf("order/%03d", i), fmt.Sprintf("order/%03d", i)))
			time.Sleep(time.Second / 2)
		}
		assert.Contains(t, r.references(), "old/3")
	}, birdtest.WithQuota("email_send", 1, time.Second))
}

func TestRun_NoticesARestoreByTheGroupWhoseTurnItWas(t *testing.T) {
	testkit.Long(t)
	virtual(t, func(t *testing.T, r *rig) {
		r.add(tenant("z", 100, outbox.PriorityBulk)...)
		time.Sleep(time.Minute)
		r.add(tenant("a", 100, outbox.PriorityBulk)...)
		time.Sleep(time.Minute)
		restore, stop := r.backUp(), r.Start(t)
		r.awaitAccepted(100)
		stop()
		require.Equal(t, 100, r.lastPlaceOf("a/"), "the oldest have not gone")
		for i := range 300 { // so that the list's first page does not show them
			_, err := r.client.Email.Send(t.Context(), email(fmt.Sprint("other", i)))
			require.NoError(t, err)
		}

		restore()
		r.drain()
		assert.Len(t, r.srv.Emails(), 200+300)
	}, birdtest.WithQuota("email_batch", 1, time.Minute))
}

func (r *rig) groups(prefix string) []outbox.Group {
	r.t.Helper()
	groups, err := r.Groups(r.t.Context(), prefix)
	require.NoError(r.t, err)
	return groups
}

func TestGroups_ListsThoseUnderAPrefixWithTheirCounts(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.add(slices.Concat(
			inGroup("t/1/news", mailTo("ok", "er_1@harbor.dev"), mailTo("late bounce", "er_1@harbor.dev"), mailTo("partly", "er_1@harbor.dev", "er_2@harbor.dev"), message("silent"), mailTo("bad", "nobody")),
			inGroup("t/10/news", message("other")), inGroup("t/1%", message("percent")), inGroup("T/1/x", message("upper")), inGroup("t/1/é", message("accent")),
		)...)
		require.NoError(t, r.Pause(t.Context(), "t/1/later"))
		r.drain()
		for _, sent := range r.srv.Emails() {
			switch sent.Reference {
			case "ok":
				r.record(emailEvent("email.delivered", sent, "er_1", time.Now()))
			case "late bounce":
				r.record(emailEvent("email.delivered", sent, "er_1", time.Now()), emailEvent("email.bounced", sent, "er_1", time.Now()))
			case "partly":
				r.record(emailEvent("email.delivered", sent, "er_1", time.Now()), emailEvent("email.bounced", sent, "er_2", time.Now()))
			}
		}
		assert.Equal(t, []outbox.Group{
			{Name: "t/1/later", Paused: true, PausedBy: "t/1/later"},
			{Name: "t/1/news", Counts: outbox.Counts{Accepted: 4, Rejected: 1}, Deliveries: outbox.DeliveryCounts{Delivered: 1, Failed: 2, Partial: 1, Pending: 1}},
			{Name: "t/1/é", Counts: outbox.Counts{Accepted: 1}, Deliveries: outbox.DeliveryCounts{Pending: 1}},
		}, r.groups("t/1/"))
		assert.Len(t, r.groups(""), 6)
		assert.Len(t, r.groups("t/1%"), 1)
		assert.Empty(t, r.groups("t/\x00\xff"))

		page, err := r.Browse(t.Context(), outbox.Query{Group: "t/1/news", Delivery: outbox.DeliveryFailed})
		require.NoError(t, err)
		require.Len(t, page.Entries, 1)
		assert.Equal(t, "late bounce", page.Entries[0].Key)

		var many []outbox.Message
		for i := range 1000 {
			many = append(many, tenant(fmt.Sprint("many/", i), 1, 0)...)
		}
		r.add(many...)
		assert.Len(t, r.groups("many/"), 1000)
	})
}

// Each event comes before the answer to its send, or at the same moment.
func TestGroups_CountAStatusThatComesWithItsAcceptance(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		var (
			events sync.WaitGroup
			seen   sync.Map
		)
		client := r.srv.Client(option.WithHTTPClient(&http.Client{Transport: afterwards{r.srv.HTTPClient().Transport, func() {
			for i, sent := range r.srv.Emails() {
				if _, had := seen.LoadOrStore(sent.ID, true); !had {
					events.Go(func() {
						time.Sleep(time.Duration(i%25) * time.Millisecond)
						assert.NoError(t, r.Record(t.Context(), emailEvent("email.bounced", sent, "er_1", time.Now())))
					})
				}
			}
		}}}))
		r.add(tenant("g", 400, 0)...)
		r.usual(client, outbox.WithWorkers(8)).Settle(t)
		events.Wait()
		assert.Equal(t, outbox.DeliveryCounts{Failed: 400}, r.groups("")[0].Deliveries)
	})
}

// afterwards calls a function once each answer has come.
type afterwards struct {
	next http.RoundTripper
	then func()
}

func (a afterwards) RoundTrip(request *http.Request) (*http.Response, error) {
	defer a.then()
	return a.next.RoundTrip(request)
}

func TestGroups_StayRightThroughTransactionsReplacementAndTheRetention(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.DB) {
		r := newRig(t, db, db.Server())
		for i, finish := range []string{"commit", "rollback", "commit"} {
			tx := r.Begin(t)
			_, err := tx.Add(inGroup("a", message(fmt.Sprint(i)), message("again"))...)
			require.NoError(t, err)
			require.NoError(t, map[string]func() error{"commit": tx.Commit, "rollback": tx.Rollback}[finish]())
		}
		_, err := r.Replace(t.Context(), inGroup("b", message("again"))[0])
		require.NoError(t, err)
		r.drain()
		r.record(emailEvent("email.bounced", r.srv.Emails()[0], "er_1", time.Now()))
		groups := r.groups("")
		assert.Equal(t, []outbox.Counts{{Accepted: 2}, {Accepted: 1}}, []outbox.Counts{groups[0].Counts, groups[1].Counts})
		assert.Equal(t, 1, groups[0].Deliveries.Failed+groups[1].Deliveries.Failed)

		r.pass(31 * 24 * time.Hour)
		r.Start(t)
		dbtest.Until(t, "all are deleted", func() bool { return len(r.groups("")) == 0 })
		assert.Zero(t, db.Count("@bird_outbox_tallies")+db.Count("@bird_outbox_addresses"))
	})
}

func TestGroups_CountAStatusThatComesWhileItsAcceptanceCommits(t *testing.T) {
	t.Parallel()
	db := dbtest.Postgres(t)
	r := newRig(t, db, db.Server())
	db.Exec(`CREATE FUNCTION @linger() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			PERFORM set_config('application_name', TG_TABLE_SCHEMA, true), pg_sleep(1); RETURN NULL;
		END $$;
		CREATE CONSTRAINT TRIGGER linger AFTER INSERT ON @bird_outbox_links INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION @linger()`)
	r.add(tenant("g", 1, 0)...)
	r.Start(t)
	dbtest.Until(t, "it is committing", func() bool {
		return db.Count("pg_stat_activity WHERE application_name = '"+db.Schema+"'") > 0 || r.Count(t).Accepted > 0
	})
	r.record(emailEvent("email.bounced", r.srv.Emails()[0], "er_1", time.Now()))
	r.Settled(t)
	dbtest.Until(t, "it is counted", func() bool { return r.groups("")[0].Deliveries == outbox.DeliveryCounts{Failed: 1} })
}
