package birdtest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/oncebird/bird/internal/pasted"
)

// This file has what an API key may do. At first each may do all.

// level is how much of a scope a key lacks.
type level int

const (
	lacksNothing level = iota
	lacksWrite
	lacksAll
)

// access is what has been taken from one API key.
type access struct {
	isRevoked bool
	lacks     map[string]level // by the scope's name
}

// scopes has the paths under /v1/ that each covers. Bird's documents name only what each is for, so a path that is
// not here needs none.
var scopes = map[string][]string{
	"emails":              {"email/messages", "email/batches"},
	"sms":                 {"sms/messages", "sms/batches"},
	"whatsapp":            {"whatsapp/messages"},
	"verify":              {"verify"},
	"voice":               {"voice/calls", "voice/legs"},
	"workspace":           {"workspace"},
	"email_management":    {"email/templates", "email/suppressions"},
	"email_marketing":     {"contacts", "audiences", "email/broadcasts"},
	"sms_management":      {"sms/templates", "sms/suppressions", "sms/senders"},
	"whatsapp_management": {"whatsapp/templates", "whatsapp/suppressions"},
	"voice_management":    {"voice/verified-numbers", "voice/destinations", "voice/numbers", "voice/settings"}, // see scopesOf too
	"mailbox":             {"email/threads"},
	"mailbox_management":  {"email/mailboxes"},
	"domains":             {"email/domains"},
	"numbers":             {"numbers"},
	"webhooks":            {"webhooks"},
	"preferences":         {"preferences"},
	"lookup":              {"lookup"},
}

// RevokeKey has every later request with an API key refused with a 401, a retry of an earlier one too.
func (s *Server) RevokeKey(apiKey string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.accessOf(apiKey).isRevoked = true
}

// TakeScope has the later requests of an API key refused with a 403 if they need a scope, which is written
// as Bird does. Without "emails:write" the key can still read. Without "emails:read", or just "emails", it can
// do neither, as write includes read. It panics for a scope that Bird does not have.
func (s *Server) TakeScope(apiKey, scope string) {
	name, right := splitScope(scope)
	taken := lacksAll
	if right == "write" {
		taken = lacksWrite
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	lacks := s.accessOf(apiKey).lacks
	lacks[name] = max(lacks[name], taken)
}

// GiveScope undoes [Server.TakeScope]. With "emails:read" the key gets only that back.
func (s *Server) GiveScope(apiKey, scope string) {
	name, right := splitScope(scope)
	left := lacksNothing
	if right == "read" {
		left = lacksWrite
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	lacks := s.accessOf(apiKey).lacks
	lacks[name] = min(lacks[name], left)
}

func splitScope(scope string) (name, right string) {
	name, right, _ = strings.Cut(scope, ":")
	if _, known := scopes[name]; !known || !slices.Contains([]string{"", "read", "write"}, right) {
		panic(fmt.Errorf("birdtest: %q is not one of Bird's scopes, such as emails:write or workspace:read", scope))
	}
	return name, right
}

// accessOf needs the lock.
func (s *Server) accessOf(apiKey string) *access {
	apiKey = pasted.Setting(apiKey)
	if s.access[apiKey] == nil {
		s.access[apiKey] = &access{lacks: map[string]level{}}
	}
	return s.access[apiKey]
}

// scopesOf returns the names of those that a request needs.
func scopesOf(r *http.Request) (needed []string) {
	for name, paths := range scopes {
		if slices.ContainsFunc(paths, func(path string) bool { return strings.HasPrefix(r.URL.Path+"/", "/v1/"+path+"/") }) {
			needed = append(needed, name)
		}
	}
	if slices.Contains(needed, "voice") && (r.Method == http.MethodPost || strings.HasSuffix(r.URL.Path, "/trace")) {
		needed = append(needed, "voice_management")
	}
	return needed
}

// authorize refuses what a key may no longer do. That comes before its Idempotency-Key is looked at, so the refusal is never stored.
func (s *Server) authorize(x *exchange, apiKey string) (refusal reply, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.access[apiKey]
	switch {
	case a == nil:
		return reply{}, true
	case a.isRevoked:
		return x.refusal(http.StatusUnauthorized, "The API key has been revoked."), false
	}
	right, tooLittle := "write", lacksWrite
	if isRead(x.Method) {
		right, tooLittle = "read", lacksAll
	}
	for _, name := range scopesOf(x.Request) {
		if a.lacks[name] >= tooLittle {
			return x.refusal(http.StatusForbidden, "The API key lacks the scope "+name+":"+right+"."), false
		}
	}
	return reply{}, true
}
