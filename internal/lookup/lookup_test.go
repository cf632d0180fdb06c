package lookup_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/lookup"
	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/transport"
)

const second = time.Second

var emails = channel.RouteOf(wire.Request{Method: http.MethodPost, Path: "/v1/email/messages"})

type row struct {
	ID        string    `json:"id"`
	Reference string    `json:"reference"`
	CreatedAt time.Time `json:"created_at"`
	listedAt  time.Time
}

// list is one of Bird's, with a watcher on it.
type list struct {
	*lookup.Watcher
	start time.Time
	// spoil, if set, is given each reply with its number, from 1.
	spoil func(ctx context.Context, number int, reply *lookup.Reply, timeout time.Duration)

	mu   sync.Mutex
	rows []row
	// reads has when each began, and its filter.
	reads []string
}

func withList(t *testing.T, test func(*testing.T, *list)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		l := &list{start: time.Now()}
		l.Watcher = lookup.NewLists(l.read, 8*second).Watcher(emails.List())
		test(t, l)
	})
}

func (l *list) add(count int, reference string, lag time.Duration) (last row) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for range count {
		last = row{fmt.Sprint("em_", len(l.rows)), reference, time.Now(), time.Now().Add(lag)}
		l.rows = slices.Insert(l.rows, 0, last)
	}
	return last
}

func (l *list) read(ctx context.Context, path string, timeout time.Duration) lookup.Reply {
	address, _ := url.Parse(path)
	reference := address.Query().Get("reference")
	from, _ := strconv.Atoi(address.Query().Get("starting_after"))
	l.mu.Lock()
	l.reads = append(l.reads, time.Since(l.start).String()+reference)
	number := len(l.reads)
	var page struct {
		Data []row  `json:"data"`
		Next string `json:"next_cursor,omitempty"`
	}
	page.Data = slices.DeleteFunc(slices.Clone(l.rows), func(r row) bool { return r.listedAt.After(time.Now()) || reference != "" && r.Reference != reference })[from:]
	l.mu.Unlock()
	if len(page.Data) > wire.MaxPageSize {
		page.Data, page.Next = page.Data[:wire.MaxPageSize], strconv.Itoa(from+wire.MaxPageSize)
	}
	body, _ := json.Marshal(page)
	reply := lookup.Reply{Response: transport.Response{Status: http.StatusOK, Body: body}}
	if l.spoil != nil {
		l.spoil(ctx, number, &reply, timeout)
	}
	return reply
}

func sought(key string) proof.Sought {
	return proof.Sought{
		Sent: []proof.Outline{{Reference: key}}, Keys: []string{key}, UniqueKey: true,
		Doubt: proof.Period{From: time.Now(), To: time.Now().Add(wire.KeyLifetime)},
	}
}

// await looks from a second on, until it has proof or a whole reading after the wait.
func await(ctx context.Context, s *lookup.Search, wait time.Duration) lookup.Result {
	defer s.Leave()
	for at, due := time.Now().Add(second), time.Now().Add(wait); ; {
		found := s.Look(ctx, at, due)
		if found.Sight == doubt.Proof || found.Sight == doubt.TooMuch || !found.AsOf.Before(due) || ctx.Err() != nil {
			return found
		}
	}
}

func TestWatcher_ReadsTheNewestPageEachSecond(t *testing.T) {
	withList(t, func(t *testing.T, l *list) {
		listed := l.add(1, "k", 2500*time.Millisecond)
		found := await(t.Context(), l.Search(sought("k")), 5*second)
		require.Equal(t, doubt.Proof, found.Sight)
		assert.Equal(t, listed.ID, found.Proof[0].ID)
		assert.Equal(t, 2*second, found.Lag, "it was last missing then")
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"1s", "2s", "3s"}, l.reads, "and none once nobody waits")
	})
}

func TestWatcher_FiltersForASearchThatNoPageClears(t *testing.T) {
	withList(t, func(t *testing.T, l *list) {
		search := l.Search(sought("k"))
		l.add(1, "k", 0)
		l.add(1000, "another", 0)
		assert.Equal(t, doubt.Proof, await(t.Context(), search, 2500*time.Millisecond).Sight)
		assert.Equal(t, []string{"1s", "2s", "2.5sk"}, l.reads)
	})
}

func TestWatcher_SharesPagesAmongABurst(t *testing.T) {
	withList(t, func(t *testing.T, l *list) {
		var searches sync.WaitGroup
		for i := range 600 {
			want, key := []doubt.Sight{doubt.Nothing, doubt.Proof}[i%2], fmt.Sprint("k", i)
			l.add(i%2, key, 0)
			searches.Go(func() { assert.Equal(t, want, await(t.Context(), l.Search(sought(key)), 5*second).Sight) })
		}
		searches.Wait()
		assert.Less(t, len(l.reads), 10)
	})
}

func TestWatcher_WalksDownOnceForABatchWhileAnotherWantsTheNewestPage(t *testing.T) {
	for name, c := range map[string]struct {
		rowsApart, takes time.Duration
		mostReads        int
	}{
		"pages reach it":          {10 * time.Millisecond, 300 * time.Millisecond, 30},
		"filters have to":         {0, 300 * time.Millisecond, 25 + 100},
		"filters have to, slowly": {0, 2 * second, 25 + 2*100},
	} {
		withList(t, func(t *testing.T, l *list) {
			l.spoil = func(context.Context, int, *lookup.Reply, time.Duration) { time.Sleep(c.takes) }
			batch := sought("k0")
			for i := 1; i < 100; i++ {
				key := fmt.Sprint("k", i)
				batch.Sent, batch.Keys = append(batch.Sent, proof.Outline{Reference: key}), append(batch.Keys, key)
			}
			for range 30 * wire.MaxPageSize {
				l.add(1, "another", 0)
				time.Sleep(c.rowsApart)
			}

			began := time.Now()
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
			var other sync.WaitGroup
			other.Go(func() { await(ctx, l.Search(sought("not due")), time.Hour) })
			assert.NotZero(t, await(ctx, l.Search(batch), 0).AsOf, name)
			newestPages := int(time.Since(began) / second)
			cancel()
			other.Wait()
			assert.LessOrEqual(t, len(l.reads)-newestPages, c.mostReads, name)
		})
	}
}

func TestWatcher_GoesOnAfterAReadThatFailsOrIsSilent(t *testing.T) {
	withList(t, func(t *testing.T, l *list) {
		l.spoil = func(ctx context.Context, number int, reply *lookup.Reply, _ time.Duration) {
			if number == 3 {
				<-ctx.Done()
			}
			if number <= 3 {
				*reply = lookup.Reply{Err: errors.New("down"), Sight: doubt.Failing}
			}
		}
		assert.Equal(t, doubt.Nothing, await(t.Context(), l.Search(sought("k")), 0).Sight)
		assert.Equal(t, []string{"0sk", "100msk", "300msk", "1.3sk"}, l.reads)
	})
}

func TestWatcher_GivesASlowListLonger(t *testing.T) {
	withList(t, func(t *testing.T, l *list) {
		const takes = 10 * second
		l.spoil = func(_ context.Context, _ int, reply *lookup.Reply, timeout time.Duration) {
			if time.Sleep(min(takes, timeout)); timeout < takes {
				*reply = lookup.Reply{Err: errors.New("timeout"), Sight: doubt.Failing, TimedOut: true}
			}
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		assert.Equal(t, doubt.Nothing, await(ctx, l.Search(sought("k")), 0).Sight)
	})
}

func TestWatcher_SpreadsItsReadsOverTheQuotasWindow(t *testing.T) {
	withList(t, func(t *testing.T, l *list) {
		l.spoil = func(_ context.Context, number int, reply *lookup.Reply, _ time.Duration) {
			reply.Quota = lookup.Quota{Size: 10, Left: 10 - number, Window: 80 * second, ResetAt: l.start.Add(80 * second)}
		}
		for range 6 {
			await(t.Context(), l.Search(sought("k")), 0)
		}
		assert.Equal(t, []string{"0sk", "0sk", "0sk", "10sk", "20sk", "30sk"}, l.reads)
	})
}

func TestSearch_IsBehindWhileItsWitnessIsMissing(t *testing.T) {
	withList(t, func(t *testing.T, l *list) {
		answer, _ := json.Marshal(l.add(1, "earlier", 20*second))
		l.Accepted(emails, transport.Response{Body: answer}, time.Now(), time.Now())
		search := l.Search(sought("k"))
		search.TakeWitness(time.Now())

		ctx, cancel := context.WithTimeout(t.Context(), 10*second)
		defer cancel()
		found := await(ctx, search, 5*second)
		assert.Equal(t, doubt.Behind, found.Sight)
		assert.Zero(t, found.AsOf)

		found = await(t.Context(), search, 0)
		assert.Equal(t, doubt.Nothing, found.Sight)
		assert.Equal(t, 20*second, time.Since(l.start))
		assert.Equal(t, 19*second, found.Lag)
	})
}

// A batch's answer does not say when its messages were created, and its Date can be later than every row.
func TestSearch_TellsAWitnessThatIsFurtherDownFromOneThatIsMissing(t *testing.T) {
	for name, c := range map[string]struct {
		lag       time.Duration
		laterRows int
		want      doubt.Sight
	}{
		"on the newest page": {0, wire.MaxPageSize - 1, doubt.Nothing},
		"further down":       {0, wire.MaxPageSize, doubt.Nothing},
		"missing":            {time.Hour, wire.MaxPageSize - 1, doubt.Behind},
	} {
		withList(t, func(t *testing.T, l *list) {
			l.add(2*wire.MaxPageSize, "earlier", 0)
			time.Sleep(time.Minute)
			began := time.Now()
			answer, _ := json.Marshal(map[string]string{"id": l.add(1, "witness", c.lag).ID})
			l.add(c.laterRows, "later", 0)
			time.Sleep(3 * second)
			header := http.Header{"Date": {time.Now().UTC().Format(http.TimeFormat)}}
			l.Accepted(emails, transport.Response{Header: header, Body: answer}, began, time.Now())

			search := l.Search(sought("k"))
			search.TakeWitness(time.Now())
			ctx, cancel := context.WithTimeout(t.Context(), 10*second)
			defer cancel()
			assert.Equal(t, c.want, await(ctx, search, 5*second).Sight, name)
		})
	}
}

func TestSearch_GivesUpOnAFilterWithTooManyRows(t *testing.T) {
	withList(t, func(t *testing.T, l *list) {
		shared := sought("k")
		shared.Sent[0] = proof.Outline{Reference: "shared", MetadataKey: "k"}
		for i := range 1001 {
			shared.Others = append(shared.Others, fmt.Sprint("em_", i))
		}
		l.add(1001, "shared", 0)
		assert.Equal(t, doubt.TooMuch, await(t.Context(), l.Search(shared), 0).Sight)
		_, err := lookup.ReadAll(t.Context(), emails.List(), shared, l.read)
		require.ErrorIs(t, err, lookup.ErrTooMuch)
		assert.Len(t, l.reads, 2*10)
	})
}
