// Package webhook verifies and decodes Bird's webhook events. It needs the
// endpoint's signing secret, and no API key.
//
// Bird is reported to deliver each event at least once and in no order, so
// deduplicate on [Event.ID].
package webhook

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/oncebird/bird/internal/pasted"
)

// MaxBody is the size of the largest event that is read.
const MaxBody = 1 << 20

// shortestKey is in bytes. Standard Webhooks asks for 24, and the length of Bird's is not confirmed.
const shortestKey = 16

// Why an event is refused.
var (
	// ErrUnverified means that the signature is missing or wrong, or that its
	// time is over 5 minutes off.
	ErrUnverified = errors.New("webhook: not verified")
	// ErrMalformed means that the body is well signed, but is not an event.
	ErrMalformed = errors.New("webhook: the body is not an event")
	// ErrTooLarge means that the body is over [MaxBody].
	ErrTooLarge = errors.New("webhook: the body is over the limit of 1 MiB")
)

// Verifier checks signatures. It is safe for concurrent use, and printing it
// shows no secret.
type Verifier struct {
	checks []func(body []byte, header http.Header) error
}

// NewVerifier returns a Verifier that accepts a signature by any of the secrets;
// give it two during a rotation. A secret may lack its whsec_ prefix or its padding,
// and spaces and quotes around it are dropped. One of under 16 bytes is refused.
func NewVerifier(secrets ...string) (*Verifier, error) {
	if len(secrets) == 0 {
		return nil, errors.New("webhook: no signing secret")
	}
	var v Verifier
	for i, secret := range secrets {
		key, err := pasted.SigningKey(secret)
		if err == nil && len(key) < shortestKey {
			err = fmt.Errorf("has %d bytes, and under %d anyone could guess it; use the one that Bird gave the endpoint", len(key), shortestKey)
		}
		if err != nil {
			return nil, fmt.Errorf("webhook: signing secret %d %w", i+1, err)
		}
		hook, err := standardwebhooks.NewWebhookRaw(key)
		if err != nil {
			return nil, fmt.Errorf("webhook: signing secret %d: %w", i+1, err)
		}
		v.checks = append(v.checks, hook.Verify)
	}
	return &v, nil
}

// Verify checks the raw body of a request against its headers, and decodes it.
// The header's names can be in any case, as a gateway's event has them. It returns
// test events too, so look at [Event.Test].
func (v *Verifier) Verify(body []byte, header http.Header) (*Event, error) {
	if len(body) > MaxBody {
		return nil, ErrTooLarge
	}
	if len(body) == 0 {
		return nil, fmt.Errorf("%w: the body is empty; middleware may have read it already", ErrUnverified)
	}
	if v.check(body, header) != nil {
		header = signedHeaders(header)
		if err := v.check(body, header); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrUnverified, err)
		}
	}
	return decode(header.Get("Webhook-Id"), body)
}

// check returns nil if any of the secrets has signed the body.
func (v *Verifier) check(body []byte, header http.Header) error {
	err := errors.New("no signing secret")
	for _, check := range v.checks {
		if err = check(body, header); err == nil {
			return nil
		}
	}
	return err
}

var signaturePattern = regexp.MustCompile(`v1,\s*([A-Za-z0-9+/=]+)`)

// signedHeaders returns the three headers as Bird sent them. Gateways lower their
// names, and split a value at its commas.
func signedHeaders(received http.Header) http.Header {
	header := http.Header{}
	for name, values := range received {
		switch name = http.CanonicalHeaderKey(name); name {
		case "Webhook-Id", "Webhook-Timestamp":
			header[name] = append(header[name], values...)
		case "Webhook-Signature":
			signatures := []string{header.Get(name)}
			for _, match := range signaturePattern.FindAllStringSubmatch(strings.Join(values, ","), -1) {
				signatures = append(signatures, "v1,"+match[1])
			}
			header.Set(name, strings.TrimSpace(strings.Join(signatures, " ")))
		}
	}
	return header
}
