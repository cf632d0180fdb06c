package model

import (
	"cmp"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/wire"
)

// Content is an entry's request, and what is known from its bytes.
type Content struct {
	Envelope                  Envelope
	Method, Path, ContentType string
	// Body is set only where it was asked for.
	Body []byte
	// Digest is empty for a message that was invalid. BareDigest is that without the mark.
	Digest, BareDigest string
	// Size is what it counts for in a batch, or else in memory.
	Size int
	// Recipients is zero if their number is not known.
	Recipients int
	// Listing is what it leaves in Bird's list.
	Listing doubt.Trace
	// IsBatch is set for a prepared operation that holds several messages.
	IsBatch bool
}

// ContentOf describes a request, whose key is the entry's.
func ContentOf(send wire.Request) Content {
	route, envelope := channel.RouteOf(send), channel.EnvelopeOf(send)
	c := Content{
		Envelope: kept(envelope), Method: send.Method, Path: send.Path, ContentType: send.ContentType, Body: send.Body,
		Digest: send.Digest(), BareDigest: channel.BareDigest(send),
		Size: len(send.Body), Recipients: envelope.People, Listing: listingOf(send), IsBatch: route.IsBatch(),
	}
	if limits, ok := channel.BatchLimitsOf(send); ok {
		c.Size = limits.Size
	}
	return c
}

func listingOf(send wire.Request) doubt.Trace {
	if channel.Marked(send) {
		return doubt.Marked
	}
	switch sought, err := channel.RouteOf(send).Sought(send); {
	case err != nil:
		return doubt.Unlisted
	case sought.AnyMarked():
		return doubt.Marked
	}
	return doubt.Unmarked
}

// SameAs reports whether two contents differ by the mark at most.
func (c Content) SameAs(other Content) bool {
	return c.Digest == other.Digest || cmp.Or(c.BareDigest, c.Digest) == cmp.Or(other.BareDigest, other.Digest)
}

// BatchLimits are those of its channel. It returns false if it cannot go in a batch.
func (c Content) BatchLimits() (channel.BatchLimits, bool) {
	return channel.BatchLimitsOf(wire.Request{Method: c.Method, Path: c.Path})
}

// Packing is the most that a message with this content allows.
func (c Content) Packing() Packing {
	switch _, ok := c.BatchLimits(); {
	case !ok:
		return NoBatch
	case c.Listing != doubt.Marked:
		return OwnBatch
	}
	return AnyBatch
}

// Lane is that of the request by itself.
func (c Content) Lane() string { return wire.Request{Method: c.Method, Path: c.Path}.Lane() }

// IsCall reports whether the request places one.
func (c Content) IsCall() bool { return c.List() == channel.LegsPath }

// List returns the path of Bird's list that has the request's messages, or nothing if none does.
func (c Content) List() string {
	if list := channel.RouteOf(wire.Request{Method: c.Method, Path: c.Path}).List(); list != nil {
		return list.Path
	}
	return ""
}
