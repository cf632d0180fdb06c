package bird

import (
	"slices"
	"time"
)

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

// VoiceLegStatus is the state of a leg. Bird may add more.
type VoiceLegStatus string

// The known statuses. Answered means that the leg was answered and is over. Unknown means that
// it is over and may have been answered, so dialling again can ring twice.
const (
	LegStatusRinging    VoiceLegStatus = "ringing"
	LegStatusInProgress VoiceLegStatus = "in_progress"
	LegStatusAnswered   VoiceLegStatus = "answered"
	LegStatusNoAnswer   VoiceLegStatus = "no_answer"
	LegStatusBusy       VoiceLegStatus = "busy"
	LegStatusCanceled   VoiceLegStatus = "canceled"
	LegStatusFailed     VoiceLegStatus = "failed"
	LegStatusRejected   VoiceLegStatus = "rejected"
	LegStatusUnknown    VoiceLegStatus = "unknown"
)

var finalLegStatuses = []VoiceLegStatus{
	LegStatusAnswered, LegStatusNoAnswer, LegStatusBusy, LegStatusCanceled,
	LegStatusFailed, LegStatusRejected, LegStatusUnknown,
}

// Final reports whether the leg is over. A status added later is not final.
func (s VoiceLegStatus) Final() bool { return slices.Contains(finalLegStatuses, s) }

// VoiceLeg is one connection of a call. Durations, EndedAt and Cost are unset
// until it is over.
type VoiceLeg struct {
	ID              string          `json:"id"`
	CallID          string          `json:"call_id,omitempty"`
	WorkspaceID     string          `json:"workspace_id"`
	Direction       VoiceDirection  `json:"direction"`
	From            string          `json:"from"`
	To              string          `json:"to"`
	OverdialSuffix  string          `json:"overdial_suffix,omitempty"`
	Status          VoiceLegStatus  `json:"status"`
	RejectionReason RejectionReason `json:"rejection_reason,omitempty"`
	Actor           VoiceActor      `json:"actor,omitzero"`
	Route           VoiceRoute      `json:"route,omitzero"`
	Tags            []VoiceTag      `json:"tags,omitempty"`

	SIPTrunkID      string `json:"sip_trunk_id,omitempty"`
	SIPCallID       string `json:"sip_call_id,omitempty"`
	SIPResponseCode int    `json:"sip_response_code,omitempty"`

	StartedAt  time.Time       `json:"started_at"`
	AnsweredAt time.Time       `json:"answered_at,omitzero"`
	AnsweredBy VoiceAnsweredBy `json:"answered_by,omitzero"`
	EndedAt    time.Time       `json:"ended_at,omitzero"`
	DurationMS *int64          `json:"duration_ms,omitempty"`
	BillableMS *int64          `json:"billable_ms,omitempty"`
	// PDDMS is the post-dial delay.
	PDDMS *int64 `json:"pdd_ms,omitempty"`

	Media        VoiceMedia        `json:"media,omitzero"`
	MediaQuality VoiceMediaQuality `json:"media_quality,omitzero"`
	Cost         VoiceCost         `json:"cost,omitzero"`
}

// VoiceTag is a label on a leg, set through SIP headers.
type VoiceTag = EmailTag

// VoiceActor is who or what placed a call.
type VoiceActor struct {
	ID          string `json:"id"`
	Type        string `json:"type"`
	DisplayName string `json:"display_name,omitempty"`
}

// VoiceRoute is where an inbound leg was sent. Type says which fields are set.
type VoiceRoute struct {
	Type        string `json:"type"`
	TrunkID     string `json:"trunk_id,omitempty"`
	ForwardTo   string `json:"forward_to,omitempty"`
	ForwardAs   string `json:"forward_as,omitempty"`
	SequenceID  string `json:"sequence_id,omitempty"`
	EntryNodeID string `json:"entry_node_id,omitempty"`
	RingGroupID string `json:"ring_group_id,omitempty"`
}

// VoiceAnsweredBy is who picked up, if it was someone in the workspace.
type VoiceAnsweredBy struct {
	Type           string `json:"type"`
	RegistrationID string `json:"registration_id,omitempty"`
	UserID         string `json:"user_id,omitempty"`
}

// VoiceMedia describes a leg's audio stream.
type VoiceMedia struct {
	Encryption string `json:"encryption"`
}

// VoiceMediaQuality measures a leg's audio. MOS is 1 to 5, or 0 if unmeasured.
type VoiceMediaQuality struct {
	MOS             float64 `json:"mos"`
	JitterMS        int64   `json:"jitter_ms"`
	PacketLossPct   float64 `json:"packet_loss_pct"`
	RoundTripTimeMS int64   `json:"round_trip_time_ms"`
}

// VoiceCost is what a leg cost. Amounts are decimal strings.
type VoiceCost struct {
	Amount              string `json:"amount"`
	CurrencyCode        string `json:"currency_code"`
	OutboundAmount      string `json:"outbound_amount,omitempty"`
	InboundAmount       string `json:"inbound_amount,omitempty"`
	CallHandlingAmount  string `json:"call_handling_amount,omitempty"`
	RecordingAmount     string `json:"recording_amount,omitempty"`
	TranscriptionAmount string `json:"transcription_amount,omitempty"`
}
