package console

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
)

// An action is asked for by a link, whose page says what it will do. Only that page's form does it.

var (
	errReadOnly   = refusal{http.StatusForbidden, "this console only reads"}
	errNoAction   = refusal{http.StatusBadRequest, "there is no such action"}
	errNoQuestion = refusal{http.StatusBadRequest, "an action has to come from its confirmation"}
	errNoGroup    = refusal{http.StatusNotFound, "there is no such group"}
	errChanged    = refusal{http.StatusConflict, "nothing was done, as things have changed since the question was asked; look again"}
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
	// Fields say what it is about.
	Fields url.Values
	// Back is the page that it came from, and Then the one that follows it.
	Back, Then string

	// candidates are what it applies to now. With isWhole it is done only if the question has counted them all.
	candidates []candidate
	isWhole    bool
	// ifNone, if set, is the error of a question that has no candidates.
	ifNone error
	// do takes those that the question has counted. It returns what it has done, also with an error.
	do func(context.Context, []candidate) (result, error)
}

func (c *console) prepare(ctx context.Context, fields url.Values) (*confirmation, error) {
	switch name := fields.Get("do"); {
	case name == "pause" || name == "resume":
		return c.onPause(ctx, fields)
	case actionsByName[name] == nil:
		return nil, errNoAction
	case fields.Has("key"):
		return c.onEntry(ctx, actionsByName[name], fields)
	default:
		return c.onMany(ctx, actionsByName[name], fields)
	}
}

func (c *console) confirm(ctx context.Context, q url.Values) (view, error) {
	asked, err := c.prepare(ctx, q)
	if err != nil {
		return view{}, err
	}
	if len(asked.candidates) == 0 && asked.ifNone != nil {
		return view{}, asked.ifNone
	}
	asked.Fields.Set("do", q.Get("do"))
	asked.Fields.Set("seen", count(asked.candidates).String())
	return view{Title: "Confirm", Confirmation: asked}, nil
}

// act does an action, and leads to the page that says what came of it. So a reload repeats nothing.
func (c *console) act(r *http.Request) (view, error) {
	seen, err := parseCounted(r.PostFormValue("seen"))
	if err != nil {
		return view{}, err
	}
	asked, err := c.prepare(r.Context(), r.PostForm)
	if err != nil {
		return view{}, err
	}
	taken, err := seen.of(asked.candidates)
	if err != nil {
		return view{}, err
	}
	if asked.isWhole && len(taken) < len(asked.candidates) {
		return view{}, errChanged
	}

	// A browser that leaves must not stop a long action half way.
	done, err := asked.do(context.WithoutCancel(r.Context()), taken)
	done.action = cmp.Or(done.action, r.PostForm.Get("do"))
	if err != nil && done.changed > 0 {
		return view{Notice: done.notice()}, err
	} else if err != nil {
		return view{}, err
	}
	if done.isMany {
		done.missed, done.later = max(seen.total()-done.changed-done.inDoubt, 0), len(asked.candidates)-len(taken)
	}
	return view{redirect: done.in(asked.Then)}, nil
}

// result is what an action has done. It travels in the query of the next page, and as anyone can write that, it has no text.
type result struct {
	action string
	// isMany is set for an action that counts its entries.
	isMany bool
	// missed counts the entries of the question that it no longer applied to, and later those that the question lacked.
	changed, inDoubt, missed, later int
}

func (r *result) numbers() map[string]*int {
	return map[string]*int{"changed": &r.changed, "in_doubt": &r.inDoubt, "missed": &r.missed, "later": &r.later}
}

// in adds it to a link.
func (r result) in(link string) string {
	q, _ := url.ParseQuery(link[1:]) // the link is our own
	q.Set("done", r.action)
	for name, n := range r.numbers() {
		if *n > 0 || r.isMany && name == "changed" {
			q.Set(name, strconv.Itoa(*n))
		}
	}
	return "?" + q.Encode()
}

// takeResult moves one out of a query. Its action is empty if there is none.
func takeResult(q url.Values) result {
	r := result{action: q.Get("done"), isMany: q.Has("changed")}
	q.Del("done")
	for name, n := range r.numbers() {
		*n, _ = strconv.Atoi(q.Get(name)) // anything odd is none
		q.Del(name)
	}
	return r
}

const retryCanceled = "cancel_retry"

var otherResults = map[string]string{"pause": "Paused", "resume": "Resumed", retryCanceled: "The retry is canceled"}

// notice returns nil for what is no action.
func (r result) notice() *callout {
	n := &callout{Tone: good, Headline: otherResults[r.action]}
	if a := actionsByName[r.action]; a != nil {
		n.Headline = a.done
	}
	switch {
	case n.Headline == "":
		return nil
	case r.isMany:
		n.Headline += ": " + entriesIn(r.changed)
	case r.inDoubt > 0:
		n.Headline = "Not yet"
	}
	for _, remark := range []struct {
		count int
		text  string
	}{
		{r.inDoubt, " in doubt may have gone already. The action applies once that is known."},
		{r.missed, " had gone or changed since the question."},
		{r.later, " came after the question. Ask again to include what is new."},
	} {
		if remark.count > 0 {
			n.Tone, n.Text = warn, append(n.Text, entriesIn(remark.count)+remark.text)
		}
	}
	return n
}

// showAfter shows a page that an action has led to.
func (c *console) showAfter(ctx context.Context, q url.Values, done result) (view, error) {
	v, err := c.show(ctx, q)
	place := "?" + q.Encode()
	if errors.Is(err, errNoGroup) { // one that was only paused has just ended
		v, err = c.showOverview(ctx, "")
		place = link()
	}
	v.Notice, v.Place = done.notice(), place
	return v, err
}
