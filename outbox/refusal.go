package outbox

import (
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/bridge"
)

// How Bird locates a message in a batch is not confirmed, so this takes the usual forms.
var messageParam = regexp.MustCompile(`^/?messages[\[./]([0-9]+)\b`)

// reject ends a request that was refused and is free of doubt. Of a batch it rejects
// the messages that the error names, or else halves it.
func reject(c *claim, failure *Failure) *decision {
	d := c.end(StateRejected, nil)
	if len(c.members) == 1 {
		d.results[0].Failure = column(failure)
		return d
	}
	named := map[string][]bird.ErrorDetail{}
	for _, detail := range failure.Details {
		if match := messageParam.FindStringSubmatch(detail.Param); match != nil {
			named[match[1]] = append(named[match[1]], detail)
		}
	}
	d.results = nil
	var rest []member
	for i, m := range c.members {
		if details := named[strconv.Itoa(i)]; details != nil {
			own := *failure
			own.Message, own.Details = "refused in a batch: "+details[0].Param+": "+details[0].Message, details
			d.results = append(d.results, newResult(m, StateRejected, &own))
		} else {
			rest = append(rest, m)
		}
	}
	if len(d.results) == 0 {
		d.successors = c.halves()
	} else {
		d.successors = c.anew(rest)
	}
	return d
}

// afterAccountTrouble changes d, which keeps a request that was refused for a reason
// that is probably not the message's. Nothing is rearranged while it is in doubt.
func (l *lane) afterAccountTrouble(c *claim, d *decision, refusal *bridge.Refusal) {
	d.signal = signalAccount
	switch {
	case d.inDoubt():
	case len(c.members) > 1 && l.splitMayHelp(c, refusal):
		d.kept, d.successors, d.signal = false, c.halves(), signalNone
	case refusal.Replayed: // this key will only ever give that refusal
		d.kept, d.successors = false, c.anew(c.members)
	case aboutTheAccount(refusal):
		d.unpack()
	}
}

// aboutTheAccount reports whether a refusal cannot be about one message.
func aboutTheAccount(refusal *bridge.Refusal) bool {
	switch refusal.Status {
	case http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusMisdirectedRequest, http.StatusTooManyRequests:
		return true
	}
	return false
}

func (l *lane) splitMayHelp(c *claim, refusal *bridge.Refusal) bool {
	if tooLarge := refusal.Status == http.StatusRequestEntityTooLarge; tooLarge || aboutTheAccount(refusal) {
		return tooLarge
	}
	// A 403 can be about one message's sender, and a firewall's page about one's content.
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.gate.maySplit(len(c.members), time.Now())
}
