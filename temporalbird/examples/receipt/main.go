// Command receipt sends an email from a workflow, whose first attempt Bird refuses. It runs on
// the stand-in and on Temporal's test environment, and never calls Bird.
package main

import (
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"time"

	temporallog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/temporalbird"
)

func sendReceipt(ctx workflow.Context, orderID string, receipt bird.EmailSendParams) (string, error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: time.Minute})
	keyed := temporalbird.WithKey(ctx, bird.Key("receipt", orderID)) // the same after a reset

	var sends *temporalbird.Activities
	var msg bird.EmailMessage
	err := workflow.ExecuteActivity(keyed, sends.SendEmail, receipt).Get(ctx, &msg)

	switch temporalbird.OutcomeOf(err) {
	case bird.OutcomeAccepted:
		return "sent", nil
	case bird.OutcomeRejected, bird.OutcomeNotExecuted:
		return "not sent", nil
	default:
		return "", err // it may have gone, so a person has to decide
	}
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	srv, err := birdtest.Start()
	if err != nil {
		return err
	}
	defer srv.Close()
	srv.Inject(birdtest.StatusBefore(http.StatusUnauthorized))

	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(temporallog.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestWorkflowEnvironment()
	env.RegisterActivity(temporalbird.New(srv.Client()))
	env.ExecuteWorkflow(sendReceipt, "ord_1", bird.EmailSendParams{
		From: "hello@yourdomain.com", To: []string{"ada@harbor.dev"}, Subject: "Your receipt", Text: "Thank you.", Category: bird.CategoryTransactional,
	})

	var result string
	if err := env.GetWorkflowResult(&result); err != nil {
		return err
	}
	fmt.Printf("The receipt is %s. The stand-in accepted %d email.\n", result, len(srv.Emails()))
	return nil
}
