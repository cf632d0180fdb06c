package manage

import (
	"encoding/json"
	"errors"

	"github.com/oncebird/bird/internal/redact"
)

const hidden = redact.Hidden

// Secret is a text that does not show when it is printed, logged or encoded as JSON.
// To store one, store what Reveal returns.
type Secret struct {
	// text is a function because fmt never looks into one, whatever the verb.
	text func() string
}

// NewSecret returns a secret to send, such as a connector's credential.
func NewSecret(text string) Secret { return Secret{func() string { return text }} }

// Reveal returns the text.
func (s Secret) Reveal() string {
	if s.text == nil {
		return ""
	}
	return s.text()
}

func (Secret) String() string { return hidden }

// MarshalJSON hides the text.
func (Secret) MarshalJSON() ([]byte, error) { return json.Marshal(hidden) }

// UnmarshalJSON refuses what MarshalJSON wrote, since that is not the secret.
func (s *Secret) UnmarshalJSON(data []byte) error {
	var text string
	if err := json.Unmarshal(data, &text); err != nil || text == hidden {
		return errors.New("manage: a secret must be a string, and one that was encoded as JSON is lost")
	}
	*s = NewSecret(text)
	return nil
}

func (s Secret) encode(e *encoder, name string, _ cleaner) {
	if !e.sending {
		e.String(name, hidden)
		return
	}
	e.secrets = append(e.secrets, s.Reveal())
	e.String(name, s.Reveal())
}
