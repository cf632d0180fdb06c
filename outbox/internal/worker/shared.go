package worker

import (
	"cmp"
	"errors"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// This file has the few steps that several parts take.

// FailureOf returns what the ledger keeps of a request's error, which can be nil.
func FailureOf(err error) *model.Failure {
	if err == nil {
		return nil
	}
	if _, isInvalid := errors.AsType[*bird.InvalidError](err); isInvalid {
		return FlawOf(err)
	}
	answer, ok := errors.AsType[*bird.APIError](err)
	if !ok {
		return &model.Failure{Message: err.Error(), Kind: model.FailureOutage}
	}
	return model.Failure{
		Message: err.Error(), StatusCode: answer.StatusCode, Code: answer.Code, Name: answer.Name, RequestID: answer.RequestID,
		Details: slice.Map(answer.Details, func(detail bird.ErrorDetail) model.Detail { return model.Detail(detail) }),
	}.Classified()
}

// FlawOf is [FailureOf] for a message that is refused before any request.
func FlawOf(err error) *model.Failure {
	f := &model.Failure{Message: err.Error(), Kind: model.FailureInvalid}
	if invalid, ok := errors.AsType[*bird.InvalidError](err); ok {
		f.Kind = model.KindOfInvalid(invalid.Field)
	}
	return f
}

// ChainsOf returns those that some entries are in, as they are now. It takes no lock.
func ChainsOf(tx *ledger.Tx, some []model.Entry) plan.Chains {
	if len(some) == 0 {
		return plan.Chains{}
	}
	entries := ledger.EntriesOf(tx.Chains(ledger.HeadsOf(some)))
	return plan.NewChains(entries, tx.Reports(entries))
}

// OneByOne follows a write of several items that has failed. It writes each by itself, so that a bad row
// stops no other, and returns the first error.
func (w *Worker) OneByOne(items []string, failure error, write func([]string) error) (first error) {
	if _, isHeld := errors.AsType[*model.Held](failure); isHeld || len(items) <= 1 {
		return failure
	}
	for i := 0; i < len(items) && w.ctx.Err() == nil; i++ {
		first = cmp.Or(first, write(items[i:i+1]))
	}
	return first
}
