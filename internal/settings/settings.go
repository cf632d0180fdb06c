// Package settings holds what the options set.
package settings

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/internal/observe"
	"github.com/oncebird/bird/transport"
)

// Place is a set of the places in which options are given.
type Place uint8

// The places.
const (
	Client  Place = 1 << iota // NewClient
	Call                      // a method that builds a request and sends it
	Prepare                   // a method that only builds one
	Submit                    // Client.Submit, which only sends one
)

// Settings are a client's, or a copy of them with one call's options applied.
// Copies share maps and slices, so an option replaces those and never edits them.
type Settings struct {
	// Place is where the options are being applied.
	Place Place

	// APIKey is a function because fmt prints unexported fields, and follows
	// pointers for some verbs, but never looks into a closure.
	APIKey func(context.Context) (string, error)
	// RotatingKey is set if APIKey is the user's own function.
	RotatingKey bool
	BaseURL     *url.URL
	Region      string
	WorkspaceID string
	HTTPClient  *http.Client
	// Certificate is nil without mutual TLS. It is a function for the same reason as APIKey.
	Certificate func() *tls.Certificate
	// InsecureHTTP allows a BaseURL without TLS on any host.
	InsecureHTTP bool

	Key          string
	NoKey        bool
	InDoubtSince time.Time
	ResponseInto *transport.Response

	MaxRetries int
	Timeout    time.Duration
	// FixedTimeout is set if the user chose Timeout, so that a deadline does not shorten it.
	FixedTimeout   bool
	MaxElapsed     time.Duration
	BackoffInitial time.Duration
	BackoffMax     time.Duration
	NoPacing       bool
	Header         http.Header
	KeyAsReference bool
	NoLookup       bool
	StrictLookup   bool
	LookupWait     time.Duration
	NoResend       bool
	Email          Email
	Guards         []guard.Func
	Logger         *slog.Logger
	AttemptHook    func(context.Context, transport.Attempt)
	Observer       observe.Observer
}

// Email holds the values for fields that a message leaves unset.
type Email struct {
	From        string
	ReplyTo     []string
	Category    string
	TrackOpens  *bool
	TrackClicks *bool
}

// Default returns a client's settings before any option.
func Default() *Settings {
	return &Settings{
		Place:          Client,
		MaxRetries:     5,
		Timeout:        time.Minute,
		MaxElapsed:     2 * time.Minute,
		BackoffInitial: 250 * time.Millisecond,
		BackoffMax:     8 * time.Second,
		LookupWait:     5 * time.Second,
	}
}
