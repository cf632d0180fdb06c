package manage

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"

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

// WhatsAppTemplateParameterBindingParams is what a template's parameter is bound to. Give one of the two.
type WhatsAppTemplateParameterBindingParams struct {
	Text     string
	Location WhatsAppTemplateLocationBindingParams
}

// WhatsAppTemplateLocationBindingParams binds each part of a location.
type WhatsAppTemplateLocationBindingParams struct {
	Latitude  string `json:"latitude"`  // required
	Longitude string `json:"longitude"` // required
	Name      string `json:"name,omitzero"`
	Address   string `json:"address,omitzero" holds:"text"`
}

var errTwoBindings = errors.New("has both Text and Location; give one")

// MarshalJSON writes a string or an object, as Bird has it.
func (b WhatsAppTemplateParameterBindingParams) MarshalJSON() ([]byte, error) { return stored(b) }

// UnmarshalJSON reads what MarshalJSON wrote.
func (b *WhatsAppTemplateParameterBindingParams) UnmarshalJSON(data []byte) error {
	*b = WhatsAppTemplateParameterBindingParams{}
	if bytes.HasPrefix(data, []byte("{")) {
		return json.Unmarshal(data, &b.Location)
	}
	return json.Unmarshal(data, &b.Text)
}

func (b WhatsAppTemplateParameterBindingParams) encode(e *encoder, name string, _ cleaner) {
	location := reflect.ValueOf(b.Location)
	if location.IsZero() {
		e.String(name, b.Text)
		return
	}
	if b.Text != "" {
		e.Fail(name, errTwoBindings)
	}
	e.write(name, location, nil)
}
