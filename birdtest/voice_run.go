package birdtest

import "cmp"

// mostCommands is where Bird ends a call. Each text that is spoken is one, a question's prompts too.
const mostCommands = 16

type traceJSON struct {
	Spans     []spanJSON `json:"spans"`
	Truncated bool       `json:"truncated"`
}

type spanJSON struct {
	Data struct {
		Type   string  `json:"type"`
		NodeID string  `json:"node_id"`
		Port   *string `json:"selected_port"`
		Output fields  `json:"output"`
	} `json:"data"`
}

// sequenceRun is what a sequence has done on a call that was answered.
type sequenceRun struct {
	said    []string
	asked   bool
	pressed string
	trace   traceJSON
}

// run goes through the nodes with a person who presses digits at each question, or nothing.
func (s sequence) run(digits string) sequenceRun {
	r := sequenceRun{trace: traceJSON{Spans: []spanJSON{}}}
	left := mostCommands
	for n := s.nodes[s.entry]; n != nil; {
		r.said = append(r.said, n.speech[:min(len(n.speech), left)]...)
		if n.kind == sayNode || n.kind == gatherNode {
			left -= max(len(n.speech), 1) // so that a silent question cannot go in circles
		}
		if left < 0 {
			break
		}
		port, output := "", fields{}
		switch n.kind {
		case startNode, sayNode:
			port = outputPorts[n.kind][0]
		case gatherNode:
			r.asked, r.pressed = true, digits[:min(len(digits), cmp.Or(n.maxDigits, len(digits)))]
			port, output = n.gather(r.pressed)
		}
		var span spanJSON
		span.Data.Type, span.Data.NodeID, span.Data.Port, span.Data.Output = "node", n.id, orNull(port), output
		r.trace.Spans = append(r.trace.Spans, span)
		n = s.nodes[n.next[port]]
	}
	return r
}

// gather gives no reason once digits are pressed, as Bird's word for that is not known.
func (n *node) gather(digits string) (port string, output fields) {
	port, output = cmp.Or(n.matches[digits], "fallback"), fields{}
	if digits == "" {
		port = "timeout"
		output.text("reason", "initial_timeout")
	}
	if !n.private {
		output["digits"] = marshal(digits)
	}
	return port, output
}
