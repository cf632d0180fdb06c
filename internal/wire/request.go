// Package wire has a request as a value, and the facts of Bird's API that the other
// packages go by. Each is stated here once.
package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"
)

// Request is one key and one sequence of bytes.
type Request struct {
	// Key is empty for a read, and for a mutation that is sent without one.
	Key    string
	Method string
	// Path is relative to the base URL, and includes the query.
	Path        string
	ContentType string
	Body        []byte
}

// IsRead reports whether a method changes nothing.
func IsRead(method string) bool {
	return method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions
}

// IsMutation reports whether a method takes an idempotency key.
func IsMutation(method string) bool {
	return method == http.MethodPost || method == http.MethodPut || method == http.MethodPatch || method == http.MethodDelete
}

// Endpoint returns the path without its query.
func (r Request) Endpoint() string {
	path, _, _ := strings.Cut(r.Path, "?")
	return path
}

// Digest is the checksum that stored operations and the outbox keep, so it can never
// change. It covers the key too: with a damaged one, the request would go out twice.
func (r Request) Digest() string { return r.DigestWith(r.Body) }

// DigestWith is the digest that the request would have with another body, given in parts.
func (r Request) DigestWith(body ...[]byte) string {
	sum := sha256.New()
	sum.Write([]byte(r.Key + "\n" + r.Method + "\n" + r.Path + "\n" + r.ContentType + "\n"))
	for _, part := range body {
		sum.Write(part)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// Lane names the rate limit that the request counts against, by its method and its
// path without ids, such as "POST /v1/email/messages".
func (r Request) Lane() string {
	const deepest = 4 // as in /v1/email/messages/*, so that names in a path make few lanes
	segments := strings.Split(WithoutIDs(r.Endpoint()), "/")
	return r.Method + " " + strings.Join(segments[:min(len(segments), 1+deepest)], "/")
}

// WithoutIDs blanks the segments after the version that look like ids.
func WithoutIDs(path string) string {
	const idCharacters = "_%@0123456789"
	rest := path[min(len(path), len("/v1/")):]
	if !strings.ContainsAny(rest, idCharacters) {
		return path
	}
	segments := strings.Split(rest, "/")
	for i, segment := range segments {
		if strings.ContainsAny(segment, idCharacters) {
			segments[i] = "*"
		}
	}
	return path[:len(path)-len(rest)] + strings.Join(segments, "/")
}
