package console

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/display"
	"github.com/oncebird/bird/outbox/internal/hidden"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// This file has the pages that list things.

const groupsPerPage = 50

func (c *console) show(ctx context.Context, q url.Values) (view, error) {
	switch {
	case q.Has("key"):
		return c.showEntry(ctx, q.Get("key"))
	case q.Has("added"):
		return c.showAdded(ctx, q)
	case q.Has("group"):
		return c.showGroup(ctx, q)
	case q.Has("state"):
		return c.showState(ctx, q)
	case pasted.Trim(q.Get("q")) != "":
		return c.search(ctx, pasted.Trim(q.Get("q")), q)
	}
	return c.showOverview(ctx, q.Get("after_group"))
}

// overview is the first page.
type overview struct {
	outbox.Health
	Form   addedForm
	Tiles  []tile
	Groups groupTable
}

var statesOfProblems = map[outbox.ProblemKind]outbox.State{
	outbox.ProblemUnresolved: outbox.StateUnresolved, outbox.ProblemRejected: outbox.StateRejected,
	outbox.ProblemHeld: outbox.StatePending, outbox.ProblemOverdue: outbox.StatePending,
}

// StateOf returns that of the entries to look at for a problem, if there are any.
func (overview) StateOf(p outbox.Problem) string { return string(statesOfProblems[p.Kind]) }

// tile is a count. Its link leads to its entries, and can be empty.
type tile struct {
	Label, Link string
	Count       int
	Tone        tone
	Current     bool
}

// groupTable is one page of groups. Next is empty on the last.
type groupTable struct {
	Rows []groupRow
	Next string
}

type groupRow struct {
	outbox.Group
	Total, Settled, Undelivered int
	// UndeliveredLink leads to the kind of them that the group has.
	UndeliveredLink string
}

func (c *console) showOverview(ctx context.Context, afterGroup string) (view, error) {
	health, err := c.box.Health(ctx)
	if err != nil {
		return view{}, err
	}
	o := &overview{Health: health, Tiles: tilesOf(health.Stats.Entries, "", "")}
	o.Groups, err = c.groups(ctx, "", afterGroup)
	return view{Title: "Health", Overview: o, Refreshes: true}, err
}

func tilesOf(n outbox.Counts, group string, current outbox.State) (tiles []tile) {
	for _, state := range display.States {
		t := tile{Label: capitalized(string(state)), Link: link("group", group, "state", string(state)), Count: display.InState(n, state), Current: state == current}
		if t.Count > 0 {
			t.Tone = map[outbox.State]tone{outbox.StateUnresolved: warn, outbox.StateRejected: bad}[state]
		}
		if t.Count > 0 || t.Current || group == "" {
			tiles = append(tiles, t)
		}
	}
	return tiles
}

func (c *console) groups(ctx context.Context, prefix, after string) (table groupTable, err error) {
	groups, err := c.box.GroupsAfter(ctx, prefix, after, groupsPerPage+1)
	if len(groups) > groupsPerPage {
		groups, table.Next = groups[:groupsPerPage], link("q", prefix, "after_group", groups[groupsPerPage-1].Name)
	}
	table.Rows = slice.Map(groups, groupRowOf)
	return table, err
}

func groupRowOf(g outbox.Group) groupRow {
	row, delivery := groupRow{Group: g, Total: display.Total(g.Counts), Undelivered: display.Undelivered(g)}, outbox.DeliveryFailed
	if row.Undelivered == g.Deliveries.Partial {
		delivery = outbox.DeliveryPartial
	}
	row.Settled, row.UndeliveredLink = row.Total-g.Counts.Pending, link("group", g.Name, "delivery", string(delivery))
	return row
}

// listing is the page of a state, or of a group.
type listing struct {
	// Group is nil for a state's.
	Group   *groupRow
	State   outbox.State
	Tiles   []tile
	Heading string
	Table   entryTable
}

// Buttons returns the actions on all of its entries. One that applies to none of them is left out, where this page has them all.
func (l *listing) Buttons() (buttons []button) {
	for _, a := range actionsOnState[l.State] {
		if l.Table.Next != "" || slices.ContainsFunc(l.Table.Rows, func(row entryRow) bool { return a.appliesAmongMany(row.Entry) }) {
			buttons = append(buttons, a.button())
		}
	}
	return buttons
}

// entryTable is one page of entries. Next is empty on the last.
type entryTable struct {
	Rows []entryRow
	Next string
	// TimeLabel says which of an entry's times the rows have.
	TimeLabel string
}

type entryRow struct {
	*outbox.Entry
	Verdict verdict
	// Why is set if something has gone wrong with it.
	Why string
	At  time.Time
}

func rowOf(e *outbox.Entry, d *outbox.Delivery) entryRow {
	return entryRow{e, verdictOf(e, d), firstWhy(e, d), e.ChangedAt}
}

// entries returns the page for a query. at has the names and values of its link.
func (c *console) entries(ctx context.Context, query outbox.Query, at ...string) (entryTable, error) {
	page, err := c.box.Browse(ctx, query)
	if err != nil {
		return entryTable{}, err
	}
	table := entryTable{TimeLabel: "Since"}
	for i, e := range page.Entries {
		row := rowOf(e, page.Deliveries[i])
		if query.Address != "" {
			row = rowOf(e, narrowed(e, page.Deliveries[i], query.Address))
			row.At, table.TimeLabel = e.CreatedAt, "Added"
		}
		table.Rows = append(table.Rows, row)
	}
	if page.Next != "" {
		table.Next = link(append(at, "after", page.Next)...)
	}
	return table, nil
}

func (c *console) showState(ctx context.Context, q url.Values) (_ view, err error) {
	l := &listing{State: outbox.State(q.Get("state"))}
	l.Heading = stateMeanings[l.State]
	l.Table, err = c.entries(ctx, outbox.Query{State: cmp.Or(l.State, "none"), After: q.Get("after")}, "state", q.Get("state"))
	// In any other state, rows would only shift under their reader.
	return view{Title: capitalized(string(l.State)), Listing: l, Refreshes: l.State == outbox.StatePending}, err
}

func (c *console) group(ctx context.Context, name string) (outbox.Group, error) {
	g, exists, err := hidden.Of(c.box).Group(ctx, c.box, name)
	if err == nil && !exists {
		err = errNoGroup
	}
	return g, err
}

func (c *console) showGroup(ctx context.Context, q url.Values) (view, error) {
	g, err := c.group(ctx, q.Get("group"))
	if err != nil {
		return view{}, err
	}
	query := outbox.Query{Group: g.Name, State: outbox.State(q.Get("state")), Delivery: outbox.DeliveryStatus(q.Get("delivery")), After: q.Get("after")}
	if query.State == "" && query.Delivery == "" { // then it opens on what most needs a person
		query.State = display.States[max(slices.IndexFunc(display.States, func(s outbox.State) bool { return display.InState(g.Counts, s) > 0 }), 0)]
	}
	l := &listing{Group: new(groupRowOf(g)), State: query.State, Tiles: tilesOf(g.Counts, g.Name, query.State), Heading: stateMeanings[query.State]}
	for _, kind := range []struct {
		delivery       outbox.DeliveryStatus
		label, meaning string
		count          int
		tone           tone
	}{
		{outbox.DeliveryDelivered, "Delivered", "Bird has reported these as delivered.", g.Deliveries.Delivered, good},
		{outbox.DeliveryFailed, "Undelivered", "Bird accepted these, and then they bounced or failed.", l.Group.Undelivered - g.Deliveries.Partial, bad},
		{outbox.DeliveryPartial, "Partly delivered", "These reached only some of their recipients.", g.Deliveries.Partial, bad},
	} {
		current := kind.delivery == query.Delivery
		if current {
			l.Heading = kind.meaning
		}
		if current || kind.count > 0 {
			l.Tiles = append(l.Tiles, tile{kind.label, link("group", g.Name, "delivery", string(kind.delivery)), kind.count, kind.tone, current})
		}
	}
	l.Table, err = c.entries(ctx, query, "group", g.Name, "state", string(query.State), "delivery", string(query.Delivery))
	return view{Title: g.Name, Listing: l, Refreshes: true}, err
}

// results are all that one text can stand for.
type results struct {
	// Named has the entries that have it as their key, or as one of Bird's ids.
	Named, Addressed entryTable
	Groups           groupTable
	// IsAddress is set if it names one person. Flaw is why not, if it looks as though it was meant to.
	IsAddress bool
	Flaw      string
}

func (c *console) search(ctx context.Context, text string, q url.Values) (view, error) {
	var (
		r   results
		err error
	)
	r.Addressed, err = c.entries(ctx, outbox.Query{Address: text, After: q.Get("after")}, "q", text)
	r.IsAddress = err == nil
	switch {
	case errors.Is(err, outbox.ErrInvalidQuery) && (strings.Contains(text, "@") || strings.ContainsAny(text[:1], "+(0123456789")):
		r.Flaw = sentenceOf(err)
	case err != nil && !errors.Is(err, outbox.ErrInvalidQuery):
		return view{}, err
	}
	if r.Named, err = c.named(ctx, text); err != nil {
		return view{}, err
	}
	if r.Groups, err = c.groups(ctx, text, q.Get("after_group")); err != nil {
		return view{}, err
	}

	switch found := len(r.Named.Rows) + len(r.Addressed.Rows) + len(r.Groups.Rows); {
	case found == 1 && len(r.Named.Rows) == 1:
		return c.showEntry(ctx, r.Named.Rows[0].Key)
	case found == 1 && len(r.Groups.Rows) == 1 && r.Groups.Rows[0].Name == text:
		return c.showGroup(ctx, url.Values{"group": {text}})
	}
	return view{Title: "Search", Results: &r, Refreshes: true}, nil
}

func (c *console) named(ctx context.Context, text string) (entryTable, error) {
	text = pasted.Setting(text) // logs and errors put a key in quotes
	table, err := c.entries(ctx, outbox.Query{ID: cmp.Or(text, "none")})
	table.Next = ""
	if err != nil || slices.ContainsFunc(table.Rows, func(row entryRow) bool { return row.Key == text }) {
		return table, err
	}
	chain, err := c.box.Chain(ctx, text)
	if errors.Is(err, outbox.ErrNotFound) {
		return table, nil
	} else if err == nil {
		step := display.StepOf(chain, text)
		table.Rows = append(table.Rows, rowOf(step.Entry, step.Delivery))
	}
	return table, err
}
