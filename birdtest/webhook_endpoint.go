package birdtest

import (
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"slices"
)

// Unlike Bird, the stand-in takes http and local URLs, since tests have no others.
var endpointPattern = shaped(`^https?://\S+$`, "a URL that starts with http:// or https://")

// endpoint is a subscriber that was created through the API.
type endpoint struct {
	resource
	subscriber
	events []string
	paused bool
}

func (s *Server) endpointRoutes() {
	c := &s.endpoints
	s.route("POST /v1/webhooks", "write", s.createEndpoint)
	s.route("GET /v1/webhooks", "list", c.list(s, "url"))
	s.route("GET /v1/webhooks/{id}", "read", c.with(s, c.get))
	s.route("PATCH /v1/webhooks/{id}", "write", c.with(s, s.updateEndpoint))
	s.route("DELETE /v1/webhooks/{id}", "write", c.with(s, c.remove))
	s.route("POST /v1/webhooks/{id}/rotate-secret", "write", c.with(s, func(_ *exchange, e *endpoint) reply {
		return jsonReply(http.StatusOK, e.newSecret())
	}))
}

// newSecret replaces the one that events are signed with, and returns the member that shows it.
func (e *endpoint) newSecret() fields {
	e.key = []byte(rand.Text())
	return fields{"secret": marshal("whsec_" + base64.StdEncoding.EncodeToString(e.key))}
}

// read takes what a create and an update share.
func (e *endpoint) read(o object) {
	e.view = e.view.with(nil)
	if url := o.take("url"); url.present() || e.url == "" {
		e.url = url.required().matching(endpointPattern)
	}
	if events := o.take("events"); events.present() || e.events == nil {
		e.events = nil
		for _, event := range events.required().list(1, 100) {
			e.events = append(e.events, event.text(1, 255))
		}
	}
	if description := o.take("description"); description.present() {
		e.view["description"] = marshal(description.text(0, 256))
	}
	e.view["url"], e.view["events"] = marshal(e.url), marshal(e.events)
}

func (s *Server) createEndpoint(x *exchange) reply {
	e := new(endpoint)
	e.view = fields{"filter": null, "status": marshal("active"), "updated_at": marshal(s.Now())}
	if refusal, ok := x.readObject(e.read); !ok {
		return refusal
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	e.workspace, e.createdAt, e.client = x.workspace, s.now(), webhookClient(&http.Transport{DisableKeepAlives: true})
	s.register(&e.resource, "whk")
	s.endpoints.items = append(s.endpoints.items, e)
	s.startWebhooks()
	return jsonReply(http.StatusCreated, e.view.with(e.newSecret()))
}

func (s *Server) updateEndpoint(x *exchange, e *endpoint) reply {
	changed := *e
	if refusal, ok := x.readObject(func(o object) {
		changed.read(o)
		if status := o.take("status").oneOf("active", "paused"); status != "" {
			changed.view["status"], changed.paused = marshal(status), status == "paused"
		}
	}); !ok {
		return refusal
	}
	*e = changed
	e.view["updated_at"] = marshal(s.now())
	return jsonReply(http.StatusOK, e.view)
}

// subscribed reports whether anyone may want events. It needs the lock, as does audience.
func (s *Server) subscribed() bool { return s.config.webhook != nil || len(s.endpoints.items) > 0 }

// audience returns who gets an event. A nil endpoint stands for the subscriber of the options.
func (s *Server) audience(kind string, data fields) (all []*endpoint) {
	if s.config.webhook != nil {
		all = append(all, nil)
	}
	for _, e := range s.endpoints.items {
		if string(marshal(e.workspace)) == string(data["workspace_id"]) && slices.Contains(e.events, kind) {
			all = append(all, e)
		}
	}
	return all
}

// target returns where a delivery goes now, and false if its endpoint is paused or gone.
func (s *Server) target(d *delivery) (subscriber, bool) {
	if d.endpoint == nil {
		return *s.config.webhook, true
	}
	return d.endpoint.subscriber, !d.endpoint.paused && slices.Contains(s.endpoints.items, d.endpoint)
}
