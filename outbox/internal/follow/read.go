package follow

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/callflow"
	"github.com/oncebird/bird/internal/delivery"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/worker"
)

// Refresh reads an entry's delivery status, and returns once that is committed.
func (r *Recorder) Refresh(ctx context.Context, client *bird.Client, key string) error {
	var (
		s   model.Standing
		now time.Time
	)
	err := r.ledger.Read(ctx, func(tx *ledger.Tx) { s, now = tx.Get(key), tx.Now() })
	if err != nil || len(s.Entry.MessageIDs()) == 0 {
		return err
	}
	found, err := readStatus(ctx, client, s.Entry, now)
	if err != nil { // a user's context or API key says nothing of the workers' reads
		found.key = ""
	}
	return errors.Join(err, r.commit(ctx, found))
}

var callStages = map[delivery.Leg]model.CallStage{
	delivery.Over: model.CallOver, delivery.TurnedAway: model.CallTurnedAway, delivery.Unclear: model.CallUnclear,
}

// readStatus returns what there is to record, also with an error. beganAt is by the ledger's clock.
func readStatus(ctx context.Context, client *bird.Client, e model.Entry, beganAt time.Time, opts ...option.RequestOption) (found news, err error) {
	found = news{key: e.Key, reading: plan.Reading{LegID: e.LegID, BeganAt: beganAt}}
	reader := delivery.Reader{Client: client, Options: opts, WantsDigit: e.Call.FirstDigit != ""}
	for _, id := range e.MessageIDs() {
		var one delivery.Reading
		one, err = reader.Read(ctx, e.Send(), id)
		found.reports = append(found.reports, one.Reports...)
		found.reading.Stage, found.reading.Digit = callStages[one.Leg], short(one.Digit)
		if err != nil {
			break
		}
	}
	found.reading.Result = resultOf(ctx, err)
	if found.reading.Result == plan.NotMade && len(found.reports) > 0 && ctx.Err() == nil {
		found.reading.Result = plan.Failed // it may take more reads than any window has
	}
	return found, err
}

func resultOf(ctx context.Context, err error) plan.ReadResult {
	failed, _ := errors.AsType[*bird.Error](err)
	switch status := worker.FailureOf(err); {
	case err == nil:
		return plan.Read
	case ctx.Err() != nil, failed != nil && failed.Attempts == 0 && errors.Is(err, bird.ErrRateLimited):
		return plan.NotMade
	case errors.Is(err, callflow.ErrNoEnding):
		return plan.Incomplete
	case status.StatusCode == http.StatusNotFound:
		return plan.Missing
	case status.StatusCode == http.StatusForbidden:
		return plan.Forbidden
	}
	return plan.Failed
}
