package bird

import (
	"fmt"

	"github.com/oncebird/bird/internal/channel"
)

// DeclinedError is the cause of a call that Bird answered with a 2xx that says no: a preference
// that was not applied, a template that is not valid, a broadcast that is not ready, contacts of
// a batch that failed, and the like. The call gives its result as well.
type DeclinedError struct {
	// Reason is in words for people.
	Reason string
	// Details has each contact that failed, or each fault of the template or the broadcast.
	Details []ErrorDetail
}

func declinedError(d *channel.Decline) *DeclinedError {
	e := &DeclinedError{Reason: d.Reason}
	for _, detail := range d.Details {
		e.Details = append(e.Details, ErrorDetail(detail))
	}
	return e
}

func (e *DeclinedError) Error() string {
	text, separator := e.Reason, ": "
	for _, detail := range e.Details[:min(len(e.Details), mostShown)] {
		text, separator = text+fmt.Sprintf("%s[%s: %s]", separator, detail.Param, detail.Message), " "
	}
	return text + notShown(len(e.Details))
}

// Is lets the library's other packages tell that a result comes with the error.
func (*DeclinedError) Is(target error) bool { return target == channel.ErrDeclined }
