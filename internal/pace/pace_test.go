package pace_test

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/internal/pace"
)

const emails = "/v1/email/messages"

func limit(left, seconds int) http.Header {
	return http.Header{"Ratelimit": {fmt.Sprintf(`"send";r=%d;t=%d`, left, seconds)}, "Ratelimit-Policy": {`"send";q=10;w=60`}}
}

// call takes a turn, and has Bird answer with some headers.
func call(t *testing.T, p *pace.Pacer, path string, answer http.Header) {
	t.Helper()
	var turn pace.Turn
	ok, _ := p.Wait(t.Context(), &turn, http.MethodPost, path, pace.Limits{})
	assert.True(t, ok)
	p.Done(&turn, http.StatusAccepted, answer, 0)
}

func TestRoomOf(t *testing.T) {
	now := time.Now()
	for name, row := range map[string]struct {
		limit, policy string
		want          pace.Room
	}{
		"both":            {`"a";r=3;t=20`, `"a";q=10;w=60`, pace.Room{Left: 3, ResetAt: now.Add(20 * time.Second), Quota: 10, Window: time.Minute}},
		"no reset":        {`"a";r=3`, `"a";q=10;w=60`, pace.Room{Left: 3, ResetAt: now.Add(time.Minute), Quota: 10, Window: time.Minute}},
		"the least left":  {`"a";r=3;t=20, "b";r=1;t=1`, `"a";q=10;w=60, "b";q=2;w=1`, pace.Room{Left: 1, ResetAt: now.Add(time.Second), Quota: 2, Window: time.Second}},
		"no policy":       {`"a";r=3;t=20`, "", pace.Room{}},
		"of bytes":        {`"a";r=3;t=20`, `"a";q=10;w=60;qu="content-bytes"`, pace.Room{}},
		"past its window": {`"a";r=3;t=90`, `"a";q=10;w=60`, pace.Room{}},
		"malformed":       {`"a";r=many`, `"a";q=10;w=60`, pace.Room{}},
	} {
		assert.Equal(t, row.want, pace.RoomOf(http.Header{"Ratelimit": {row.limit}, "Ratelimit-Policy": {row.policy}}, now), name)
	}
}

func TestWait_ServesTheLineInOrderOnceTheWindowOpens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p pace.Pacer
		start, served := time.Now(), make(chan int, 3)
		call(t, &p, emails, limit(0, 20))
		var callers sync.WaitGroup
		for i := range cap(served) {
			callers.Go(func() {
				var turn pace.Turn
				p.Wait(t.Context(), &turn, http.MethodPost, emails, pace.Limits{})
				served <- i
				p.Done(&turn, http.StatusAccepted, limit(0, 60), 0)
			})
			synctest.Wait()
		}
		call(t, &p, "/v1/sms/messages", nil)
		assert.Zero(t, time.Since(start), "another endpoint has another line")

		callers.Wait()
		assert.Equal(t, []int{0, 1, 2}, []int{<-served, <-served, <-served})
		assert.Equal(t, 140*time.Second, time.Since(start))
	})
}

func TestWait_GivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p pace.Pacer
		start := time.Now()
		call(t, &p, emails, limit(0, 20))
		for _, limits := range []pace.Limits{{Deadline: start.Add(19 * time.Second)}, {Since: start, Patience: 19 * time.Second}} {
			ok, comeBack := p.Wait(t.Context(), new(pace.Turn), http.MethodPost, emails, limits)
			require.False(t, ok)
			assert.Equal(t, start.Add(20*time.Second), comeBack)
			assert.Zero(t, time.Since(start), "at once")
		}

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		var turn pace.Turn
		ok, _ := p.Wait(ctx, &turn, http.MethodPost, emails, pace.Limits{})
		assert.False(t, ok)
		assert.Equal(t, time.Second, turn.Waited)
	})
}

func TestDone_TakesNoLateAnswerForNews(t *testing.T) {
	var (
		p             pace.Pacer
		first, second pace.Turn
	)
	p.Wait(t.Context(), &first, http.MethodPost, emails, pace.Limits{})
	p.Wait(t.Context(), &second, http.MethodPost, emails, pace.Limits{})
	p.Done(&second, http.StatusAccepted, limit(4, 20), 0)
	p.Done(&first, http.StatusAccepted, limit(5, 20), 0)
	assert.Equal(t, 4, p.Room(http.MethodPost, emails).Left)
}

func TestBackoff_DoublesUpToItsMaximum(t *testing.T) {
	waits := pace.Backoff{Initial: time.Second, Max: 10 * time.Second}
	for _, nominal := range []float64{1, 2, 4, 8, 8, 8} {
		assert.InEpsilon(t, nominal, waits.Next().Seconds(), pace.Jitter+0.001)
	}
}
