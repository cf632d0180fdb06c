// Package transport has the HTTP transport that clients use by default, and the types that
// describe an answer and an attempt. Package bird has the same types under its own name.
package transport

import (
	"net"
	"net/http"
	"time"
)

// NewHTTPTransport returns a transport set up like the one that clients share
// by default. Start from it to add a proxy or a certificate authority.
func NewHTTPTransport() *http.Transport {
	// The standard pool keeps 2 per host, so every burst of sends would dial anew.
	const idleConnections = 512
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		ForceAttemptHTTP2:   true,
		MaxIdleConns:        idleConnections,
		MaxIdleConnsPerHost: idleConnections,
		IdleConnTimeout:     90 * time.Second,
		TLSHandshakeTimeout: 10 * time.Second,
		// Without pings, every retry would go down the same dead connection.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 10 * time.Second, PingTimeout: 5 * time.Second},
	}
}
