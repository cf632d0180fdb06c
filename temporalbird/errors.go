package temporalbird

import (
	"errors"
	"fmt"

	"go.temporal.io/sdk/temporal"

	"github.com/oncebird/bird"
)

// Failure is the details of an activity's *temporal.ApplicationError, whose type is
// "bird." and the outcome, such as "bird.rejected".
type Failure struct {
	Outcome bird.Outcome `json:"outcome"`
	// Unresolved is set for [bird.ErrUnresolved]: a person has to decide.
	Unresolved bool   `json:"unresolved,omitempty"`
	Key        string `json:"key,omitempty"`
	// Status and Code are of Bird's answer to the last attempt, if it gave one.
	Status int    `json:"status,omitempty"`
	Code   string `json:"code,omitempty"`
}

// OutcomeOf is [bird.OutcomeOf] for a workflow. An activity that has timed out or was canceled is unknown.
func OutcomeOf(err error) bird.Outcome {
	if err == nil {
		return bird.OutcomeAccepted
	}
	return FailureOf(err).Outcome
}

// FailureOf returns the details of an activity's error. For any other it returns none, with the outcome unknown.
func FailureOf(err error) (f Failure) {
	var failed *temporal.ApplicationError
	// A timeout wraps the error of an earlier attempt, which says nothing of the last.
	if temporal.IsTimeoutError(err) || !errors.As(err, &failed) {
		return Failure{}
	}
	if failed.Details(&f) != nil || failed.Type() != f.errorType() {
		return Failure{}
	}
	return f
}

func (f Failure) errorType() string { return "bird." + f.Outcome.String() }

// failure is the error of an attempt that was not accepted.
func failure(result bird.JobResult) error {
	f := Failure{
		Outcome: bird.OutcomeOf(result.Err), Unresolved: errors.Is(result.Err, bird.ErrUnresolved),
		Key: result.Response.IdempotencyKey,
	}
	var answer *bird.APIError
	if errors.As(result.Err, &answer) {
		f.Status, f.Code = answer.StatusCode, answer.Code
	}
	options := temporal.ApplicationErrorOptions{NonRetryable: result.Next == bird.JobFailed, NextRetryDelay: result.Wait, Details: []any{f}}
	if result.Next == bird.JobWait { // which is not worth an error in the log
		options.Category = temporal.ApplicationErrorCategoryBenign
	}
	return temporal.NewApplicationErrorWithOptions(result.Err.Error(), f.errorType(), options)
}

// refusal is the error for what no attempt can send.
func refusal(why error) error { return Failure{Outcome: bird.OutcomeRejected}.final(why.Error()) }

// unprepared is the error for parameters that the client refuses. An earlier attempt may have had another client, which sent them.
func unprepared(why error, attempt int32) error {
	if attempt == 1 {
		return refusal(why)
	}
	return Failure{Unresolved: true}.final(fmt.Sprintf("%v; this attempt could not be made: %v", bird.ErrUnresolved, why))
}

func (f Failure) final(message string) error {
	return temporal.NewNonRetryableApplicationError(message, f.errorType(), nil, f)
}
