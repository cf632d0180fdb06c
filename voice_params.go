package bird

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/jsonenc"
)

// VoiceCallsCreateParams is one outbound call.
type VoiceCallsCreateParams struct {
	// From and To are international numbers, such as "+12025550143" or
	// "+1 (202) 555-0143".
	From string
	To   string
	// RingingTimeoutSeconds is 5 to 120, or zero for Bird's 30.
	RingingTimeoutSeconds int
	Sequence              VoiceSequence
}

// VoiceSequence is what a call does. It needs EntryNodeID, and one of ID and
// Definition. [Say] and [Ask] make simple ones.
type VoiceSequence struct {
	// ID names a published sequence.
	ID string
	// Definition is a sequence that runs once.
	Definition  *VoiceSequenceDefinition
	EntryNodeID string
	TriggerData map[string]any

	// flaw is why Say or Ask could not make it.
	flaw error
}

// VoiceSequenceDefinition is an inline sequence.
type VoiceSequenceDefinition struct {
	// SchemaVersion is 1 when zero.
	SchemaVersion int
	// ExpressionEnvironment is "bird.cel.v1" when empty.
	ExpressionEnvironment string
	// Nodes are free-form, as they are in Bird's schema.
	Nodes        []map[string]any
	Settings     map[string]any
	Presentation map[string]any
}

// The order of the fields below is frozen, and pinned by golden files.

func (p *VoiceCallsCreateParams) request() request {
	return withObject(request{Method: http.MethodPost, Path: channel.CallsPath}, func(w *jsonenc.Writer) {
		w.String("from", phone(w, "from", p.From))
		w.String("to", phone(w, "to", p.To))
		w.Int("ringing_timeout_seconds", p.RingingTimeoutSeconds)
		p.Sequence.write(w)
	})
}

func (s *VoiceSequence) write(w *jsonenc.Writer) {
	if s.flaw != nil {
		w.Fail("sequence", s.flaw)
	}
	if (s.ID == "") == (s.Definition == nil) {
		w.Fail("sequence", errors.New("needs exactly one of ID and Definition"))
	}
	w.Object("sequence")
	w.Optional("id", s.ID)
	w.String("entry_node_id", s.EntryNodeID)
	if len(s.TriggerData) > 0 {
		w.Value("trigger_data", s.TriggerData)
	} else { // Bird wants {}, never null
		w.Object("trigger_data")
		w.End()
	}
	if d := s.Definition; d != nil {
		w.Object("definition")
		w.Int("schema_version", cmp.Or(d.SchemaVersion, 1))
		w.String("expression_environment", cmp.Or(d.ExpressionEnvironment, "bird.cel.v1"))
		w.Array("nodes")
		for _, node := range d.Nodes {
			w.Value("", node)
		}
		w.End()
		w.Map("settings", d.Settings)
		w.Map("presentation", d.Presentation)
		w.End()
	}
	w.End()
}
