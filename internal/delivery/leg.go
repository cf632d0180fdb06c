package delivery

import (
	"context"
	"errors"
	"fmt"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/callflow"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/wire"
)

// Leg is where a call stands.
type Leg int

// Where a call can stand.
const (
	// NotOver is for a call that is going on or could not be read, and for any other message.
	NotOver Leg = iota
	Over
	// TurnedAway is over without having rung, because of Bird's limits on calls.
	TurnedAway
	// Unclear is over, and may have been answered. Its trace does not say what was pressed.
	Unclear
)

func (r Reader) leg(ctx context.Context, id string) (Reading, error) {
	leg, err := r.Client.Voice.Legs.Get(ctx, id, r.Options...)
	if err != nil {
		return Reading{}, err
	}
	status, reason := string(leg.Status), string(leg.RejectionReason)
	found := Reading{Reports: Report{
		MessageID: id, Address: leg.To, Status: status, Reason: reason, At: wire.Latest(leg.StartedAt, leg.AnsweredAt, leg.EndedAt),
	}.explained(statusesOf.Voice)}
	if len(found.Reports) == 0 {
		return found, fmt.Errorf("bird: the leg has a status that this client does not know: %.40q", status)
	}
	if reason != "" { // the event that ends a leg has none
		found.Reports[0].Rank++
	}
	switch {
	case !leg.Status.Final():
	case channel.IsOverCallRate(status, reason):
		found.Leg = TurnedAway
	case r.WantsDigit && channel.MayBeAnswered(status, leg.AnsweredAt):
		found.Leg, found.Digit, err = r.digit(ctx, id)
	default:
		found.Leg = Over
	}
	return found, err
}

// digit returns an error with Unclear if a later reading may show more.
func (r Reader) digit(ctx context.Context, id string) (Leg, string, error) {
	read, err := r.Client.Voice.Legs.Trace(ctx, id, r.Options...)
	if errors.Is(err, callflow.ErrUnknownShape) {
		return Unclear, "", nil
	} else if err != nil {
		return Unclear, "", err
	}
	switch digit, err := traceOf(read).Digit(); {
	case err == nil:
		return Over, digit, nil
	case errors.Is(err, callflow.ErrNoEnding):
		return Unclear, "", err
	}
	return Unclear, "", nil
}

func traceOf(read *bird.VoiceTrace) callflow.Trace {
	trace := callflow.Trace{Truncated: read.Truncated}
	for _, step := range read.Steps {
		trace.Steps = append(trace.Steps, callflow.Step(step))
	}
	return trace
}
