package temporalbird

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/option"
)

// progress is the details of the activity's heartbeat.
type progress struct {
	// Attempt is the one that left Note. No later one began before Next.
	Attempt int32           `json:"attempt"`
	Next    time.Time       `json:"next"`
	Note    json.RawMessage `json:"note,omitempty"`
}

var errLocal = errors.New("a local activity has no heartbeat, so a crash could send it twice; use workflow.ExecuteActivity")

// send is one attempt of an activity.
func send[Result, Params any](ctx context.Context, client *bird.Client, prepare func(Params, ...option.RequestOption) (*bird.Operation, error), params Params) (*Result, error) {
	info := activity.GetInfo(ctx)
	if info.IsLocalActivity {
		return nil, refusal(errLocal)
	}
	if err := checkArrival(params); err != nil {
		return nil, refusal(err)
	}
	op, err := prepare(params, option.WithIdempotencyKey(keyOf(info)))
	if err != nil {
		return nil, unprepared(err, info.Attempt)
	}

	var last progress
	if activity.GetHeartbeatDetails(ctx, &last) != nil {
		last = progress{}
	}
	heart := heart{last: last}
	beating, stop := context.WithCancel(ctx)
	defer stop()
	go heart.keepAlive(beating, info.HeartbeatTimeout)

	job := bird.Job{
		Operation: op,
		Note:      last.Note,
		Save: func(_ context.Context, note json.RawMessage) error {
			heart.record(ctx, progress{Attempt: info.Attempt, Next: time.Now(), Note: note})
			return nil
		},
		// Temporal can delay or drop a heartbeat and not say so, but it counts every attempt.
		DueSince: cmp.Or(last.Next, info.ScheduledTime),
		Died:     last.Attempt != info.Attempt-1,
	}

	// An attempt that ends past its deadline is not heard, and would count as one that died.
	margin := min(time.Until(info.Deadline)/5, 2*time.Second)
	runCtx, cancel := context.WithDeadline(ctx, info.Deadline.Add(-margin))
	defer cancel()
	result := client.RunJob(runCtx, job)
	if result.Next != bird.JobDone {
		heart.record(ctx, progress{Attempt: info.Attempt, Next: time.Now().Add(result.Wait), Note: result.Note})
		return nil, failure(result)
	}
	answer := new(Result)
	jsondec.Lenient(result.Response.Body, answer)
	return answer, nil
}

// heart keeps a repeated heartbeat from overtaking a newer one.
type heart struct {
	mu   sync.Mutex
	last progress
}

func (h *heart) record(ctx context.Context, p progress) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.last = p
	activity.RecordHeartbeat(context.WithoutCancel(ctx), p)
}

// keepAlive repeats the last heartbeat under a timeout, or Temporal would give up on an attempt that waits for Bird.
func (h *heart) keepAlive(ctx context.Context, timeout time.Duration) {
	ticks := time.Tick(timeout / 3) // nil without a timeout
	for {
		select {
		case <-ticks:
			h.mu.Lock()
			activity.RecordHeartbeat(ctx, h.last)
			h.mu.Unlock()
		case <-ctx.Done():
			return
		}
	}
}
