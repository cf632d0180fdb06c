package bird

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// sentEmail is what a message in a request can be recognized by.
type sentEmail struct {
	From      sentAddress   `json:"from"`
	To        []sentAddress `json:"to"`
	Cc        []sentAddress `json:"cc"`
	Bcc       []sentAddress `json:"bcc"`
	Subject   string        `json:"subject"`
	Reference string        `json:"reference"`

	recipients string
	exact      int // matches so far
}

// sentAddress reads any of the three forms of an address.
type sentAddress EmailAddress

func (a *sentAddress) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &a.Email) != nil {
		return json.Unmarshal(data, (*EmailAddress)(a))
	}
	a.Email = strings.Trim(a.Email[strings.LastIndex(a.Email, "<")+1:], "> \t")
	return nil
}

// recipientsOf is equal for the same addresses in the same roles.
func recipientsOf[A EmailAddress | sentAddress](roles ...[]A) string {
	var all strings.Builder
	for _, addresses := range roles {
		bare := make([]string, len(addresses))
		for i, address := range addresses {
			bare[i] = strings.ToLower(EmailAddress(address).Email)
		}
		slices.Sort(bare)
		all.WriteString(strings.Join(slices.Compact(bare), "\n") + "\r")
	}
	return all.String()
}

func sentEmails(op *Operation) ([]*sentEmail, bool) {
	var body struct {
		sentEmail
		Messages []*sentEmail `json:"messages"`
	}
	err := json.Unmarshal(op.Body, &body)
	if op.endpoint() == messagesPath {
		body.Messages = []*sentEmail{&body.sentEmail}
	}
	for _, m := range body.Messages {
		if m == nil || len(m.To) == 0 {
			return nil, false
		}
		m.recipients = recipientsOf(m.To, m.Cc, m.Bcc)
	}
	return body.Messages, err == nil && len(body.Messages) > 0
}

// emailFilter narrows the list to what could be one message.
type emailFilter struct{ reference, to string }

func (m *sentEmail) filter() emailFilter {
	if m.Reference != "" {
		return emailFilter{reference: m.Reference}
	}
	return emailFilter{to: strings.ToLower(m.To[0].Email)}
}

// emailSearch pairs listed messages with the sent ones.
type emailSearch struct {
	search
	sent    []*sentEmail
	seen    map[string]bool
	matches []Match
}

func (s search) emails(ctx context.Context) (Reconciliation, error) {
	sent, ok := sentEmails(s.op)
	if !ok {
		return Reconciliation{}, cannotTell(s.op, errors.New("the body is not an email or a batch"))
	}
	e := &emailSearch{search: s, sent: sent, seen: map[string]bool{}}
	if err := e.run(ctx); err != nil {
		return Reconciliation{}, err
	}
	r := lookAlikes(e.matches)
	// Bird accepts a batch whole, so one message with the key vouches for the rest.
	keyed := slices.ContainsFunc(sent, func(m *sentEmail) bool { return m.Reference == s.op.Key })
	if keyed && e.complete() {
		r.Verdict, r.IDs = VerdictFound, make([]string, len(sent))
		for _, match := range slices.Backward(r.Matches) {
			if match.Exact {
				r.IDs[match.Index] = match.ID
			}
		}
	}
	return r, nil
}

func (e *emailSearch) complete() bool {
	return !slices.ContainsFunc(e.sent, func(m *sentEmail) bool { return m.exact == 0 })
}

func (e *emailSearch) run(ctx context.Context) error {
	asked := map[emailFilter]bool{}
	for _, m := range e.sent {
		asked[m.filter()] = false
	}
	// A lookup for each of 100 references would use most of a minute's quota.
	// Unless the workspace is very busy, a few unfiltered pages do as well.
	if pages := len(asked) / 4; pages > 0 {
		if all, err := e.read(ctx, emailFilter{}, pages*maxPageSize); all || err != nil {
			return err
		}
	}
	for _, m := range e.sent {
		if f := m.filter(); m.exact == 0 && !asked[f] {
			asked[f] = true
			if _, err := e.read(ctx, f, maxLookup); err != nil {
				return err
			}
		}
	}
	return nil
}

// read considers up to limit listed messages, and reports whether that was all.
func (e *emailSearch) read(ctx context.Context, f emailFilter, limit int) (all bool, err error) {
	params := EmailListParams{Limit: maxPageSize, Reference: f.reference, To: f.to, CreatedAfter: e.since}
	var rows []*EmailMessage
	all = true
	for row, err := range e.client.Email.List(ctx, params, e.opts...) {
		if err != nil {
			return false, err
		}
		if rows = append(rows, row); len(rows) == limit {
			all = false
			break
		}
	}
	for _, row := range slices.Backward(rows) {
		if row.ID != "" && !e.seen[row.ID] && !e.tooOld(row.CreatedAt) {
			e.seen[row.ID] = true
			e.consider(row)
		}
	}
	return all, nil
}

// consider gives row to the sent message that it resembles most. Among equals
// that is the first one with the fewest matches, so no row is proof for two.
func (e *emailSearch) consider(row *EmailMessage) {
	const exact = 2 // the least likeness that can be proof
	recipients := recipientsOf(row.To, row.Cc, row.Bcc)
	best, bestLikeness := -1, 0
	for i, m := range e.sent {
		sameRecipients, likeness := m.recipients == recipients, 0
		switch {
		case m.Reference != row.Reference:
		case m.Reference != "" && sameRecipients && m.Subject == row.Subject:
			likeness = exact + 1
		case m.Reference != "" && sameRecipients: // Liquid or a template made the subject
			likeness = exact
		case m.Reference != "", sameRecipients && strings.EqualFold(m.From.Email, row.From.Email):
			likeness = 1
		}
		if likeness > bestLikeness || likeness == bestLikeness && best >= 0 && m.exact < e.sent[best].exact {
			best, bestLikeness = i, likeness
		}
	}
	if best < 0 {
		return
	}
	match := Match{Index: best, ID: row.ID, Reference: row.Reference, CreatedAt: row.CreatedAt}
	if match.Exact = bestLikeness >= exact && !e.since.IsZero() && !row.CreatedAt.IsZero(); match.Exact {
		e.sent[best].exact++
	}
	e.matches = append(e.matches, match)
}
