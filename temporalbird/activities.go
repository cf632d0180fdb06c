// Package temporalbird has Temporal activities that send Bird's messages, and whose retries do not send twice.
//
//	w.RegisterActivity(temporalbird.New(client))
//
//	var sends *temporalbird.Activities // in a workflow
//	err := workflow.ExecuteActivity(ctx, sends.SendEmail, params).Get(ctx, &msg)
//
// What one attempt knows is kept for the next in the activity's heartbeat. The rules and their
// limits are those of [bird.Client.RunJob]. Each wait for Bird's list or a rate limit takes an
// attempt, so leave the retry policy's MaximumAttempts unset.
//
// Messages and Bird's answers become part of the workflow's history. The API key does not.
package temporalbird

import (
	"cmp"
	"context"
	"strings"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/workflow"

	"github.com/oncebird/bird"
)

// Activities are the sends of one client. A workflow names them by the methods of a nil pointer.
type Activities struct{ client *bird.Client }

// New returns them, to be registered with a worker.
func New(client *bird.Client) *Activities { return &Activities{client} }

// SendEmail is [bird.EmailService.Send].
func (a *Activities) SendEmail(ctx context.Context, params bird.EmailSendParams) (*bird.EmailMessage, error) {
	return send[bird.EmailMessage](ctx, a.client, a.client.Email.PrepareSend, params)
}

// SendEmailBatch is [bird.EmailService.SendBatch].
func (a *Activities) SendEmailBatch(ctx context.Context, params bird.EmailSendBatchParams) (*bird.EmailBatch, error) {
	return send[bird.EmailBatch](ctx, a.client, a.client.Email.PrepareSendBatch, params)
}

// SendSMS is [bird.SMSService.Send].
func (a *Activities) SendSMS(ctx context.Context, params bird.SMSSendParams) (*bird.SMSMessage, error) {
	return send[bird.SMSMessage](ctx, a.client, a.client.SMS.PrepareSend, params)
}

// SendSMSBatch is [bird.SMSService.SendBatch].
func (a *Activities) SendSMSBatch(ctx context.Context, params bird.SMSSendBatchParams) (*bird.SMSBatch, error) {
	return send[bird.SMSBatch](ctx, a.client, a.client.SMS.PrepareSendBatch, params)
}

// SendWhatsApp is [bird.WhatsAppService.Send].
func (a *Activities) SendWhatsApp(ctx context.Context, params bird.WhatsAppSendParams) (*bird.WhatsAppMessage, error) {
	return send[bird.WhatsAppMessage](ctx, a.client, a.client.WhatsApp.PrepareSend, params)
}

// CreateCall is [bird.VoiceCallsService.Create].
func (a *Activities) CreateCall(ctx context.Context, params bird.VoiceCallsCreateParams) (*bird.VoiceCall, error) {
	return send[bird.VoiceCall](ctx, a.client, a.client.Voice.Calls.PrepareCreate, params)
}

// CreateVerification is [bird.VerifyService.Create].
func (a *Activities) CreateVerification(ctx context.Context, params bird.VerifyCreateParams) (*bird.Verification, error) {
	return send[bird.Verification](ctx, a.client, a.client.Verify.PrepareCreate, params)
}

// keyPrefix begins the id of an activity that has a key of the caller's.
const keyPrefix = "bird:"

// WithKey returns a context for one send, under an idempotency key of yours. Without one the
// key comes from the workflow's run, so a workflow that is reset or retried sends again.
//
// It sets the ActivityID, so call it after workflow.WithActivityOptions. Temporal does not let
// two activities of a workflow run under one id at the same time.
func WithKey(ctx workflow.Context, key string) workflow.Context {
	options := workflow.GetActivityOptions(ctx)
	options.ActivityID = keyPrefix + key
	return workflow.WithActivityOptions(ctx, options)
}

// keyOf is the same for all attempts of an activity. It names the run, since later runs of a
// workflow, as after Continue-As-New, count their activities from the start again.
func keyOf(info activity.Info) string {
	if key, isCallers := strings.CutPrefix(info.ActivityID, keyPrefix); isCallers {
		return key
	}
	return bird.Key("temporal", cmp.Or(info.WorkflowExecution.RunID, info.ActivityRunID), info.ActivityID)
}
