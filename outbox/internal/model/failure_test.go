package model_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/outbox/internal/model"
)

func TestClassified_GoesByTheAnswerAndNotByItsText(t *testing.T) {
	about := func(field string) model.Failure {
		return model.Failure{StatusCode: 422, Code: "E01001", Details: []model.Detail{{Param: field}}}
	}
	for want, failures := range map[model.FailureKind][]model.Failure{
		model.FailureRecipient:   {about("to"), about("bcc[2]"), about("messages[3].to[0]"), about("/messages/3/to"), {StatusCode: 422, Code: "E00000", Name: "SMSInvalidRecipient"}},
		model.FailureInvalid:     {about("reply_to[0]"), about("topic_id"), about("messages[3].subject"), {StatusCode: 413}},
		model.FailureOptedOut:    {{StatusCode: 422, Code: "E12077"}, {StatusCode: 403, Code: "E25000"}},
		model.FailureSetup:       {{StatusCode: 422, Code: "E12020"}},
		model.FailureRefused:     {{StatusCode: 422, Code: "E99999", Message: "recipient_suppressed"}, {StatusCode: 404, Code: "E99999"}},
		model.FailureAccount:     {{StatusCode: 401, Code: "E00000"}, {StatusCode: 421, Code: "E01010"}, {StatusCode: 404}},
		model.FailureFunds:       {{StatusCode: 402}},
		model.FailureRateLimit:   {{StatusCode: 429}},
		model.FailureOutage:      {{StatusCode: 503, Code: "E01033"}, {StatusCode: 409, Code: "E01004"}, {StatusCode: 408}, {StatusCode: 499}, {StatusCode: 302}},
		model.FailureKeyConflict: {{Code: "E01005"}},
		model.FailureLookAlike:   {{LookAlikes: []string{"vcs_1"}}},
		"":                       {{Message: "dial tcp"}},
	} {
		for _, f := range failures {
			assert.Equal(t, want, f.Classified().Kind, "%+v", f)
		}
	}
}
