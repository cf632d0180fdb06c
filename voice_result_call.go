package bird

import "time"

// VoiceDirection is "inbound" or "outbound".
type VoiceDirection string

// VoiceCall is a snapshot of a call at acceptance. A replay gives the same
// snapshot, however far the call has got.
type VoiceCall struct {
	ID            string            `json:"id"`
	WorkspaceID   string            `json:"workspace_id"`
	InitialLegID  string            `json:"initial_leg_id"`
	Direction     VoiceDirection    `json:"direction"`
	StartedAt     time.Time         `json:"started_at,omitzero"`
	EndedAt       time.Time         `json:"ended_at,omitzero"`
	Live          bool              `json:"live"`
	HasRecording  bool              `json:"has_recording"`
	HasTranscript bool              `json:"has_transcript"`
	Parties       []VoiceParty      `json:"parties"`
	Sequence      VoiceCallSequence `json:"sequence,omitzero"`
}

// VoiceCallSequence is the run that drives a call.
type VoiceCallSequence struct {
	// ID is empty for an inline definition.
	ID    string `json:"id,omitempty"`
	RunID string `json:"run_id"`
}

// VoiceParty is one side of a call.
type VoiceParty struct {
	Endpoint       VoiceEndpoint `json:"endpoint,omitzero"`
	Address        string        `json:"address,omitempty"`
	OverdialSuffix string        `json:"overdial_suffix,omitempty"`
	TrunkID        string        `json:"trunk_id,omitempty"`
	UserID         string        `json:"user_id,omitempty"`
}

// VoiceEndpoint is how a party is reached. Type says which other field is set.
type VoiceEndpoint struct {
	Type string `json:"type"`
	SIP  struct {
		Contact string `json:"contact"`
	} `json:"sip,omitzero"`
	BridgePSTN struct {
		ForwardTo string `json:"forward_to"`
		ForwardAs string `json:"forward_as"`
	} `json:"bridge_pstn,omitzero"`
	BridgeSIP struct {
		TrunkID string `json:"trunk_id"`
	} `json:"bridge_sip,omitzero"`
}
