package screen

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/internal/wire"
)

// Question is a request as the guards see it. It is zero for one that reaches nobody.
type Question struct {
	Messages []guard.Message
	isBatch  bool
	// unreadable is why no guard could tell whom it reaches. Such a request must not get past one that lists whom to stop.
	unreadable error
}

// About reads a request.
func About(r wire.Request) Question {
	// A caller's own path can be written in any way that a server may take for an endpoint's.
	path, _ := url.PathUnescape(r.Endpoint()) // one that does not unescape is never sent
	r.Path = strings.ToLower(path)
	route := channel.RouteOf(r)
	if !route.ReachesPeople(r.Body) {
		return Question{}
	}
	if err := channel.CheckSize(r); err != nil {
		return Question{unreadable: err}
	}
	envelopes, err := route.Envelopes(r.Body)
	q := Question{isBatch: route.IsBatch(), unreadable: err}
	for i, envelope := range envelopes {
		to, err := cleaned(envelope.To)
		q.unreadable = cmp.Or(q.unreadable, err)
		q.Messages = append(q.Messages, guard.Message{
			Key: r.Key, Index: i, Channel: route.Channel(), To: to, Category: envelope.Category, Template: envelope.Template,
		})
	}
	return q
}

// cleaned returns each recipient in some texts once.
func cleaned(texts []string) (all []string, err error) {
	seen := map[string]bool{"": true}
	for _, text := range texts {
		recipients, err := pasted.Recipients(text)
		if err != nil {
			return nil, fmt.Errorf("one of them %w", err)
		}
		for _, one := range recipients {
			if !seen[one] {
				seen[one] = true
				all = append(all, one)
			}
		}
	}
	return all, nil
}
