package plan_test

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

var start = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

const (
	singles = "POST /v1/email/messages"
	batches = "POST /v1/email/batches"
)

// at returns a moment after the start. Its wire keys are new1, new2 and so on.
func at(d time.Duration) plan.Moment {
	n := 0
	return plan.Moment{Now: start.Add(d), Rules: plan.Rules{
		ListLag: 10 * time.Second, Lease: 30 * time.Second, LongestBackoff: 2 * time.Minute,
		NewKey: func() string {
			n++
			return fmt.Sprint("new", n)
		},
	}}
}

// change alters an entry for a test.
type change func(*model.Entry)

func held(e *model.Entry)          { e.Paused = true }
func unwanted(e *model.Entry)      { e.CancelWanted = true }
func wasUnresolved(e *model.Entry) { e.WasUnresolved = true }
func accepted(e *model.Entry)      { e.State = model.Accepted }
func urgent(e *model.Entry)        { e.Terms.Priority = model.Urgent }

func expires(d time.Duration) change {
	return func(e *model.Entry) { e.Terms.ExpiresAt = start.Add(d) }
}

func entry(key, path string, changes []change) model.Entry {
	content := model.ContentOf(wire.Request{Key: key, Method: http.MethodPost, Path: path, Body: fmt.Appendf(nil, `{"text":"Hello.","reference":%q}`, key)})
	e := model.Entry{
		Key: key, WireKey: key, State: model.Pending, CreatedAt: start, StateSince: start, Content: content, Terms: model.Terms{Packing: content.Packing()},
	}
	for _, c := range changes {
		c(&e)
	}
	return e
}

func email(key string, changes ...change) model.Entry {
	return entry(key, "/v1/email/messages", changes)
}

// call has the key "a", and no mark.
func call(changes ...change) model.Entry { return entry("a", "/v1/voice/calls", changes) }

func alone(e model.Entry) model.Parcel {
	p := model.Alone(e, e.Key, start)
	p.Request.Step = model.First
	return p
}

func batch(form model.Form, entries ...model.Entry) model.Parcel {
	return model.Gather(model.Request{WireKey: "batch", Form: form, Step: model.First, DueAt: start}, entries)
}

// doubted returns the parcel after one attempt at the start, which got a 500.
func doubted(p model.Parcel) model.Parcel {
	p.Request.Step, p.Request.Attempts = model.Look, 1
	p.Request.Doubt = doubt.State{Record: doubt.Record{Since: start, Ended: start, Until: start, Ending: doubt.ServerError}, Runs: 1}
	return p
}

// summary spells parcels, as in "a canceled; new1[b c] first".
func summary(parcels []model.Parcel) string {
	var parts []string
	for _, p := range parcels {
		if !p.HasRequest() {
			for _, e := range p.Entries {
				parts = append(parts, e.Key+" "+string(e.State))
			}
			continue
		}
		part := fmt.Sprint(p.Request.WireKey, p.Keys(), " ", [...]string{model.Look: "look", model.Resend: "resend", model.First: "first", model.Wait: "wait"}[p.Request.Step])
		if p.Request.Paused {
			part += " paused"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ")
}
