package birdtest

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/oncebird/bird/internal/hostname"
	"github.com/oncebird/bird/internal/pasted"
)

// This file has the guards of a server that runs for long, as birdsandbox does.

// longestMadeUp is the longest token that passes for a made-up one without saying so.
const longestMadeUp = 20

// WithTestKeysOnly refuses an API key that looks real: one whose token is over 20 characters
// and lacks "test". Otherwise a base URL that was left over would swallow real mail.
func WithTestKeysOnly() Option { return set(func(c *config) { c.testKeysOnly = true }) }

func looksReal(token string) bool {
	return len(token) > longestMadeUp && !strings.Contains(strings.ToLower(token), "test")
}

var realKeyRefusal = fmt.Sprintf("This is a stand-in that delivers nothing, and the API key looks real. To reach Bird, unset BIRD_BASE_URL or your "+
	"base URL. To use the stand-in, give a key like bk_us1_test: its token must contain \"test\", or have at most %d characters.", longestMadeUp)

// WithHostName lets a server with [WithInbox] be reached by a name with dots, such as
// "host.docker.internal". It can be given several times.
func WithHostName(name string) Option {
	return func(c *config) error {
		name := pasted.Setting(name)
		if name == "" || strings.ContainsAny(name, ":/ ") {
			return errors.New("a host name has no scheme and no port, such as host.docker.internal")
		}
		c.hostNames = append(c.hostNames, name)
		return nil
	}
}

// WithTrustedOrigin lets the buttons of [WithInbox] work behind a plain-HTTP proxy that changes the Host
// header. Give the address that browsers open, such as "http://sandbox.internal:8080". It can be given several times.
func WithTrustedOrigin(origin string) Option {
	return func(c *config) error { return c.origins.Add(origin) }
}

// answersTo keeps out a web site whose own name was pointed at this machine, and which could
// then read the page and the API as its own.
func (s *Server) answersTo(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	return s.inbox == nil || hostname.IsIP(host) || hostname.IsLocal(host) ||
		slices.ContainsFunc(s.config.hostNames, func(name string) bool { return hostname.Same(name, host) })
}

const strangeHostRefusal = "This stand-in answers only by an IP address, or by a name without dots such as localhost. " +
	"Allow another name with birdsandbox -host, or birdtest.WithHostName."
