package main

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
)

// defaults prints what the tests of a client with no options measure. They need virtual
// time, which only go test has.
func defaults() {
	out, err := exec.CommandContext(context.Background(), "go", "-C", "..", "test", "./internal/e2e", "-v", "-timeout", "1h", "-run", "TestDefault_", "-rows").CombinedOutput()
	if err != nil {
		check(fmt.Errorf("%w: %s", err, out))
	}
	table("With no options, where Bird forgets keys", "Result")
	for line := range strings.Lines(string(out)) {
		if strings.HasPrefix(line, "| ") {
			fmt.Print(line)
		}
	}
}
