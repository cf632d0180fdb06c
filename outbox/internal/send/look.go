package send

import (
	"context"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/lookup"
	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/worker"
)

const (
	// longestPause is that between the reads of a list that is behind.
	longestPause = 30 * time.Second
	// longestReading bounds one that has begun. A batch can take a read for each message, at the list's quota.
	longestReading = 10 * time.Minute
)

// listTroubles has, for Stats, what keeps a look from reading the list.
var listTroubles = map[doubt.Sight]string{
	doubt.Behind:   "the list lacks messages that Bird has accepted",
	doubt.TooMuch:  "the list has too much to read",
	doubt.Failing:  "the list is down",
	doubt.Refused:  "the API key may not read the list",
	doubt.NotAList: "the answer is not Bird's list",
}

// look reads Bird's list for a request.
func (l *lease) look() *result {
	ctx := l.worker.Context()
	found := l.search(ctx, false)
	look := plan.Look{LeasedAt: l.moment.Now}
	r := l.result(func(p model.Parcel, m plan.Moment) []model.Parcel { return plan.Looked(p, look, m) })
	r.accepted = plan.Proven(l.parcel, found.Evidence)
	if ctx.Err() != nil && found.AsOf.IsZero() {
		return r
	}

	look.Finding = found.Finding
	look.Finding.AsOf, look.Finding.RetryAt = l.clock.AtLeast(found.AsOf), l.clock.AtMost(found.RetryAt)
	look.Finding.Ended = l.clock.AtLeast(found.Ended)
	if found.Obstacle != nil {
		look.Obstacle = found.Obstacle.Error()
	}
	for _, match := range found.Matches {
		if !slices.Contains(found.Proof, match.Outline) {
			look.LookAlikes = append(look.LookAlikes, match.ID)
		}
	}
	return r
}

// isStillMissing reads the list once more for a resend that has had to wait. That is done
// under the lease for sending, or it would lose its turn at the quota each time.
func (l *lease) isStillMissing() bool {
	if !l.sender.Looks() {
		return true
	}
	ctx, cancel := context.WithTimeout(l.worker.Context(), worker.AskTimeout)
	defer cancel()
	began := time.Now()
	found := l.search(ctx, true)
	return found.Sight == doubt.Nothing && !found.AsOf.Before(began)
}

// search makes one look, which finds nothing out if the request is not to be looked for. again is
// set if a whole reading has cleared it, and its evidence is then not for all of the parcel.
func (l *lease) search(ctx context.Context, again bool) (found lookup.Result) {
	wanted, listed := plan.SearchFor(model.Parcel{Request: l.before, Entries: l.parcel.Entries}, l.moment)
	if !listed {
		return found
	}
	request, sought, err := plan.Sought(l.parcel, wanted.Period, l.clock.Ahead())
	if err != nil {
		found.Sight, found.Obstacle = doubt.NotAList, err
		return found
	}
	if again {
		sought = sampleOf(sought)
	}
	ctx, end := l.sender.Searching(l.worker.Traced(ctx, l.parcel.Entries...), request)
	defer func() { end(found.Sight == doubt.Proof) }()
	search := l.sender.Search(channel.RouteOf(request).List(), sought)
	defer search.Leave()

	began, isDue := time.Now(), !wanted.Due.After(l.moment.Now)
	due := wire.Latest(l.clock.By(wanted.Due), began)
	if isDue && !again {
		search.TakeWitness(began)
	}
	hasBegun := again // then it goes on from that reading, which one failed read must not cost
	for at := began; ; at = time.Now().Add(min(time.Since(began)/4, longestPause)) {
		found = search.Look(ctx, at, due)
		if ctx.Err() != nil || l.check() != nil {
			return found
		}
		if found.Sight != doubt.OutOfQuota {
			l.lane.sawList(listTroubles[found.Sight])
		}
		// Only this search knows what it has read, and the message by which the list is behind. So it stays for those.
		hasBegun = hasBegun || found.Sight.WasRead()
		isOver := found.Sight == doubt.Proof || !found.AsOf.Before(due) || !found.Sight.WasRead() && !found.Sight.MayPass()
		readsOn := isDue && hasBegun && !isOver && time.Since(began) < longestReading
		staysBehind := found.Sight == doubt.Behind && time.Now().Before(l.clock.By(wanted.End))
		if !readsOn && !staysBehind {
			return found
		}
	}
}

// sampleOf returns the first and the last message of a batch that a reading has cleared in full.
// To read for all of them again could outlast the quota's window, and the batch would never have its turn.
func sampleOf(s proof.Sought) proof.Sought {
	if last := len(s.Sent) - 1; last > 1 {
		s.Sent, s.Keys = []proof.Outline{s.Sent[0], s.Sent[last]}, []string{s.Keys[0], s.Keys[last]}
	}
	return s
}
