package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/oncebird/bird"
)

func sendCode(ctx context.Context, client *bird.Client, user bird.VerifyRecipient) (*bird.Verification, error) {
	return client.Verify.Create(ctx, bird.VerifyCreateParams{To: user}) // user has a PhoneNumber, an Email or both
}

// signIn returns what to tell the user.
func signIn(ctx context.Context, client *bird.Client, user bird.VerifyRecipient, code string) string {
	_, err := client.Verify.Check(ctx, bird.VerifyCheckParams{To: user, Code: code})
	var rejected *bird.CodeError
	switch {
	case err == nil:
		return "welcome"
	case errors.Is(err, bird.ErrCodeIncorrect) && errors.As(err, &rejected) && rejected.AttemptsRemaining != nil:
		return fmt.Sprintf("wrong code, %d attempts left", *rejected.AttemptsRemaining)
	case errors.Is(err, bird.ErrCodeIncorrect):
		return "wrong code"
	case errors.Is(err, bird.ErrCodeRejected):
		return "that code is no longer valid; ask for a new one"
	case bird.OutcomeOf(err) == bird.OutcomeUnknown: // it may have been right, and be spent
		return "we could not check that code; ask for a new one"
	}
	return "something went wrong on our side; try the same code again"
}
