package redact_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/internal/redact"
)

func TestKey(t *testing.T) {
	const hash = `#[0-9a-f]{6}`
	for key, want := range map[string]string{
		"receipt/ord_123456":                   "receipt/ord_123456",
		"code/to_2025550178":                   "code/" + hash,
		"news/2026-03/17":                      "news/2026-03/17",
		"12345678-1234-4234-8234-123456789012": "12345678-1234-4234-8234-123456789012",
		"welcome/ida@harbor.dev":               "welcome/" + hash,
		"welcome/ida%40harbor.dev/2":           "welcome/" + hash + "/2",
		"code/+12025550178":                    "code/" + hash,
		"code/%2B1%20202%20555%200178":         "code/" + hash,
		"call (202) 555-0178":                  hash,
	} {
		assert.Regexp(t, "^"+want+"$", redact.Key(key), key)
	}
}
