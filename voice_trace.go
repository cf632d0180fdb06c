package bird

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/oncebird/bird/internal/callflow"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/option"
)

// VoiceTrace is what a sequence did on a leg. Bird's schema does not describe it. Its shape is
// from one independent integration, and is not confirmed.
type VoiceTrace struct {
	// Steps can lack one that ran.
	Steps []VoiceTraceStep `json:"steps"`
	// Truncated is set if Bird says that it has dropped some.
	Truncated bool `json:"truncated"`
}

// VoiceTraceStep is what one node did.
type VoiceTraceStep struct {
	NodeID string `json:"node_id"`
	// Port is the output by which the call went on.
	Port string `json:"port,omitempty"`
	// Digits are what was pressed, whether it was on offer or not. Reason is why the node
	// stopped listening, such as "initial_timeout".
	Digits string `json:"digits,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// VoiceReply is how a call that asks has ended.
type VoiceReply struct {
	// Digit is empty if nothing on offer was pressed.
	Digit string
	Leg   *VoiceLeg
}

func traceRequest(legID string) request {
	r := itemRequest(http.MethodGet, channel.LegsPath, legID, "/trace")
	r.Expect = channel.Object
	return r
}

// Trace returns what the sequence did on a leg that has ended. For one that was not answered,
// expect a 404. The API key needs voice:read and voice_management:read.
func (s *VoiceLegsService) Trace(ctx context.Context, id string, opts ...option.RequestOption) (*VoiceTrace, error) {
	r := traceRequest(id)
	data, err := do[json.RawMessage](ctx, s.client, r, opts)
	if err != nil {
		return nil, err
	}
	read, err := callflow.ReadTrace(*data)
	if err != nil {
		return nil, inside{s.client}.Fail(r, err)
	}
	trace := &VoiceTrace{Truncated: read.Truncated}
	for _, step := range read.Steps {
		trace.Steps = append(trace.Steps, VoiceTraceStep(step))
	}
	return trace, nil
}

// WaitForDigit waits for the end of a call that was made with [Ask], as [VoiceLegsService.Wait]
// does, and says what was pressed. The id is the call's InitialLegID.
//
// An empty Digit with a nil error means that nothing on offer was pressed, or that nobody
// answered. An error means neither yes nor no. It is also what you get if the leg may have been
// answered, and its [VoiceLegsService.Trace] is cut short, cannot be read, or does not show how
// the question ended. With an error the reply has only the leg, and is nil if that was never read.
func (s *VoiceLegsService) WaitForDigit(ctx context.Context, id string, opts ...option.RequestOption) (*VoiceReply, error) {
	leg, err := s.Wait(ctx, id, opts...)
	if leg == nil {
		return nil, err
	}
	reply := &VoiceReply{Leg: leg}
	if err != nil || !channel.MayBeAnswered(string(leg.Status), leg.AnsweredAt) {
		return reply, err
	}

	var (
		r, began = traceRequest(id), time.Now()
		digit    string
		unclear  error
	)
	_, err = wait(ctx, s.client, r, func(data *json.RawMessage) bool {
		var trace callflow.Trace
		if trace, unclear = callflow.ReadTrace(*data); unclear == nil {
			digit, unclear = trace.Digit()
		}
		return !errors.Is(unclear, callflow.ErrNoEnding) || time.Since(began) >= callflow.Patience
	}, opts)
	switch {
	case err != nil:
		return reply, err
	case unclear != nil:
		return reply, inside{s.client}.Fail(r, unclear)
	}
	reply.Digit = digit
	return reply, nil
}
