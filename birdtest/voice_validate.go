package birdtest

import (
	"maps"
	"math"
	"slices"
)

// Bird's schema leaves a node free-form. The types, the ports and the limits in this file are
// those that independent integrations show.

const (
	startNode, sayNode, gatherNode, exitNode = "trigger.start_call", "voice.say", "voice.gather", "logic.exit"

	mostNodes, mostPrompts, longestSpeech = 16, 4, 160
)

var (
	nodePattern     = shaped(`^[a-z][a-z0-9_]{0,63}$`, "a name of up to 64 lower-case letters, digits and underscores that starts with a letter")
	keysPattern     = shaped(`^[0-9*#]+$`, "made of digits, * and #")
	sequencePattern = idPattern("vsq")

	// outputPorts has those of each type of node. A gather also has one for each of its matches.
	outputPorts = map[string][]string{startNode: {"event"}, sayNode: {"next"}, gatherNode: {"timeout", "fallback"}, exitNode: nil}
)

// sequence is what a call does. A published one has an id, and no nodes that the stand-in knows.
type sequence struct {
	id, entry string
	nodes     map[string]*node
}

type node struct {
	id, kind string
	speech   []string
	// next has the node that each output port leads to.
	next map[string]string

	// The rest is for a gather. matches has the port for some digits.
	matches   map[string]string
	maxDigits int
	private   bool
}

func readSequence(v value) sequence {
	o := v.object()
	defer o.close()
	if o.has("id") == o.has("definition") {
		o.refuse("needs exactly one of id and definition")
	}
	entry := o.take("entry_node_id").required()
	s := sequence{id: o.take("id").matching(sequencePattern), entry: readNodeID(entry)}
	o.take("trigger_data").required().freeForm(16 << 10)

	definition := o.take("definition").object()
	defer definition.close()
	definition.take("schema_version").required().integer(1, 1)
	definition.take("expression_environment").required().oneOf("bird.cel.v1")
	definition.take("settings").object()
	definition.take("presentation").object()
	s.nodes = readNodes(definition.take("nodes").required())
	if first := s.nodes[s.entry]; len(s.nodes) > 0 && (first == nil || first.kind != startNode) {
		entry.refuse("must be the id of a node of the type %s", startNode)
	}
	return s
}

func readNodeID(v value) string {
	id := v.matching(nodePattern)
	if slices.Contains([]string{"true", "false", "null", "in"}, id) {
		v.refuse("is a reserved word")
	}
	return id
}

func readNodes(v value) map[string]*node {
	var (
		nodes       = map[string]*node{}
		inOrder     []*node
		connections []value
	)
	v.objects(1, mostNodes, func(o object) {
		id := o.take("id").required()
		n := &node{id: readNodeID(id), kind: o.take("type").required().oneOf(slices.Sorted(maps.Keys(outputPorts))...)}
		if nodes[n.id] != nil {
			id.refuse("is that of an earlier node")
		}
		o.take("type_version").required().integer(1, 1)
		n.readContent(o.take("config").object(), o.take("input").object())
		nodes[n.id], inOrder, connections = n, append(inOrder, n), append(connections, o.take("connections"))
	})
	for i, n := range inOrder {
		n.readConnections(connections[i].object(), nodes)
	}
	return nodes
}

// readContent lets members pass that it does not know, as Bird may have more.
func (n *node) readContent(config, input object) {
	switch n.kind {
	case sayNode:
		n.readSpeech(input)
	case gatherNode:
		n.readGather(input)
	case exitNode:
		config.take("status").required().oneOf("succeeded", "failed")
	}
}

func (n *node) readSpeech(o object) {
	o.required()
	o.take("language").text(1, math.MaxInt)
	v := o.take("text").required()
	if v.present() && v.raw[0] == '{' {
		n.speech = append(n.speech, "(an expression)")
		return
	}
	text := v.text(1, math.MaxInt)
	if len(text) > longestSpeech {
		v.refuse("is over %d bytes", longestSpeech)
	}
	n.speech = append(n.speech, text)
}

func (n *node) readGather(input object) {
	input.required()
	for _, v := range input.take("prompts").list(0, mostPrompts) {
		prompt := v.object()
		prompt.take("type").required().oneOf("say")
		n.readSpeech(prompt)
	}
	n.maxDigits = input.take("max_digits").integer(1, math.MaxInt32)
	input.take("timeout_seconds").integer(1, math.MaxInt32)
	input.take("inter_digit_timeout_seconds").integer(1, math.MaxInt32)
	n.private = input.take("private").flag() // Bird's default is not known, so a test must not count on digits

	n.matches = map[string]string{}
	matches := input.take("matches").object()
	for _, port := range matches.remaining() {
		v := matches.take(port)
		digits := v.matching(keysPattern)
		if n.matches[digits] != "" || slices.Contains(outputPorts[gatherNode], port) {
			v.refuse("must have a port and digits of its own")
		}
		n.matches[digits] = port
	}
}

func (n *node) readConnections(o object, nodes map[string]*node) {
	ports := slices.Concat(outputPorts[n.kind], slices.Sorted(maps.Values(n.matches)))
	n.next = map[string]string{}
	for _, port := range o.remaining() {
		to := o.take(port).object()
		if _, known := outputPorts[n.kind]; known && !slices.Contains(ports, port) {
			to.refuse("is not an output port of this node, which has %v", ports)
		}
		to.take("port").required().oneOf("input")
		target := to.take("node_id").required()
		n.next[port] = target.text(1, math.MaxInt)
		if next := nodes[n.next[port]]; target.present() && (next == nil || next.kind == startNode) {
			target.refuse("must be the id of a node that takes input")
		}
		to.close()
	}
}
