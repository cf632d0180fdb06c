package temporalbird

import (
	"errors"
	"fmt"
	"math"
	"reflect"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/workflow"

	"github.com/oncebird/bird"
)

// This file has what Temporal's payloads cannot carry.

var errNoNodes = errors.New("the call's sequence has no nodes: if bird.Say or bird.Ask made it, check its text, language and digits")

// checkArrival refuses parameters that have lost something on their way through Temporal's JSON.
func checkArrival[Params any](params Params) error {
	if call, ok := any(params).(bird.VoiceCallsCreateParams); ok {
		if d := call.Sequence.Definition; d != nil && len(d.Nodes) == 0 { // the error of Say or Ask is not encoded
			return errNoNodes
		}
	}
	return checkNumbers(reflect.ValueOf(params))
}

// checkNumbers refuses one that may have been rounded, as each number in a map is decoded to a float64.
func checkNumbers(v reflect.Value) error {
	var parts []reflect.Value
	switch v.Kind() {
	case reflect.Float64:
		if math.Abs(v.Float()) >= 1<<53 {
			return fmt.Errorf("a number near %.3g is too large to pass through Temporal unchanged; give it as a string", v.Float())
		}
	case reflect.Pointer, reflect.Interface:
		parts = append(parts, v.Elem())
	case reflect.Struct:
		for _, field := range v.Fields() {
			parts = append(parts, field)
		}
	case reflect.Slice, reflect.Map:
		if v.Type().Elem().Kind() == reflect.Uint8 { // a file
			return nil
		}
		for _, item := range v.Seq2() {
			parts = append(parts, item)
		}
	}
	for _, part := range parts {
		if err := checkNumbers(part); err != nil {
			return err
		}
	}
	return nil
}

// PayloadLimit is the default of Temporal's server, in bytes. Files grow by a third on the way, so it has room for 1.5 MB of them.
const PayloadLimit = 2 << 20

// SizeCheck returns an interceptor for worker.Options, which rejects a send whose parameters are over
// a limit, such as [PayloadLimit]. Without it, such a workflow is stuck: Temporal fails its task again and again.
func SizeCheck(limit int) interceptor.WorkerInterceptor { return &sizeCheck{limit: limit} }

// These are the three layers that Temporal has between a worker and a workflow's calls.
type (
	sizeCheck struct {
		interceptor.WorkerInterceptorBase
		limit int
	}
	sizeCheckIn struct {
		interceptor.WorkflowInboundInterceptorBase
		limit int
	}
	sizeCheckOut struct {
		interceptor.WorkflowOutboundInterceptorBase
		limit int
	}
)

func (c *sizeCheck) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &sizeCheckIn{interceptor.WorkflowInboundInterceptorBase{Next: next}, c.limit}
}

func (c *sizeCheckIn) Init(next interceptor.WorkflowOutboundInterceptor) error {
	return c.Next.Init(&sizeCheckOut{interceptor.WorkflowOutboundInterceptorBase{Next: next}, c.limit})
}

func (c *sizeCheckOut) ExecuteActivity(ctx workflow.Context, name string, args ...any) workflow.Future {
	if len(args) != 1 {
		return c.Next.ExecuteActivity(ctx, name, args...)
	}
	if _, isSend := args[0].(bird.Sendable); isSend {
		payloads, err := converter.GetDefaultDataConverter().ToPayloads(args...)
		if err == nil && payloads.Size() > c.limit {
			err = fmt.Errorf("it takes %d bytes, and Temporal's payload limit is %d; link to large files, or split the batch", payloads.Size(), c.limit)
		}
		if err != nil {
			future, settable := workflow.NewFuture(ctx)
			settable.SetError(refusal(fmt.Errorf("%s is not sent: %w", name, err)))
			return future
		}
	}
	return c.Next.ExecuteActivity(ctx, name, args...)
}
