package birdtest

import (
	"cmp"
	"crypto/sha256"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/wire"
)

const workspacePath = "/v1/workspace"

var bearerPattern = regexp.MustCompile(`^Bearer (b([km])_[a-z]{2}[0-9]+_(\S+))$`)

// WithSharedWorkspace puts API keys in the workspace of the first one, as a key
// and its replacement are. They share their messages, idempotency keys and quotas.
func WithSharedWorkspace(first string, others ...string) Option {
	return set(func(c *config) {
		for _, key := range others {
			c.workspaces[key] = first
		}
	})
}

// authenticate finds the workspace of a request, or else refuses it.
func (s *Server) authenticate(x *exchange) (refusal reply, ok bool) {
	match := bearerPattern.FindStringSubmatch(x.Header.Get("Authorization"))
	switch {
	case match == nil:
		return x.refusal(http.StatusUnauthorized, "The API key must look like bk_{region}_{token}."), false
	case s.config.testKeysOnly && looksReal(match[3]):
		return x.refusal(http.StatusUnauthorized, realKeyRefusal), false
	case match[2] == "k":
		x.workspace = s.workspaceOf(match[1])
	case x.Header.Get("X-Workspace-Id") == "":
		return x.refusal(http.StatusBadRequest, "A master key needs X-Workspace-Id."), false
	default:
		x.workspace = x.Header.Get("X-Workspace-Id")
	}
	return s.authorize(x, match[1])
}

func (s *Server) workspaceOf(apiKey string) string {
	sum := sha256.Sum256([]byte("Bearer " + cmp.Or(s.config.workspaces[apiKey], apiKey)))
	return idFrom("ws", sum[:])
}

// isAside reports whether a request is what the outbox asks by itself before it sends: for
// the workspace, or for signs of a restored backup. So that a test's faults hit its sends,
// and its counts are those of its own requests, such a read meets no fault but an outage,
// uses no quota, and is not in Requests.
func isAside(r *http.Request) bool {
	return r.Method == http.MethodGet && (r.URL.Path == workspacePath || strings.Contains(r.UserAgent(), wire.AsideAgent))
}

func getWorkspace(x *exchange) reply {
	founded := marshal(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC))
	return x.filters().unless(jsonReply(http.StatusOK, fields{
		"id": marshal(x.workspace), "organization_id": marshal("org_00000000000000000000000000"), "name": marshal("Stand-in"),
		"notification_emails": marshal(fields{}), "created_at": founded, "updated_at": founded,
	}))
}
