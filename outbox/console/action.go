package console

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/oncebird/bird/outbox"
)

// An action is asked for by a link, whose page says what it will do. Only that page's form does it.

var (
	errReadOnly = refusal{http.StatusForbidden, "this console only reads"}
	errNoAction = refusal{http.StatusBadRequest, "there is no such action"}
	errNoGroup  = refusal{http.StatusNotFound, "there is no such group"}
	errChanged  = refusal{http.StatusConflict, "nothing was done, as the entry has changed since the confirmation was shown; look at it again"}
)

// confirmation is an action that is ready to be done.
type confirmation struct {
	Question, Button string
	// Effect is what it does. Risk says what can go twice, or be lost.
	Effect string
	Risk   callout
	Danger bool
	// AsksForIDs adds a field for Bird's ids.
	AsksForIDs bool
	// Fields say what it is about, and pin that to what the person has seen.
	Fields url.Values
	// Back is the page that it came from, and Then the one that follows it.
	Back, Then string

	// do returns what it has done, also with an error.
	do func(context.Context) (string, error)
}

func (c *console) prepare(ctx context.Context, fields url.Values) (*confirmation, error) {
	switch {
	case fields.Has("key"):
		return c.onEntry(ctx, fields)
	case fields.Has("address"):
		return c.onAddress(ctx, fields)
	case fields.Has("state"):
		return c.onSelection(ctx, fields)
	case fields.Has("added"):
		return c.onAdded(ctx, fields)
	case fields.Has("all"):
		return c.onAll(fields)
	}
	return c.onGroup(ctx, fields)
}

func (c *console) confirm(ctx context.Context, q url.Values) (view, error) {
	q.Del("seen")
	asked, err := c.prepare(ctx, q)
	return view{Title: "Confirm", Confirmation: asked}, err
}

// act does an action, and shows the page of the request's query with what came of it.
func (c *console) act(r *http.Request) (view, error) {
	if err := r.ParseForm(); err != nil || !r.PostForm.Has("seen") {
		return view{}, refusal{http.StatusBadRequest, "an action has to come from its confirmation"}
	}
	asked, err := c.prepare(r.Context(), r.PostForm)
	if err != nil {
		return view{}, err
	}
	// A browser that leaves must not stop a long action half way.
	done, err := asked.do(context.WithoutCancel(r.Context()))
	notice, status := &callout{Tone: good, Headline: done}, http.StatusOK
	switch {
	case errors.Is(err, outbox.ErrInDoubt):
		notice.Tone, notice.Text = warn, []string{"What is in doubt may have gone already. This applies to it once that is known."}
	case err != nil && done == "":
		return view{}, err
	case err != nil:
		notice.Tone, notice.Text, status = warn, []string{sentenceOf(err)}, statusOf(err)
	}
	v, err := c.show(r.Context(), r.URL.Query())
	if errors.Is(err, errNoGroup) { // one that was only paused has just ended
		v, err = c.showOverview(r.Context(), "")
	}
	v.Notice, v.status = notice, status
	return v, err
}
