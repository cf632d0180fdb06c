package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/internal/proctest"
)

func TestEachCommittedEmailArrivesOnce(t *testing.T) {
	out := proctest.Build(t).Run()
	assert.Contains(t, out, "ord_25 was rolled back")
	assert.Contains(t, out, "297 accepted, 1 rejected, 0 pending")
	assert.Contains(t, out, "new-terms/usr_7 was rejected")
	assert.Contains(t, out, "accepted 297 emails")
}
