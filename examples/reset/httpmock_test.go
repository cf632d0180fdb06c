package main

import (
	"testing"

	"github.com/jarcoal/httpmock"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/option"
)

func TestReset_IsRetriedAfterA500(t *testing.T) {
	httpmock.Activate(t)
	httpmock.RegisterResponder("POST", "http://localhost/v1/email/messages",
		httpmock.NewStringResponder(500, "").Then(httpmock.NewStringResponder(202, `{"id":"em_1"}`)))
	client, err := bird.NewClient(option.WithAPIKey("bk_us1_test"), option.WithBaseURL("http://localhost"),
		option.WithoutLookup()) // or the mock also sees the client search for the email
	require.NoError(t, err)

	require.NoError(t, sendReset(t.Context(), client, reset{ID: "rst_1", Email: "ada@harbor.dev"}))
	require.Equal(t, 2, httpmock.GetTotalCallCount())
}
