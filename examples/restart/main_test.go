package main

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/proctest"
)

func TestRestart_GetsTheReplay(t *testing.T) {
	out := proctest.Build(t).Run()
	assert.Regexp(t, `(?s)signal: killed.*welcome-user/usr_abc123.*replayed: true.*2 requests, and accepted 1 email`, out)
	ids := regexp.MustCompile(`em_\w+`).FindAllString(out, -1)
	require.Len(t, ids, 2)
	assert.Equal(t, ids[0], ids[1])
}

func TestRestart_NeverSendsWithTheEnvironmentsKey(t *testing.T) {
	srv := birdtest.New(t)
	proctest.Build(t).Against(srv.URL).Fail("send")
	assert.Empty(t, srv.Requests())
}
