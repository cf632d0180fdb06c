package outbox

import (
	"cmp"
	"time"
)

// decision is what becomes of a claim. Either the request is kept, or it ends and
// each of its members is in results or in successors.
type decision struct {
	claim *claim
	// paused parks a request that is kept.
	kept, paused bool
	// progress is for the request that is kept. Its attempts and nextAt are also for successors.
	progress
	// failure is nil to leave the last one as it is.
	failure *Failure

	results []result
	// successors are new requests, free of doubt.
	successors []request

	signal signal
}

// result is an entry's way out of the pending state, as it goes to the database.
type result struct {
	Key   string `json:"key"`
	State State  `json:"state"`
	// IDs and Failure are JSON.
	IDs     string `json:"ids"`
	Failure string `json:"failure"`
	LegID   string `json:"leg_id"`

	Attempts   int   `json:"attempts"`
	DoubtSince int64 `json:"doubt_since"`
	DoubtUntil int64 `json:"doubt_until"`
	Conflicted int   `json:"conflicted"`

	ids []string
}

func (r *result) setIDs(ids []string) { r.ids, r.IDs = ids, column(ids) }

func newResult(m member, state State, failure *Failure) result {
	return result{Key: m.key(), State: state, IDs: "null", Failure: column(failure)}
}

// keep puts the request back as it was before the claim, to be taken up after wait.
func (c *claim) keep(wait time.Duration, why error) *decision {
	d := &decision{claim: c, kept: true, progress: c.progress, failure: failureOf(why)}
	d.nextAt = c.ledgerTime(time.Now().Add(wait))
	return d
}

// end gives every member the same result.
func (c *claim) end(state State, why error) *decision {
	d := &decision{claim: c, progress: c.progress}
	failure := failureOf(why)
	for _, m := range c.members {
		d.results = append(d.results, newResult(m, state, failure))
	}
	return d
}

// doubtStart is when the doubt began, if this claim's attempt added to it.
func (c *claim) doubtStart() int64 { return cmp.Or(c.doubtSince, c.now) }

// idsOf picks a member's ids from those of all the request's messages.
func (c *claim) idsOf(member int, all []string) []string {
	switch {
	case !c.batch:
		return all
	case len(all) == len(c.members):
		return all[member : member+1]
	}
	return nil
}

func (d *decision) withIDs(all []string) *decision {
	for i := range d.results {
		d.results[i].setIDs(d.claim.idsOf(i, all))
	}
	return d
}

func (d *decision) signaling(s signal) *decision {
	d.signal = s
	return d
}
