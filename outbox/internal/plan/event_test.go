package plan_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

func TestAnnounced(t *testing.T) {
	one := doubted(alone(email("a")))
	conflicted := doubted(alone(email("a", func(e *model.Entry) { e.ConflictAt = start })))
	for name, c := range map[string]struct {
		parcel model.Parcel
		lane   string
		at     time.Duration
		want   string
	}{
		"inside the doubt":     {one, singles, time.Second, "a accepted"},
		"one of a batch":       {doubted(batch(model.Packed, email("a"), email("b"))), singles, time.Second, "a accepted; batch[b] look"},
		"before the doubt":     {one, singles, -time.Hour, "a[a] look"},
		"after it":             {one, singles, 5 * time.Hour, "a[a] look"},
		"of another channel":   {one, "POST /v1/sms/messages", time.Second, "a[a] look"},
		"with no doubt":        {alone(email("a")), singles, time.Second, "a[a] first"},
		"after a key conflict": {conflicted, singles, time.Minute, "a[a] look"},
	} {
		events := map[string][]plan.Announcement{"a": {{MessageID: "em_1", Lane: c.lane, At: start.Add(c.at)}}}
		assert.Equal(t, c.want, summary(plan.Announced(c.parcel, events, at(time.Minute))), name)
	}
}

func TestStatusOf(t *testing.T) {
	const delivered, failed = model.DeliveryDelivered, model.DeliveryFailed
	word := func(messageID, recipientID, address string, fate model.DeliveryStatus, rank int) model.Report {
		return model.Report{MessageID: messageID, RecipientID: recipientID, Address: address, Delivery: fate}.Weighed(rank)
	}
	ida, bo := word("em_1", "er_1", "ida@harbor.dev", delivered, 1), word("em_1", "er_2", "bo@harbor.dev", failed, 2)
	for name, c := range map[string]struct {
		state   model.State
		reports []model.Report
		want    model.DeliveryStatus
		people  int
	}{
		"unresolved":               {model.Unresolved, nil, model.DeliveryPending, 0},
		"expired":                  {model.Expired, nil, failed, 0},
		"canceled":                 {model.Canceled, nil, model.DeliveryCanceled, 0},
		"word of one of two":       {model.Accepted, []model.Report{ida}, model.DeliveryPending, 1},
		"of both":                  {model.Accepted, []model.Report{ida, bo}, model.DeliveryPartial, 2},
		"of one under two ids":     {model.Accepted, []model.Report{ida, word("em_1", "er_3", "Ida@harbor.dev", delivered, 1)}, model.DeliveryPending, 1},
		"a late bounce":            {model.Accepted, []model.Report{word("em_1", "er_3", "ida@harbor.dev", failed, 2), ida, bo}, failed, 2},
		"a second run that got in": {model.Accepted, []model.Report{ida, bo, word("em_2", "er_4", "bo@harbor.dev", delivered, 1)}, delivered, 2},
	} {
		fate, people := plan.StatusOf(model.Entry{State: c.state, Content: model.Content{Recipients: 2}}, c.reports)
		assert.Equal(t, c.want, fate, name)
		assert.Len(t, people, c.people, name)
	}
}
