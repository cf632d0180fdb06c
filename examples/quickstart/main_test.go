package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/proctest"
)

func TestQuickstart_ShowsAReplayALookupAndACall(t *testing.T) {
	assert.Regexp(t, `(?s)uses the stand-in.*email.*replayed: true.*forgets.*attempts: 1, replayed: false, found by its look-up: true.*`+
		`call vcs_.*attempts: 2, replayed: true.*accepted 2 emails and 1 call`, proctest.Build(t).Run())
}

func TestQuickstart_UsesAKeyOnlyWhenLiveAndThenSendsOneEmail(t *testing.T) {
	srv := birdtest.New(t)
	quickstart := proctest.Build(t).Against(srv.URL)
	assert.Contains(t, quickstart.Run(), "stand-in")
	require.Empty(t, srv.Requests())
	assert.NotContains(t, quickstart.Run("-live"), "stand-in")
	require.Len(t, srv.Requests(), 1)
	assert.Equal(t, []string{"delivered@messagebird.dev"}, srv.Emails()[0].To)
}
