package channel_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/wire"
)

func TestMarkedAndBareDigest(t *testing.T) {
	const email, call = "/v1/email/messages", "/v1/voice/calls"
	for _, c := range []struct {
		name, path, body string
		// bare is the body without its mark, and empty if it has none.
		bare string
	}{
		{"a reference", email, `{"text":"a","reference":"k/1"}`, `{"text":"a"}`},
		{"metadata", email, `{"reference":"own","metadata":{"idempotency_key":"k/1"}}`, `{"reference":"own"}`},
		{"first in the user's metadata", email, `{"text":"a","metadata":{"idempotency_key":"k/1","z":1}}`, `{"text":"a","metadata":{"z":1}}`},
		{"last in the user's metadata", email, `{"text":"a","metadata":{"a":1,"idempotency_key":"k/1"}}`, `{"text":"a","metadata":{"a":1}}`},
		{"the spare place", email, `{"text":"a","metadata":{"idempotency_key":"old","oncebird_key":"k/1"}}`, `{"text":"a","metadata":{"idempotency_key":"old"}}`},
		{"an older message's marks", email, `{"text":"a","metadata":{"idempotency_key":"old","oncebird_key":"older"}}`, ""},
		{"another reference", email, `{"text":"a","reference":"k/10"}`, ""},
		{"text that looks like a mark", email, `{"text":",\"reference\":\"k/1\""}`, ""},
		{"a channel with no reference", call, `{"to":"a","reference":"k/1"}`, ""},
	} {
		request := func(body string) wire.Request {
			return wire.Request{Key: "k/1", Method: http.MethodPost, Path: c.path, Body: []byte(body)}
		}
		want := ""
		if c.bare != "" {
			want = request(c.bare).Digest()
		}
		assert.Equal(t, c.bare != "", channel.Marked(request(c.body)), c.name)
		assert.Equal(t, want, channel.BareDigest(request(c.body)), c.name)
	}
}
