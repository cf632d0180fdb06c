package birdtest_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
)

func TestWithRandomListLag_ListsRowsOutOfOrder(t *testing.T) {
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		for range 100 {
			call{body: email}.on(t, srv)
		}
		page := func() string { return call{method: "GET", path: messages + "?limit=100"}.on(t, srv).body }
		time.Sleep(time.Second)
		atTheMedian, gaps := page(), 0
		for i, sent := range srv.Emails()[1:] {
			if strings.Contains(atTheMedian, sent.ID) && !strings.Contains(atTheMedian, srv.Emails()[i].ID) {
				gaps++
			}
		}
		assert.InDelta(t, 50, strings.Count(atTheMedian, `"em_`), 12)
		assert.Greater(t, gaps, 10)

		time.Sleep(time.Minute)
		assert.Equal(t, 100, strings.Count(page(), `"em_`))
	}, birdtest.WithRandomListLag(1, time.Second, 1))

	_, err := birdtest.Start(birdtest.WithRandomListLag(1, time.Second, -1))
	assert.ErrorContains(t, err, "negative")
}

func TestWithClockOffset_ShowsInEveryTime(t *testing.T) {
	const offset = -7 * time.Minute
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		date, err := http.ParseTime(call{body: email}.on(t, srv).header.Get("Date"))
		require.NoError(t, err)
		assert.Equal(t, offset, time.Until(date))
		assert.Equal(t, offset, time.Until(srv.Emails()[0].CreatedAt))
	}, birdtest.WithClockOffset(offset))
}
