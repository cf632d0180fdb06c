package inbox

import (
	"net/http"
	"slices"
	"strings"

	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/wire"
)

// This file puts each look for a send in doubt on that send's timeline.

const mostInDoubt = 1000

// doubt has look-ups show on a request's timeline.
func (in *Inbox) doubt(r *Request) {
	r.line.doubtedAt = in.server.Now()
	if r.IsRead || slices.Contains(in.inDoubt, r.line) {
		return
	}
	r.line.sought = addressingOf(r.Body)
	in.inDoubt = append(in.inDoubt, r.line)
	if len(in.inDoubt) > mostInDoubt {
		shift(&in.inDoubt).sought = addressing{}
	}
}

var lists = []string{"/v1/email/messages", "/v1/sms/messages", "/v1/whatsapp/messages", "/v1/voice/legs"}

// servedBy returns the timelines of the sends that a read could have found. One read can serve all that a client has in doubt.
func (in *Inbox) servedBy(r *Request) []*timeline {
	query := r.URL.Query()
	reference, to := query.Get("reference"), strings.ToLower(query.Get("to"))
	if !slices.Contains(lists, r.URL.Path) || reference == "" && !r.IsLookup {
		return nil
	}
	in.inDoubt = slices.DeleteFunc(in.inDoubt, func(line *timeline) bool { return r.attempt.At.Sub(line.doubtedAt) > wire.KeyLifetime })
	lines := slices.DeleteFunc(slices.Clone(in.inDoubt), func(line *timeline) bool {
		return line.workspace != r.Workspace || line.kind != kindOf(r.URL.Path) || reference != "" && !slices.Contains(line.sought.references, reference) ||
			!slices.ContainsFunc(line.sought.recipients, func(given string) bool { return strings.Contains(strings.ToLower(given), to) })
	})
	if named := in.byReference[scoped{r.Workspace, reference}]; named != nil && !slices.Contains(lines, named) {
		lines = append(lines, named)
	}
	return lines
}

func (in *Inbox) noteLookup(r *Request, e Ending) {
	lines := in.servedBy(r)
	if len(lines) == 0 {
		return
	}
	var page struct{ Data []struct{ ID string } }
	jsondec.Lenient(e.Answer.Body, &page) // a fault's answer lists nothing
	listed := map[string]bool{}
	for _, row := range page.Data {
		listed[row.ID] = e.isWhole()
	}

	for _, line := range lines {
		look := attempt{At: r.attempt.At, What: "Looked up in the list", Answer: line.find(listed), Fault: r.Fault, Times: 1}
		if !e.isWhole() || e.Answer.Status != http.StatusOK {
			look.Answer = r.attempt.Answer
		}
		last := line.attempts[len(line.attempts)-1]
		if last.What == look.What && last.Answer == look.Answer && last.Fault == look.Fault {
			last.Times++
		} else {
			in.extend(line, &look)
		}
	}
	in.inDoubt = slices.DeleteFunc(in.inDoubt, func(line *timeline) bool {
		return line.first != "" && len(line.unseen) == 0 && slices.Contains(lines, line)
	})
}

// find notes which of its messages a page has listed, and says what the page has shown its reader.
func (line *timeline) find(listed map[string]bool) string {
	had := len(line.unseen)
	line.unseen = slices.DeleteFunc(line.unseen, func(id string) bool { return listed[id] })
	switch {
	case len(line.unseen) == had && !listed[line.first]:
		return "not found"
	case !line.isMarked:
		return "listed, but it carries no key, so to its sender it is only a look-alike"
	}
	return "found"
}
