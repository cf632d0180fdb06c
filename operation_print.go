package bird

import (
	"fmt"
	"log/slog"

	"github.com/oncebird/bird/internal/printable"
	"github.com/oncebird/bird/internal/redact"
)

// Format prints the endpoint, the key and the size, for every verb. It leaves out the body and
// the query, and hashes what looks like an address or a number.
func (op Operation) Format(f fmt.State, _ rune) {
	call := printable.Line(op.Method+" "+redact.Key(op.endpoint()), 200)
	fmt.Fprintf(f, "%s (key %q, %d bytes)", call, redact.Key(op.Key), len(op.request().Body))
}

// LogValue logs what Format prints.
func (op Operation) LogValue() slog.Value { return slog.StringValue(fmt.Sprint(op)) }
