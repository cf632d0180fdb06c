package plan

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/outbox/internal/model"
)

const (
	// longestTold bounds a Retry-After, so that one wrong header cannot strand an entry.
	longestTold = 24 * time.Hour
	// pressingWait is the longest backoff of a message that is urgent or about to expire.
	pressingWait = 30 * time.Second
	// AboutToExpire is how close an expiry is when the message counts as pressing.
	AboutToExpire = 20 * time.Minute
)

// Attempt is what came of a lease for sending.
type Attempt struct {
	// Before is the request as it was before the lease.
	Before model.Request
	// Made is false if nothing was tried, as at a shutdown. Result is then zero.
	Made   bool
	Result doubt.Attempt
	// Status is zero if there was no answer.
	Status int
	// AccountTrouble is set for a refusal that is probably not about the message.
	AccountTrouble bool
	// Unsafe is set if the client will not resend the request, as after a 5xx to a broadcast.
	Unsafe  bool
	Failure *model.Failure
	// Told is how long Bird has asked to be left alone, and Backoff is our own wait.
	Told, Backoff time.Duration
	// LaneWaits is set if the whole lane waits, as for its quota, so that the request need not wait by itself.
	LaneWaits bool
	// SplitOnAGuess is the gate's answer, where [Attempt.MayBeAboutOneMessage] is true.
	SplitOnAGuess bool
}

// Accepted returns the acceptances of an attempt that Bird accepted. The parcel is as it was leased,
// and before is the request's doubt until then.
func Accepted(leased model.Parcel, before doubt.State, attempt doubt.Attempt, receipts []channel.Receipt) []model.Acceptance {
	mayBeSecond := before.After(attempt).MayBeDouble
	all := make([]model.Acceptance, len(leased.Entries))
	for i, e := range leased.Entries {
		all[i] = model.Acceptance{Key: e.Key, Digest: e.Content.Digest, Doubt: leased.Request.Span(), MayBeSecond: mayBeSecond || mayHaveGoneBefore(e)}
		if attempt.Replayed {
			all[i].By = model.ByReplay
		}
		for _, receipt := range receiptsOf(leased, i, receipts) {
			all[i].IDs = append(all[i].IDs, receipt.ID)
			all[i].LegID = cmp.Or(all[i].LegID, receipt.LegID)
		}
	}
	return all
}

// receiptsOf returns those of one entry of a parcel. A batch's are of use only if there is one for each entry.
func receiptsOf(p model.Parcel, entry int, receipts []channel.Receipt) []channel.Receipt {
	switch {
	case !p.Request.Form.IsBatch():
		return receipts
	case len(receipts) == len(p.Entries):
		return receipts[entry : entry+1]
	}
	return nil
}

// mayHaveGoneBefore reports whether an entry is retried after a doubt that was never settled.
// A key conflict is none, as Bird ran nothing of ours.
func mayHaveGoneBefore(e model.Entry) bool {
	return e.WasUnresolved && (e.ConflictAt.IsZero() || e.Doubt.Until.After(e.ConflictAt))
}

// after returns the request's doubt once the attempt has ended.
func (a Attempt) after() doubt.State {
	switch {
	case a.Made:
		return a.Before.Doubt.After(a.Result)
	case a.keepsItsPlace(): // and with it the time of its last reading
		return a.Before.Doubt
	}
	return a.Before.Doubt.HeldUp()
}

// MayBeAboutOneMessage reports whether a batch got a refusal that could be about the
// account, or about one of its messages: a 403 for a sender, or a firewall's page.
func (a Attempt) MayBeAboutOneMessage() bool {
	return a.AccountTrouble && a.Before.Members > 1 && !a.after().InDoubt() && !slices.Contains(aboutNoOneMessage, a.Status)
}

// aboutNoOneMessage are the statuses that are about the account, or about the size of the whole batch.
var aboutNoOneMessage = []int{
	http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusMisdirectedRequest, http.StatusTooManyRequests, http.StatusRequestEntityTooLarge,
}

func (a Attempt) halves() bool {
	return a.SplitOnAGuess || a.AccountTrouble && a.Before.Members > 1 && a.Status == http.StatusRequestEntityTooLarge
}

// keepsItsPlace reports whether only the lane's quota was in the way.
func (a Attempt) keepsItsPlace() bool {
	return a.LaneWaits && (!a.Made || a.Result.Effect == verdict.Limited && !a.Result.Replayed)
}

// Attempted ends the lease of an attempt that Bird did not accept.
func Attempted(p model.Parcel, a Attempt, m Moment) []model.Parcel {
	r := &p.Request
	leasedSince := r.Doubt.Since
	triedAt := r.TriedAt
	r.Lease, r.TriedAt, r.Doubt, r.DueAt = "", time.Time{}, a.after(), nextAttempt(p, a, m)
	if r.InDoubt() {
		r.Doubt = r.Doubt.Spanning(leasedSince, time.Time{})
		r.DueAt = dueInWindow(*r, m)
	}
	if a.Made {
		r.Failure, r.History = a.Failure, r.History.With(model.Try{At: triedAt, Effect: a.effect(), Cause: Cause(a.Failure)})
	} else {
		r.Attempts, r.Assumed = a.Before.Attempts, a.Before.Assumed
	}

	switch {
	case a.Unsafe:
		return endAll(p, model.Unresolved, a.Failure, m)
	case !a.Made:
	case a.effect() == model.KeyTaken:
		r.Doubt = r.Doubt.Spanning(leasedSince, time.Time{})
		return conflicted(p, a.Failure, m)
	case r.InDoubt() || len(pendingOf(p)) != r.Members: // nothing is rearranged in doubt
	case a.halves():
		return halved(p, m)
	case a.AccountTrouble && a.Result.Replayed: // this key will only ever give that refusal
		return Tidy(anew(*r, p.Entries, m), m)
	case a.MayBeAboutOneMessage() && r.Form == model.Packed: // packed anew, it would be guessed at anew
		r.Form = model.Joined
	case a.effect() == model.Refused:
		r.DueAt = a.Before.DueAt
		return refused(p, a.Failure, m)
	}
	return Tidy(p, m)
}

func (a Attempt) effect() model.Effect {
	switch effect := a.Result.Effect; {
	case effect == verdict.Maybe:
		return model.MayHaveRun
	case effect == verdict.Conflict:
		return model.KeyTaken
	case !a.AccountTrouble && (effect == verdict.Refused || effect == verdict.RefusedBefore):
		return model.Refused
	}
	return model.NothingRan
}

func nextAttempt(p model.Parcel, a Attempt, m Moment) time.Time {
	if a.keepsItsPlace() {
		return a.Before.DueAt
	}
	backoff := a.Backoff
	if expiry := p.FirstExpiry(); p.Request.Priority == model.Urgent || !expiry.IsZero() && expiry.Sub(m.Now) < AboutToExpire {
		backoff = min(backoff, pressingWait)
	}
	return m.Now.Add(min(max(backoff, a.Told), longestTold))
}

// conflicted ends the entries of a request whose key belongs to another.
func conflicted(p model.Parcel, why *model.Failure, m Moment) []model.Parcel {
	p = p.Clone()
	for i := range p.Entries {
		p.Entries[i].ConflictAt = m.Now
	}
	return endAll(p, model.Unresolved, why, m)
}

func halved(p model.Parcel, m Moment) []model.Parcel {
	half := len(p.Entries) / 2
	return TidyAll([]model.Parcel{anew(p.Request, p.Entries[:half], m), anew(p.Request, p.Entries[half:], m)}, m)
}

// How Bird locates a message in a batch is not confirmed, so this takes the usual forms.
var messageParam = regexp.MustCompile(`^/?messages[\[./]([0-9]+)\b`)

// refused ends a request that never took effect. Of a batch it rejects the messages that
// the error names, or else halves it.
func refused(p model.Parcel, why *model.Failure, m Moment) []model.Parcel {
	if len(p.Entries) == 1 {
		return endAll(p, model.Rejected, why, m)
	}
	named := map[string][]model.Detail{}
	for _, detail := range why.Details {
		if match := messageParam.FindStringSubmatch(detail.Param); match != nil {
			named[match[1]] = append(named[match[1]], detail)
		}
	}
	p = p.Clone()
	p.Request.Form, p.Request.Failure = model.Joined, nil // the error is not about the rest, and may quote an address
	for i, e := range p.Entries {
		if details := named[strconv.Itoa(i)]; details != nil {
			own := *why
			own.Message, own.Details = "refused in a batch: "+details[0].Param+": "+details[0].Message, details
			p.Entries[i] = end(e, p.Request, model.Rejected, own.Classified(), m)
		}
	}
	if len(pendingOf(p)) == len(p.Entries) {
		return halved(p, m)
	}
	return Tidy(p, m)
}
