package main

import (
	"context"
	"os"
	"os/exec"
)

// harsh runs harsh_test.go, as only go test has virtual time.
func harsh() {
	cmd := exec.CommandContext(context.Background(), "go", "test", "-run", "TestHarshDay", "-count", "1")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	check(cmd.Run())
}
