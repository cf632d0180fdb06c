package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/internal/proctest"
)

func TestLogin_LetsTheRightCodeInOnce(t *testing.T) {
	assert.Regexp(t, `(?s)by whatsapp.*by sms.*wrong code, 4 attempts left.*lost: welcome.*again: that code is no longer valid`, proctest.Build(t).Run())
}
