package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/webhook"
)

// Half of the entries are one newsletter, which is on the console's first page. The rest are of 199 other tenants.
const (
	largeGroup = "tenant/000"
	archive    = "archive@harbor.dev"
)

func reader(i int) string { return fmt.Sprint("reader", i, "@harbor.dev") }

func (s store) addTenants(from, n int) {
	var messages []outbox.Message
	for i := from; i < from+n; i++ {
		params, group := small(i), fmt.Sprintf("tenant/%03d", 1+i%199)
		if params.To = []string{reader(i)}; i%2 == 0 {
			params.Bcc, group = []string{archive}, largeGroup
		}
		messages = append(messages, outbox.Message{Key: keyOf(i), Params: params, Priority: outbox.PriorityBulk, Group: group})
	}
	for chunk := range slices.Chunk(messages, 10_000) {
		must(s.box.Add(context.Background(), chunk...))
	}
}

// report has every message delivered, but for one in 10, which bounces.
func (t *tour) report() {
	ctx := context.Background()
	share(t.size, 16, func(i int) {
		event := webhook.Event{Type: webhook.EmailDelivered, Timestamp: time.Now(), Email: &webhook.EmailData{EmailID: fmt.Sprint("em_", i), Recipient: reader(i)}}
		if i%10 == 0 {
			event.Type = webhook.EmailBounced
		}
		check(t.box.Record(ctx, &event))
	})
	if got := must(t.box.GroupDeliveryCounts(ctx, largeGroup)); got.Delivered != t.size*4/10 || got.Failed != t.size/10 {
		check(fmt.Errorf("the large group's counts are %+v", got))
	}
}

// acceptByNumber is [acceptAll] that gives each email the number of its key as its id.
func acceptByNumber(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		acceptAll(w, r)
		return
	}
	var batch struct {
		Reference string
		Messages  []struct{ Reference string }
	}
	check(json.NewDecoder(r.Body).Decode(&batch))
	w.WriteHeader(http.StatusAccepted)
	if batch.Messages == nil {
		fmt.Fprintf(w, `{"id":"em_%s"}`, strings.TrimPrefix(batch.Reference, "receipt/"))
		return
	}
	items := make([]string, len(batch.Messages))
	for i, m := range batch.Messages {
		items[i] = fmt.Sprintf(`{"id":"em_%s"}`, strings.TrimPrefix(m.Reference, "receipt/"))
	}
	fmt.Fprintf(w, `{"data":[%s]}`, strings.Join(items, ","))
}
