package option

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/oncebird/bird/internal/apipath"
	"github.com/oncebird/bird/internal/settings"
)

var (
	regionPattern = regexp.MustCompile(`^[a-z]{2}[0-9]+$`)
	wordPattern   = regexp.MustCompile(`^[!-~]+$`)
)

// WithAPIKey sets the API key, in place of BIRD_API_KEY. Space and a byte order
// mark around it are dropped, so a file's contents will do. Client only.
func WithAPIKey(key string) RequestOption {
	key = strings.TrimSpace(strings.TrimPrefix(key, "\ufeff"))
	return define("WithAPIKey", settings.Client, func(s *settings.Settings) error {
		if !wordPattern.MatchString(key) {
			return errors.New("the API key is empty, or holds a space, a line break or a character that is not ASCII")
		}
		s.APIKey = func() string { return key }
		return nil
	})
}

// WithBaseURL sets where requests go, in place of BIRD_BASE_URL or the region's
// host. It may have a path prefix. Client only.
func WithBaseURL(baseURL string) RequestOption {
	return define("WithBaseURL", settings.Client, func(s *settings.Settings) (err error) {
		s.BaseURL, err = apipath.ParseBase(baseURL)
		return err
	})
}

// WithRegion names the region, such as "eu1", in place of the one in the API
// key. A base URL, also from BIRD_BASE_URL, wins over it. Client only.
func WithRegion(region string) RequestOption {
	region = strings.ToLower(strings.TrimSpace(region))
	return define("WithRegion", settings.Client, func(s *settings.Settings) error {
		if !regionPattern.MatchString(region) {
			return errors.New("a region is two letters and a number, such as us1 or eu1")
		}
		s.Region = region
		return nil
	})
}

// WithWorkspaceID names the workspace, which an organization's master key
// needs. Client only.
func WithWorkspaceID(id string) RequestOption {
	id = strings.TrimSpace(id)
	return define("WithWorkspaceID", settings.Client, func(s *settings.Settings) error {
		if !wordPattern.MatchString(id) {
			return fmt.Errorf("%q is not a workspace id", id)
		}
		s.WorkspaceID = id
		return nil
	})
}

// WithHTTPClient sends through a copy of client that follows no redirects.
// Its transport must not retry by itself; transport.NewHTTPTransport is a good
// one to start from. Client only.
func WithHTTPClient(client *http.Client) RequestOption {
	return define("WithHTTPClient", settings.Client, func(s *settings.Settings) error {
		if client == nil {
			return errors.New("the client is nil")
		}
		s.HTTPClient = client
		return nil
	})
}
