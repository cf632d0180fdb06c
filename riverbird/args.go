package riverbird

import (
	"context"
	"errors"
	"fmt"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
	"github.com/tidwall/sjson"

	"github.com/oncebird/bird"
)

// MaxBody is the size of the largest request that a job takes. River copies a job's
// arguments many times, so that one of 20 MiB can take a worker 900 MiB of memory.
const MaxBody = 4 << 20

// Args are those of a job that sends one operation. Embed them in your own to add a tenant, or to give them InsertOpts.
type Args struct {
	// Operation is what a Prepare method of the client returns.
	Operation *bird.Operation `json:"operation"`
}

// Kind is "bird_send".
func (Args) Kind() string { return "bird_send" }

// Hooks refuse to insert a job that has no operation, or one over [MaxBody].
func (Args) Hooks() []rivertype.Hook {
	return []rivertype.Hook{river.HookInsertBeginFunc(beforeInsert)}
}

func beforeInsert(_ context.Context, params *rivertype.JobInsertParams) (err error) {
	if err := params.Args.(interface{ check() error }).check(); err != nil {
		return err
	}
	// Without an output, a run that dies is taken to have sent as early as the job's creation. For a
	// job that is not due yet, its key could then count as expired.
	if params.State != rivertype.JobStateAvailable {
		params.Metadata, err = sjson.SetBytes(params.Metadata, rivertype.MetadataKeyOutput, Output{Outcome: bird.OutcomeNotExecuted})
	}
	return err
}

func (a Args) check() error {
	if a.Operation == nil {
		return errors.New("riverbird: the job has no Operation")
	}
	if size := len(a.Operation.Body); size > MaxBody {
		return fmt.Errorf("riverbird: the request has %d bytes, and a job takes %d; link to large files, or use the outbox", size, MaxBody)
	}
	return nil
}
