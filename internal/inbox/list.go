package inbox

import (
	"slices"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/internal/printable"
)

// shown is a message of any channel, or a request that failed.
type shown interface {
	// row returns what the list shows of it, apart from what its item knows.
	row(now time.Time) row
	// describe adds the rest, given its JSON.
	describe(d *details, json []byte, now time.Time)
}

// item is one row of the inbox.
type item struct {
	shown
	json []byte
	// line is empty for what a contact wrote. digest is that of its request.
	line   *timeline
	digest uint64
	// identity is set for a message that was sent, and failure for a request that failed.
	identity identity
	failure  *failure

	id     string
	serial int
	kind   Kind
	// words is what a search goes through, and parties what a search for a number does.
	words, parties string
}

// Add lists a message, given its JSON. r is nil for one that a contact wrote.
func (in *Inbox) Add(r *Request, m Message, json []byte) {
	it := &item{shown: m, json: withoutFiles(m, json), line: new(timeline)}
	if r == nil {
		in.add(messagesTab, it)
		in.server.Remember(len(it.json)+len(it.words), func() { in.forgetOldest(messagesTab) })
		return
	}

	r.sent++
	line := r.line
	it.line, it.digest = line, r.attempt.digest
	it.identity, line.isMarked = r.identify(json)
	in.add(messagesTab, it)
	line.unseen = append(line.unseen, it.id)
	if line.first == "" {
		line.first = it.id
	}
	if it.identity.name != "" {
		in.copies[it.identity] = append(in.copies[it.identity], it)
	}
	for _, list := range []tab{droppedTab, refusedTab} {
		for _, failed := range in.tabs[list] {
			failed.failure.noteSent(it)
		}
	}

	reference := scoped{r.Workspace, m.reference()}
	if reference.name != "" {
		in.byReference[reference] = line
	}
	in.server.Remember(len(it.json)+len(it.words), func() {
		in.forgetOldest(messagesTab)
		if in.byReference[reference] == line {
			delete(in.byReference, reference)
		}
	})
}

// add puts an item at the top of a tab.
func (in *Inbox) add(list tab, it *item) {
	now := in.server.Now()
	d := details{row: it.row(now)}
	it.describe(&d, it.json, now)
	in.serial++
	it.id, it.serial, it.kind = d.ID, in.serial, d.Kind
	it.words, it.parties = wordsOf(d), d.From+" "+d.To
	in.tabs[list], in.byID[it.id] = append(in.tabs[list], it), it
}

// wordsOf returns all that a reader sees of a message. No search has a line break, so none runs from one part into the next.
func wordsOf(d details) string {
	parts := []string{d.Key, d.From, d.To, d.Title, d.Text, visible(d.HTML)}
	for _, f := range d.Fields {
		parts = append(parts, f.Value)
	}
	for _, file := range d.Attachments {
		parts = append(parts, file.Name)
	}
	if d.Failure != nil {
		parts = append(append(parts, d.Failure.Details...), d.Failure.Reason, d.JSON)
		for _, excerpt := range d.Failure.Excerpts {
			parts = append(parts, excerpt.Value)
		}
	}
	for i, part := range parts {
		parts[i] = fold(part)
	}
	return strings.Join(parts, "\n")
}

func (in *Inbox) forgetOldest(list tab) {
	items := in.tabs[list]
	oldest := shift(&items)
	in.tabs[list] = items
	in.forgotten[list]++
	delete(in.byID, oldest.id)
	if copies := in.copies[oldest.identity]; len(copies) > 1 {
		shift(&copies)
		in.copies[oldest.identity] = copies
	} else {
		delete(in.copies, oldest.identity)
	}
}

// shift removes the first item, and leaves no reference to it behind.
func shift[T any](items *[]T) T {
	first := (*items)[0]
	clear((*items)[:1])
	*items = (*items)[1:]
	return first
}

// isDuplicate reports whether a message and a copy of it both reach their person.
func (in *Inbox) isDuplicate(it *item, now time.Time) bool {
	copies := in.copies[it.identity]
	reaches := func(message *item) bool { return !slices.Contains(reachingNobody, message.row(now).Status) }
	return len(copies) > 1 && reaches(it) && slices.ContainsFunc(copies, func(other *item) bool { return other != it && reaches(other) })
}

func (in *Inbox) rowOf(it *item, now time.Time) row {
	r := it.row(now)
	r.Serial, r.IsDuplicate = it.serial, in.isDuplicate(it, now)
	return r
}

// duplicate is what a query asks for in place of a status, to get the messages that went more than once.
const duplicate = "duplicate"

// query chooses rows. An empty field admits all.
type query struct {
	Tab tab
	// Text is as [fold] returns it. Number is set if that can be part of a phone number.
	Text, Number string
	Kind         Kind
	Status       string
	Window       window
}

// numberIn returns what a search looks for among the numbers, which are all in E.164. A 0 is only dialled, and is no part of those.
func numberIn(search string) string {
	if digits := pasted.National(search); digits != "" {
		return strings.TrimLeft(digits, "0")
	}
	if number := pasted.PhoneFragment(search); strings.HasPrefix(number, "+") {
		return number
	}
	return ""
}

func (in *Inbox) matches(it *item, q query, now time.Time) bool {
	hasText := strings.Contains(it.words, q.Text) || q.Number != "" && strings.Contains(it.parties, q.Number)
	switch {
	case !hasText, q.Kind != "" && q.Kind != it.kind:
		return false
	case q.Status == duplicate:
		return in.isDuplicate(it, now)
	}
	return q.Status == "" || it.row(now).Status == q.Status
}

// listing is one page of rows, newest first.
type listing struct {
	Rows []row
	// Total counts those of all pages. Newer and Older count those on either side of this one.
	Total, Newer, Older int
	// Forgotten counts the rows that the tab no longer has.
	Forgotten int
}

func (in *Inbox) list(q query) listing {
	var (
		found   []*item
		serials []int
		now     = in.server.Now()
	)
	for _, it := range in.tabs[q.Tab] {
		if in.matches(it, q, now) {
			found, serials = append(found, it), append(serials, it.serial)
		}
	}
	from, to := q.Window.of(serials)
	l := listing{Total: len(found), Newer: len(found) - to, Older: from, Forgotten: in.forgotten[q.Tab]}
	for _, it := range slices.Backward(found[from:to]) {
		r := in.rowOf(it, now)
		r.Title = printable.Line(r.Title, 120)
		l.Rows = append(l.Rows, r)
	}
	return l
}

// details returns nil for a row that is unknown or forgotten.
func (in *Inbox) details(id string) *details {
	it, now := in.byID[id], in.server.Now()
	if it == nil {
		return nil
	}
	d := &details{row: in.rowOf(it, now), Timeline: it.line.seenFrom(it.digest)}
	it.describe(d, it.json, now)
	d.Title = printable.Line(d.Title, 200)
	if d.IsDuplicate {
		d.Copies = len(in.copies[it.identity])
	}
	return d
}
