// Package callflow has what is known of a call's inline sequence: the nodes that speak and
// ask, and what a leg's trace says of them. It does no I/O.
//
// Bird's schema describes neither. The facts here are from independent integrations.
package callflow

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/oncebird/bird/internal/pasted"
)

// The limits of an inline sequence.
const (
	// A run stops after 16 commands, and each part that is spoken is one. The question and the hang-up may count too.
	mostParts   = 14
	longestText = 160 // bytes
	mostPrompts = 4
)

// These names are in requests that users have stored, so they cannot change.
const (
	// Entry is the id of the node at which a sequence starts.
	Entry = "start"

	questionID, exitID = "ask", "end"
	// choicePort takes a digit's place among those on offer, from 1. JSON keeps no order of its own.
	choicePort = "choice_%d"
)

// The ports by which a question ends when nothing on offer was pressed.
const timeoutPort, otherPort = "timeout", "fallback"

// Node is free-form JSON, as it is in Bird's schema.
type Node = map[string]any

// Say returns the nodes that speak a text and hang up.
func Say(text, language string) ([]Node, error) {
	parts, err := speechesOf(text, language)
	if err != nil {
		return nil, err
	}
	return append(speaking(parts, exitID), exit("spoken")), nil
}

// Ask returns the nodes that speak a text, wait for one of some digits, and hang up. The end of
// the text is the question's own prompts, and what does not fit there is spoken before it.
func Ask(text, language string, digits []string) ([]Node, error) {
	const answerSeconds, nextDigitSeconds = 10, 3
	parts, err := speechesOf(text, language)
	if err = cmp.Or(err, checkDigits(digits)); err != nil {
		return nil, err
	}
	lead := max(len(parts)-mostPrompts, 0)
	prompts := parts[lead:]
	for _, prompt := range prompts {
		prompt["type"] = "say"
	}
	matches, ports := map[string]string{}, []string{timeoutPort, otherPort}
	for i, digit := range digits {
		port := fmt.Sprintf(choicePort, i+1)
		matches[port], ports = digit, append(ports, port)
	}
	question := node(questionID, "voice.gather", Node{}, Node{
		"prompts": prompts, "matches": matches, "max_digits": 1, "finish_on_key": nil, "private": false,
		"timeout_seconds": answerSeconds, "inter_digit_timeout_seconds": nextDigitSeconds,
	})
	return append(speaking(parts[:lead], questionID), connected(question, exitID, ports...), exit("asked")), nil
}

// speechesOf returns the input that speaks each part of a text.
func speechesOf(text, language string) (speeches []Node, err error) {
	if trim(text) == "" {
		return nil, errors.New("the text is blank")
	}
	// Nothing says that Bird checks the language before the phone rings.
	if language, err = pasted.LanguageTag(language); err != nil {
		return nil, fmt.Errorf("the language %w", err)
	}
	parts, fits := split(text)
	if !fits {
		return nil, fmt.Errorf("the text is too long: its %d bytes do not fit in %d parts of %d bytes", len(text), mostParts, longestText)
	}
	for _, part := range parts {
		// A string is spoken as it is. Only an object can hold an expression.
		speeches = append(speeches, Node{"text": part, "language": cmp.Or(language, "en")})
	}
	return speeches, nil
}

func checkDigits(digits []string) error {
	if len(digits) == 0 {
		return errors.New("no digit is on offer")
	}
	for i, digit := range digits {
		if len(digit) != 1 || !strings.ContainsAny(digit, "0123456789*#") {
			return fmt.Errorf("the digit %.20q is not one key: 0 to 9, * or #", digit)
		}
		if slices.Contains(digits[:i], digit) {
			return fmt.Errorf("the digit %q is on offer twice", digit)
		}
	}
	return nil
}

// speaking returns the nodes that start a call, speak some parts, and go on to another node.
func speaking(parts []Node, then string) []Node {
	nodes, port := []Node{node(Entry, "trigger.start_call", Node{}, Node{})}, "event"
	for i, part := range parts {
		id := "say"
		if i > 0 {
			id = fmt.Sprint("say_", i+1)
		}
		connected(nodes[i], id, port)
		nodes, port = append(nodes, node(id, "voice.say", Node{}, part)), "next"
	}
	connected(nodes[len(parts)], then, port)
	return nodes
}

func exit(reason string) Node {
	return node(exitID, "logic.exit", Node{"status": "succeeded", "reason": reason}, Node{"output": Node{}})
}

func node(id, kind string, config, input Node) Node {
	return Node{"id": id, "type": kind, "type_version": 1, "config": config, "input": input}
}

// connected leads some ports of a node to another, and returns the node.
func connected(from Node, to string, ports ...string) Node {
	connections := Node{}
	for _, port := range ports {
		connections[port] = Node{"node_id": to, "port": "input"}
	}
	from["connections"] = connections
	return from
}

// FirstDigit returns the first that is on offer in the body of a call that was made with [Ask].
// It is empty for any other body.
func FirstDigit(body []byte) string {
	var call struct {
		Sequence struct {
			Definition struct {
				Nodes []struct {
					ID    string
					Input struct{ Matches map[string]string }
				}
			}
		}
	}
	_ = json.Unmarshal(body, &call) // a user's own nodes can have any shape
	for _, n := range call.Sequence.Definition.Nodes {
		if n.ID == questionID {
			return n.Input.Matches[fmt.Sprintf(choicePort, 1)]
		}
	}
	return ""
}
