package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/internal/proctest"
	"github.com/oncebird/bird/internal/testkit"
)

func TestThePageGoesOnAcrossARestartUntilSomeoneTakesIt(t *testing.T) {
	testkit.Long(t)
	program := proctest.Build(t)
	out := program.Run()
	assert.Contains(t, out, "It starts again.\n  page/7/ida: accepted, and 2 was pressed\n  page/7/bo: accepted\n  page/7/team: accepted\nNeither call")
	assert.Contains(t, out, "placed 2 calls, and sent 1 SMS")

	out = program.Run("-bo", "1")
	assert.Contains(t, out, "page/7/team: skipped\npage/7/bo reached someone at ")
	assert.Contains(t, out, "placed 2 calls, and sent 0 SMS")
}
