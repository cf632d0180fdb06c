package channel

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/wire"
)

// NeverAcceptable reports whether a refusal is about the bytes alone, so that every
// run got it. A template can be edited between two runs, and a time can pass.
func (r Route) NeverAcceptable(body []byte, status int, code string) bool {
	if status != http.StatusBadRequest && status != http.StatusRequestEntityTooLarge && code != wire.CodeValidation {
		return false
	}
	return !slices.ContainsFunc(append(r.messages(body), body), func(message json.RawMessage) bool {
		var changing struct {
			Template    json.RawMessage `json:"template"`
			ScheduledAt json.RawMessage `json:"scheduled_at"`
		}
		return jsondec.Strict(message, &changing) == nil && (changing.Template != nil || changing.ScheduledAt != nil)
	})
}

// Explain returns the first few causes that the channel can add to Bird's refusal.
func (r Route) Explain(body []byte, status int) (causes []error) {
	const most = 10
	if aboutTheBody := status == http.StatusBadRequest || status == http.StatusUnprocessableEntity; !aboutTheBody || r.explain == nil {
		return nil
	}
	for i, message := range r.messages(body) {
		for _, cause := range r.explain(message) {
			if r.kind == sendBatch {
				cause = fmt.Errorf("messages[%d].%w", i, cause)
			}
			causes = append(causes, cause)
		}
	}
	return causes[:min(len(causes), most)]
}
