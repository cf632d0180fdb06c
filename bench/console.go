package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/console"
	"github.com/oncebird/bird/webhook"
)

// Half of the entries are one newsletter, which is on the console's first page. The rest are of 199 other tenants.
const (
	largeGroup = "tenant/000"
	archive    = "archive@harbor.dev"
)

var consolePages = []struct{ title, query string }{
	{"The first page", ""},
	{"A search for an address", "q=" + url.QueryEscape(reader(77_777))},
	{"A search for an address that has half of the entries", "q=" + archive},
	{"A search for a key, which opens the entry", "q=" + keyOf(77_776)},
	{"A search for one of Bird's ids", "q=em_77776"},
	{"A search for a prefix of all groups", "q=tenant"},
	{"The group that has half of the entries", "group=" + largeGroup},
	{"Its bounces", "group=" + largeGroup + "&fate=failed"},
	{"All pending entries", "state=pending"},
	{"A late page of the accepted ones", "state=accepted&after=" + fmt.Sprint(time.Now().Add(time.Hour).UnixMilli(), "/", keyOf(5))},
	{"The confirmation of erasing that group", "do=erase&group=" + largeGroup},
}

func reader(i int) string { return fmt.Sprint("reader", i, "@harbor.dev") }

func consoles() {
	srv := httptest.NewServer(http.HandlerFunc(acceptByNumber))
	defer srv.Close()
	names, columns := storeNames(), []string{"With 200,000 entries: the slowest of 5 loads"}
	rows := make([][]string, len(consolePages))
	for _, name := range names {
		s := stores[name](setup{url: srv.URL}.client())
		handler := console.Handler(s.box, console.WithActions())
		for _, phase := range []struct {
			name  string
			reach func()
		}{{"all pending", s.addTenants}, {"all sent", s.sendAndReport}} {
			phase.reach()
			columns = append(columns, name+", "+phase.name)
			for i, page := range consolePages {
				rows[i] = append(rows[i], fmt.Sprint(slowestLoad(handler, page.query).Milliseconds(), " ms"))
			}
		}
		s.close()
	}
	table(columns...)
	for i, cells := range rows {
		row(append([]string{consolePages[i].title}, cells...)...)
	}
}

func slowestLoad(handler http.Handler, query string) (slowest time.Duration) {
	for range 5 {
		answer, start := httptest.NewRecorder(), time.Now()
		handler.ServeHTTP(answer, httptest.NewRequestWithContext(context.Background(), http.MethodGet, "/?"+query, nil))
		if slowest = max(slowest, time.Since(start)); answer.Code != http.StatusOK {
			check(fmt.Errorf("the console answers ?%s with %d", query, answer.Code))
		}
	}
	return slowest
}

func (s store) addTenants() {
	messages := make([]outbox.Message, largeBacklog)
	for i := range messages {
		params, group := small(i), fmt.Sprintf("tenant/%03d", 1+i%199)
		if params.To = []string{reader(i)}; i%2 == 0 {
			params.Bcc, group = []string{archive}, largeGroup
		}
		messages[i] = outbox.Message{Key: keyOf(i), Params: params, Priority: outbox.PriorityBulk, Group: group}
	}
	for chunk := range slices.Chunk(messages, 10_000) {
		must(s.box.Add(context.Background(), chunk...))
	}
}

// sendAndReport has every message delivered, but for one in 10, which bounces.
func (s store) sendAndReport() {
	ctx := context.Background()
	check(s.box.Drain(ctx))
	share(largeBacklog, 256, func(i int) {
		event := webhook.Event{Type: webhook.EmailDelivered, Timestamp: time.Now(), Email: &webhook.EmailData{EmailID: fmt.Sprint("em_", i), Recipient: reader(i)}}
		if i%10 == 0 {
			event.Type = webhook.EmailBounced
		}
		check(s.box.Record(ctx, &event))
	})
	if got := must(s.box.GroupDeliveryCounts(ctx, largeGroup)); got != (outbox.DeliveryCounts{Delivered: largeBacklog * 4 / 10, Failed: largeBacklog / 10}) {
		check(fmt.Errorf("the large group's fates are %+v", got))
	}
}

// acceptByNumber is [acceptAll] that gives each email of a batch the number of its key as its id.
func acceptByNumber(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		acceptAll(w, r)
		return
	}
	var batch struct{ Messages []struct{ Reference string } }
	check(json.NewDecoder(r.Body).Decode(&batch))
	items := make([]string, len(batch.Messages))
	for i, m := range batch.Messages {
		items[i] = fmt.Sprintf(`{"id":"em_%s"}`, strings.TrimPrefix(m.Reference, "receipt/"))
	}
	w.WriteHeader(http.StatusAccepted)
	fmt.Fprintf(w, `{"data":[%s]}`, strings.Join(items, ","))
}
