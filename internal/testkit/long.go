package testkit

import "testing"

// Long skips a test that takes seconds of work, under go test -short.
func Long(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("skipped: it is long, and make test-all runs it")
	}
}
