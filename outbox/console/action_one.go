package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/display"
	"github.com/oncebird/bird/outbox/internal/model"
)

// onEntry is for an action on one.
func (c *console) onEntry(ctx context.Context, a *entryAction, fields url.Values) (*confirmation, error) {
	key := fields.Get("key")
	e, err := c.box.Get(ctx, key)
	if err != nil {
		return nil, err
	}
	if !a.appliesTo(e) {
		return nil, refusal{http.StatusConflict, fmt.Sprintf("nothing was done: the entry is %s, and there is nothing to %s", e.State, a.name)}
	}

	asked := a.asking(e.State)
	asked.Question = strings.TrimSuffix(fmt.Sprintf("%s %s, to %s", asked.Button, key, display.SomeOf(e.Recipients)), ", to ") + "?"
	asked.Fields, asked.Back, asked.Then = url.Values{"key": {key}}, link("key", key), link("key", key)
	asked.AsksForIDs = a == resolve
	if a == retry && e.Failure != nil && len(e.Failure.LookAlikes) > 0 {
		asked.Risk.Text = append(slices.Clip(asked.Risk.Text), "Bird lists messages that look like it, so check those first: "+strings.Join(e.Failure.LookAlikes, ", ")+".")
	}
	asked.candidates, asked.isWhole = []candidate{a.candidate(e, key)}, true
	asked.do = func(ctx context.Context, _ []candidate) (result, error) {
		switch err := c.change(ctx, a, key, fields.Get("ids")); {
		case errors.Is(err, outbox.ErrInDoubt):
			return result{inDoubt: 1}, nil
		case errors.Is(err, model.ErrRetryCanceled):
			return result{action: retryCanceled}, nil
		default:
			return result{}, err
		}
	}
	return asked, nil
}

func (c *console) change(ctx context.Context, a *entryAction, key, typedIDs string) (err error) {
	switch a {
	case retry:
		_, err = c.box.Retry(ctx, key)
	case resolve:
		_, err = c.box.Resolve(ctx, key, strings.Fields(strings.ReplaceAll(typedIDs, ",", " "))...)
	case abandon:
		_, err = c.box.Abandon(ctx, key)
	case cancel:
		_, err = c.box.Cancel(ctx, key)
	case erase:
		_, err = c.box.Erase(ctx, key)
	}
	return err
}
