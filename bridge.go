package bird

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/option"
)

// This file is the client's side of package bridge.

// These have unexported names, so that embedding them adds no field to the public API.
type (
	door  = bridge.Door[Sendable]
	notes = bridge.Notes //nolint:unused // bridge.RecordOf reaches it.
)

// inside is what the door leads to.
type inside struct{ client *Client }

func (in inside) Call(ctx context.Context, r request, opts []option.RequestOption) error {
	op, s, err := in.client.freeze(settings.Call, r, opts)
	if err != nil {
		return err
	}
	_, err = in.client.run(ctx, op, s, typedReading(r))
	return err
}

func (in inside) Download(ctx context.Context, r request, opts []option.RequestOption) (*bridge.File, error) {
	file, err := in.client.download(ctx, r, opts)
	return (*bridge.File)(file), err
}

func (inside) Fail(r request, cause error) error {
	e := newError(&Operation{Method: r.Method, Path: r.Path}, cause)
	e.Attempts = 1
	return e
}

func (in inside) Freeze(message Sendable, opts ...option.RequestOption) (wire.Request, error) {
	r := request{Err: errors.New("the message is nil")}
	if !isNil(message) {
		r = message.sendRequest()
	}
	op, err := in.client.prepare(r, append(opts, func(s *settings.Settings) error {
		s.NoLookup = false // the worker that sends it may have another client
		return nil
	}))
	if err != nil {
		return wire.Request{}, err
	}
	return op.request(), nil
}

func (inside) Recipients(message Sendable) []string {
	if isNil(message) {
		return nil
	}
	return message.recipients()
}

func (in inside) BirdsTime(at time.Time) time.Time { return in.client.sender.BirdsTime(at) }
func (in inside) ForgetBirdsTime()                 { in.client.sender.ForgetBirdsTime() }

func isNil(message Sendable) bool {
	v := reflect.ValueOf(message)
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil()
}

func (in inside) Sender(opts ...option.RequestOption) (bridge.Sender, error) {
	s, err := in.client.settingsFor(settings.Submit, opts)
	if err != nil {
		return nil, fmt.Errorf("bird: %w", err)
	}
	return queueSender{in.client, s, in.client.account}, nil
}
