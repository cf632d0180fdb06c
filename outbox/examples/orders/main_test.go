package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/internal/proctest"
	"github.com/oncebird/bird/internal/testkit"
)

func TestEachCommittedEmailArrivesOnce(t *testing.T) {
	testkit.Long(t)
	out := proctest.Build(t).Run()
	assert.Contains(t, out, "ord_25 was rolled back")
	assert.Contains(t, out, "receipts: 96 delivered, 0 failed\nspring-news is paused, with 250 pending")
	assert.Contains(t, out, "spring-news: 248 delivered, 2 failed")
	assert.Contains(t, out, "spring-news/usr_7 failed: it was rejected")
	assert.Contains(t, out, "bounce@messagebird.dev bounced (550 no such mailbox)")
	assert.Contains(t, out, "accepted 297 emails and 48 SMS")
}
