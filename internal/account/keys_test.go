package account_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/internal/account"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/wire"
)

var (
	start   = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	own     account.Name
	inDoubt = doubt.Record{Since: start}
)

func request(key, body string) wire.Request {
	return wire.Request{Key: key, Path: "/v1/email/messages", Body: []byte(body)}
}

func TestKeys_TellOneRequestUnderAKeyFromAnother(t *testing.T) {
	ids := []string{"em_1"}
	for name, row := range map[string]struct {
		known doubt.Record
		ids   []string
		// same is for equal bytes, and other for any others.
		same, other account.History
	}{
		"refused":    {},
		"accepted":   {inDoubt, ids, account.History{Known: inDoubt, IDs: ids, Answered: true}, account.History{Others: ids}},
		"in doubt":   {inDoubt, nil, account.History{Known: inDoubt}, account.History{Contested: true}},
		"a conflict": {doubt.Record{Since: start, Conflict: true}, nil, account.History{Known: doubt.Record{Since: start, Conflict: true}}, account.History{}},
	} {
		var keys account.Keys
		use := keys.Begin(own, request("k", "a"), start)
		assert.True(t, keys.History(own, request("k", "b")).Contested, "%s: while it runs", name)
		use.Note(row.known)
		use.End(row.ids, true)

		assert.Equal(t, row.same, keys.History(own, request("k", "a")), name)
		assert.Equal(t, row.other, keys.History(own, request("k", "b")), name)
		assert.Zero(t, keys.History(own, request("j", "a")), name)
		assert.Zero(t, keys.History(account.NameOf("another's"), request("k", "a")), name)
	}
}

func TestKeys_ForgetAfterThreeHoursOrTenThousandMore(t *testing.T) {
	for _, row := range []struct {
		more       int
		after      time.Duration
		remembered bool
	}{{9_999, 3*time.Hour - time.Second, true}, {10_000, 0, false}, {1, 3 * time.Hour, false}} {
		var keys account.Keys
		keys.Begin(own, request("k", "a"), start).Note(inDoubt)
		for i := range row.more {
			keys.Begin(own, request(strconv.Itoa(i), "a"), start.Add(row.after)).End(nil, false)
		}
		assert.Equal(t, row.remembered, keys.History(own, request("k", "a")).Known.InDoubt(), "%+v", row)
	}
}
