package manage

import (
	"bytes"
	"encoding/json"

	"github.com/oncebird/bird/internal/jsondec"
)

// WebhookDestinationType says where an endpoint's events go.
type WebhookDestinationType string

// The known values of WebhookDestinationType.
const (
	WebhookDestinationTypeWebhook   WebhookDestinationType = "webhook"
	WebhookDestinationTypeConnector WebhookDestinationType = "connector"
)

// WebhookDestination is where an endpoint's events go: to its URL, or to a connector.
type WebhookDestination struct {
	Type      WebhookDestinationType   `json:"type"`
	Connector *WebhookConnectorBinding `json:"connector,omitzero"`
	// Unknown is the whole destination, if its Type is none of the known ones.
	Unknown json.RawMessage `json:"-"`
}

type knownDestination WebhookDestination

// UnmarshalJSON keeps a variant that it does not know.
func (d *WebhookDestination) UnmarshalJSON(data []byte) error {
	var known knownDestination
	jsondec.Lenient(data, &known)
	*d = WebhookDestination(known)
	if d.Type != WebhookDestinationTypeWebhook && d.Type != WebhookDestinationTypeConnector {
		*d = WebhookDestination{Type: d.Type, Unknown: bytes.Clone(data)}
	}
	return nil
}

// MarshalJSON gives an unknown variant back as it came.
func (d WebhookDestination) MarshalJSON() ([]byte, error) {
	if d.Unknown != nil {
		return d.Unknown, nil
	}
	return json.Marshal(knownDestination(d))
}

// WebhookDestinationCreateParams chooses where a new endpoint's events go. Connector
// is for [WebhookDestinationTypeConnector] only.
type WebhookDestinationCreateParams struct {
	Type      WebhookDestinationType      `json:"type"`
	Connector WebhookConnectorSetupParams `json:"connector,omitzero"`
}
