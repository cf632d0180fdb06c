package console

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/display"
	"github.com/oncebird/bird/outbox/internal/hidden"
)

// This file has the page that counts what was added between two times, and its action.

// addedForm has the fields as they were typed.
type addedForm struct {
	Since, Until, Group string
	Channel             guard.Channel
}

// Channels are those to choose from.
func (addedForm) Channels() []guard.Channel { return channel.Names }

func addedFormOf(q url.Values) addedForm {
	return addedForm{Since: q.Get("added"), Until: q.Get("until"), Group: q.Get("within_group"), Channel: guard.Channel(q.Get("channel"))}
}

type addedView struct {
	Form addedForm
	// Flaw is why the form cannot be used. The rest is then zero.
	Flaw string
	outbox.Added
	Tiles []tile
	// CancelLink is empty if nothing is pending.
	CancelLink string
}

// added reads a form. Its times are fixed by that, so that a link to it takes nothing which is added later.
func (c *console) added(ctx context.Context, form addedForm) (outbox.Added, error) {
	a, err := display.ParseAdded(form.Since, form.Until, string(form.Channel), form.Group)
	if err != nil {
		return a, refusal{http.StatusBadRequest, err.Error()}
	}
	header, err := hidden.Of(c.box).Header(ctx, c.box)
	if err != nil {
		return a, err
	}
	a.Until = wire.Earliest(a.Until, wire.Latest(header.Clock.Now, a.Since))
	return a, nil
}

// pairsOf returns the names and values of a link to some entries.
func pairsOf(a outbox.Added) []string {
	return []string{
		"added", a.Since.UTC().Format(time.RFC3339Nano), "until", a.Until.UTC().Format(time.RFC3339Nano), "channel", string(a.Channel), "within_group", a.Group,
	}
}

func (c *console) showAdded(ctx context.Context, q url.Values) (view, error) {
	v := &addedView{Form: addedFormOf(q)}
	page := view{Title: "What was added", Added: v, Refreshes: true}
	var n outbox.Counts
	a, err := c.added(ctx, v.Form)
	if err == nil {
		n, err = c.box.CountAdded(ctx, a)
	}
	if err != nil && statusOf(err) == http.StatusBadRequest {
		v.Flaw, page.status, page.Refreshes = sentenceOf(err), http.StatusBadRequest, false
		return page, nil
	}
	v.Added = a
	for _, t := range tilesOf(n, "", "") {
		t.Link = "" // no listing has just these
		v.Tiles = append(v.Tiles, t)
	}
	if n.Pending > 0 {
		v.CancelLink = link(append(pairsOf(a), "do", cancel.name)...)
	}
	return page, err
}

func addedInWords(a outbox.Added) string {
	words := fmt.Sprintf("what was added from %s to %s UTC", a.Since.UTC().Format(time.DateTime), a.Until.UTC().Format(time.DateTime))
	if a.Channel != "" {
		words += ", of the channel " + string(a.Channel)
	}
	if a.Group != "" {
		words += ", in " + a.Group
	}
	return words
}
