package lookup

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/internal/wire"
)

// scan is a walk down the list from its newest row.
//
// It sends no time filter, since that would go by our clock, and ours may be off.
// It stops at a row that is old enough by Bird's.
type scan struct {
	// filter is an encoded query. Without one the scan is shared.
	filter string
	// audience are the searches that it began for.
	audience []*Search
	began    time.Time
	// askedAt is zero unless a read is under way.
	askedAt time.Time

	pages, failures int
	cursor          string
}

func (s *scan) serves(f *filter) bool { return s.filter == "" || s.filter == f.query }

// isAtTheTop reports whether the page that it has just read is the list's newest.
func (s *scan) isAtTheTop() bool { return s.filter == "" && s.pages == 1 }

// willRead reports whether the scan goes on for a filter of a search in its audience. Only
// one shared scan does, or each second's would read the same pages, and crowd out the filters.
func (s *scan) willRead(search *Search, f *filter) bool {
	isFirst := search.pagedAt.Before(search.due) || search.pagedAt.Equal(s.began)
	return s.serves(f) && !s.began.Before(search.due) && (s.filter != "" || isFirst)
}

// page is one that has been read. Its times are by Bird's clock.
type page struct {
	// rows are newest first, by reference.
	rows map[string][]*proof.Outline
	ids  map[string]time.Time // with when each was created
	// next is empty on the last page.
	next           string
	newest, oldest time.Time
	// skew is how far Bird's clock is ahead of ours, and is zero unless the page is dated.
	skew    time.Duration
	isDated bool
}

// reaches reports whether the pages up to this one have every row from a time on.
func (p *page) reaches(t time.Time) bool {
	return p.next == "" || !p.oldest.IsZero() && p.oldest.Before(t)
}

// readPage returns no page if the read failed.
func readPage(ctx context.Context, read Reader, list *channel.List, filter, cursor string, timeout time.Duration) (*page, Reply) {
	reply := read(ctx, list.PagePath(filter, cursor), timeout)
	if reply.Err != nil {
		return nil, reply
	}
	rows, next := list.ReadPage(reply.Body)
	p := &page{rows: map[string][]*proof.Outline{}, ids: map[string]time.Time{}, next: next}
	if date, err := http.ParseTime(reply.Header.Get("Date")); err == nil {
		p.skew, p.isDated = time.Until(date), true
	}
	for _, row := range rows {
		p.newest, p.oldest = wire.Latest(p.newest, row.CreatedAt), cmp.Or(row.CreatedAt, p.oldest)
		if row.ID != "" {
			p.rows[row.Reference] = append(p.rows[row.Reference], row)
			p.ids[row.ID] = row.CreatedAt
		}
	}
	return p, reply
}
