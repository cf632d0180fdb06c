package verdict_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/internal/verdict"
)

func TestJudge(t *testing.T) {
	type (
		answer = verdict.Answer
		want   = verdict.Verdict
	)
	for name, row := range map[string]struct {
		answer answer
		want   want
	}{
		"success":           {answer{}, want{Effect: verdict.Accepted}},
		"no API key":        {answer{Failure: verdict.NoAPIKey}, want{Effect: verdict.Nothing, Next: verdict.Retry}},
		"no connection":     {answer{Failure: verdict.NoConnection}, want{Effect: verdict.Nothing, Next: verdict.Retry}},
		"bad certificate":   {answer{Failure: verdict.BadCertificate}, want{Effect: verdict.Nothing}},
		"broken connection": {answer{Failure: verdict.Broken}, want{Effect: verdict.Maybe, Next: verdict.Retry}},
		"canceled":          {answer{Failure: verdict.Canceled}, want{Effect: verdict.Maybe, Next: verdict.Retry, MayStillRun: true}},
		"timeout":           {answer{Failure: verdict.TimedOut}, want{Effect: verdict.Maybe, Next: verdict.Retry, MayStillRun: true}},
		"too large":         {answer{Failure: verdict.TooLarge}, want{Effect: verdict.Maybe}},
		"a stranger's 2xx":  {answer{Failure: verdict.NotBirds}, want{Effect: verdict.Maybe, Next: verdict.Retry}},

		"302":                 {answer{ErrorStatus: 302}, want{Effect: verdict.Maybe}},
		"401":                 {answer{ErrorStatus: 401}, want{Effect: verdict.AccountRefused}},
		"401, a newer key":    {answer{ErrorStatus: 401, KeyRotated: true}, want{Effect: verdict.Nothing, Next: verdict.Retry}},
		"402":                 {answer{ErrorStatus: 402}, want{Effect: verdict.AccountRefused}},
		"402, replayed":       {answer{ErrorStatus: 402, Replayed: true}, want{Effect: verdict.RefusedBefore}},
		"403":                 {answer{ErrorStatus: 403}, want{Effect: verdict.AccountRefused}},
		"408":                 {answer{ErrorStatus: 408}, want{Effect: verdict.Maybe, Next: verdict.Retry, MayStillRun: true}},
		"409 E01004":          {answer{ErrorStatus: 409, Code: "E01004"}, want{Effect: verdict.Maybe, Next: verdict.Poll, InProgress: true, MayStillRun: true}},
		"409 E01005":          {answer{ErrorStatus: 409, Code: "E01005"}, want{Effect: verdict.Conflict}},
		"409 with no code":    {answer{ErrorStatus: 409}, want{Effect: verdict.Maybe, Next: verdict.Retry, InProgress: true, MayStillRun: true}},
		"409 of another":      {answer{ErrorStatus: 409, Code: "E01028"}, want{Effect: verdict.Refused}},
		"409 of a call":       {answer{ErrorStatus: 409, Code: "E01028", UnconfirmedConflicts: true}, want{Effect: verdict.Maybe}},
		"421":                 {answer{ErrorStatus: 421}, want{Effect: verdict.AccountRefused}},
		"422":                 {answer{ErrorStatus: 422, Code: "E01001"}, want{Effect: verdict.Refused}},
		"429":                 {answer{ErrorStatus: 429}, want{Effect: verdict.Limited, Next: verdict.Retry}},
		"499, replayed":       {answer{ErrorStatus: 499, Replayed: true}, want{Effect: verdict.Maybe, MayStillRun: true}},
		"500":                 {answer{ErrorStatus: 500}, want{Effect: verdict.Maybe, Next: verdict.Retry, ServerError: true}},
		"500 with E01033":     {answer{ErrorStatus: 500, Code: "E01033"}, want{Effect: verdict.Maybe, Next: verdict.Retry, ServerError: true}},
		"500 that never ends": {answer{ErrorStatus: 500, Failure: verdict.TooLarge}, want{Effect: verdict.Maybe, ServerError: true}},
		"503 E01033":          {answer{ErrorStatus: 503, Code: "E01033"}, want{Effect: verdict.Nothing, Next: verdict.Retry}},
		"504":                 {answer{ErrorStatus: 504}, want{Effect: verdict.Maybe, Next: verdict.Retry, ServerError: true, MayStillRun: true}},
	} {
		got := verdict.Judge(row.answer)
		assert.NotEmpty(t, got.Reason, name)
		got.Reason = ""
		assert.Equal(t, row.want, got, name)
	}
}
