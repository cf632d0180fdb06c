package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
)

func TestReset_GoesOnceIfTheAnswerIsLost(t *testing.T) {
	srv := birdtest.New(t)
	srv.Inject(birdtest.DropAfter()) // accept the next send, and break the connection

	err := sendReset(t.Context(), srv.Client(), reset{ID: "rst_1", Email: "ada@harbor.dev", Link: "https://harbor.dev/r/1"})

	require.NoError(t, err)
	require.Len(t, srv.Emails(), 1)
	require.Contains(t, srv.Emails()[0].Text, "https://harbor.dev/r/1")
}
