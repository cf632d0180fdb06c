package model_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/outbox/internal/model"
)

func TestCursor_CountsTheTurnsUntilItComesRound(t *testing.T) {
	afterB := model.Cursor{}.After("b")
	assert.Equal(t, model.Cursor{Next: model.NameAfter("b 2"), Turns: 2}, afterB.After("b 2"))
	assert.Equal(t, afterB, afterB.After("b"))
}
