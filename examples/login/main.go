// Command login signs a user in with a one-time code, through a network that loses
// answers. It runs on the stand-in, and never calls Bird.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	srv, err := birdtest.Start()
	if err != nil {
		return err
	}
	defer srv.Close()
	client, user := srv.Client(), bird.VerifyRecipient{PhoneNumber: "+1 (202) 555-0178"}

	verification, err := sendCode(ctx, client, user)
	if err != nil {
		return err
	}
	fmt.Println("A code went out by", verification.LastChannel)
	if verification, err = client.Verify.NextChannel(ctx, bird.VerifyNextChannelParams{To: user}); err != nil {
		return err
	}
	fmt.Println("The user asked for another, which went out by", verification.LastChannel)

	code := srv.LastCode(user.PhoneNumber)
	fmt.Println("A typo:", signIn(ctx, client, user, code+"0"))
	srv.Inject(birdtest.DropAfter())
	fmt.Println("The right code, whose answer is lost:", signIn(ctx, client, user, code))
	fmt.Println("The same code again:", signIn(ctx, client, user, code))
	return nil
}
