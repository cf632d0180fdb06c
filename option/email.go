package option

import (
	"slices"

	"github.com/oncebird/bird/internal/settings"
)

// EmailCategory is also known as bird.EmailCategory, which has the constants.
type EmailCategory string

// EmailDefaults are the values for fields that a message leaves unset. They
// become part of its bytes, so a key in flight while they change gives a conflict.
type EmailDefaults struct {
	From    string
	ReplyTo []string
	// Category is not for template sends, as a template has its own.
	Category    EmailCategory
	TrackOpens  *bool
	TrackClicks *bool
}

// WithEmailDefaults fills the unset fields of every email, in batches too.
// Client, one call or a Prepare method; a call's replace all of the client's.
func WithEmailDefaults(d EmailDefaults) RequestOption {
	email := settings.Email{
		From:        d.From,
		ReplyTo:     slices.Clone(d.ReplyTo),
		Category:    string(d.Category),
		TrackOpens:  cloneFlag(d.TrackOpens),
		TrackClicks: cloneFlag(d.TrackClicks),
	}
	return define("WithEmailDefaults", settings.Client|building, func(s *settings.Settings) error {
		s.Email = email
		return nil
	})
}

func cloneFlag(flag *bool) *bool {
	if flag == nil {
		return nil
	}
	clone := *flag
	return &clone
}
