package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/proctest"
)

func TestQuickstart_ShowsTheRetryAndTheReplay(t *testing.T) {
	assert.Regexp(t, `(?s)uses the stand-in.*retrying.*attempt 2.*replayed: true.*forget.*GET.*look-up: true.*5 requests, and accepted 2 emails and 1 call`, proctest.Build(t).Run())
}

func TestQuickstart_WithAKeySendsOneEmailAndNoCall(t *testing.T) {
	srv := birdtest.New(t)
	assert.NotContains(t, proctest.Build(t).Against(srv.URL).Run(), "stand-in")
	require.Len(t, srv.Requests(), 1)
	assert.Equal(t, []string{"delivered@messagebird.dev"}, srv.Emails()[0].To)
}
