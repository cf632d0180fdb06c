package wire

import (
	"io"
	"net/http"
)

// HeaderValue is Header.Get for a name in canonical form. Checking that form takes longer than the rest.
func HeaderValue(h http.Header, name string) string {
	if values := h[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// trustedLength is the most memory that a Content-Length gets before its bytes have come.
const trustedLength = 1 << 20

// ReadBody reads up to one byte more than [MaxBody]. length is what the body is said to have, or negative.
func ReadBody(body io.Reader, length int64) ([]byte, error) {
	if length < 0 || length > trustedLength {
		return io.ReadAll(io.LimitReader(body, MaxBody+1))
	}
	// With one byte to spare, the read that finds the end needs no larger buffer.
	data := make([]byte, 0, length+1)
	for len(data) < cap(data) {
		n, err := body.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
		if err == io.EOF {
			return data, nil
		}
		if err != nil {
			return data, err
		}
	}
	rest, err := io.ReadAll(io.LimitReader(body, MaxBody-length))
	return append(data, rest...), err
}
