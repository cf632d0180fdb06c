package callflow

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/jsondec"
)

// Patience is how long after a leg's end its trace gets to show how a question ended.
const Patience = 10 * time.Second

var (
	// ErrNoEnding is for a trace that may not be whole yet.
	ErrNoEnding = errors.New("the trace does not show how a question ended, so what was pressed is not known")
	// ErrUnknownShape is for an answer that is no trace.
	ErrUnknownShape = errors.New("the trace is in a shape that this client does not know: it has no list of spans")
)

// Step is what one node did. Digits and Reason are a question's.
type Step struct{ NodeID, Port, Digits, Reason string }

// Trace is what a sequence did on a leg.
type Trace struct {
	Steps     []Step
	Truncated bool
}

// ReadTrace takes the steps from JSON that is valid. A value of an unexpected type is left out.
func ReadTrace(data []byte) (t Trace, err error) {
	spans := jsondec.Member(data, "spans")
	if !bytes.HasPrefix(spans, []byte("[")) {
		return t, ErrUnknownShape
	}
	t.Truncated = !slices.Contains([]string{"", "null", "false"}, string(jsondec.Member(data, "truncated")))
	for span := range jsondec.Rows(data, "spans") {
		var node struct {
			Type   string `json:"type"`
			ID     string `json:"node_id"`
			Port   string `json:"selected_port"`
			Output struct {
				Digits string `json:"digits"`
				Reason string `json:"reason"`
			} `json:"output"`
		}
		if jsondec.Lenient(jsondec.Member(span, "data"), &node); node.Type == "node" {
			t.Steps = append(t.Steps, Step{node.ID, node.Port, node.Output.Digits, node.Output.Reason})
		}
	}
	return t, nil
}

// Digit returns what was pressed of all that was on offer, which is empty for nothing. It
// returns an error unless the trace shows that. A missing step proves nothing, as Bird can drop one.
func (t Trace) Digit() (digit string, err error) {
	if t.Truncated {
		return "", errors.New("the trace is cut short, so what was pressed is not known")
	}
	err = ErrNoEnding
	for _, step := range t.Steps {
		switch isQuestion := step.NodeID == questionID || step.Digits != "" || step.Reason != ""; {
		case !isQuestion || step.Port == "":
		case step.Port == otherPort, step.Port == timeoutPort && step.Digits == "":
			err = nil
		case step.Port == timeoutPort, step.Digits != "" && digit != "" && step.Digits != digit:
			return "", errors.New("the trace has more than one reading of what was pressed")
		case step.Digits != "":
			digit, err = step.Digits, nil
		case step.NodeID == questionID:
			return "", errors.New("the trace does not show the digits of a question that took some")
		}
	}
	return digit, err
}
