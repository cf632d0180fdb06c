package option

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/oncebird/bird/internal/apipath"
	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/internal/settings"
)

var (
	regionPattern = regexp.MustCompile(`^[a-z]{2}[0-9]+$`)
	wordPattern   = regexp.MustCompile(`^[!-~]+$`)
)

var errBadAPIKey = errors.New("the API key is empty, or holds a space, a line break or a character that is not ASCII")

func cleanAPIKey(key string) (string, error) {
	if key = pasted.Setting(key); !wordPattern.MatchString(key) {
		return "", errBadAPIKey
	}
	return key, nil
}

// WithAPIKey sets the API key, in place of BIRD_API_KEY. Spaces, quotes and a byte
// order mark around it are dropped, so a file's contents will do. Client only.
func WithAPIKey(key string) RequestOption {
	key, err := cleanAPIKey(key)
	return define("WithAPIKey", settings.Client, func(s *settings.Settings) error {
		s.APIKey, s.RotatingKey = func(context.Context) (string, error) { return key, nil }, false
		return err
	})
}

// WithAPIKeyFunc asks get for the API key before each attempt, so that the key
// can be rotated without a restart. Every key must be of the same workspace. get is
// called concurrently and often, so have it cache the key.
//
// If get fails, that attempt sends nothing and is retried. After a 401, the call
// is retried if get has another key by then. NewClient calls get once to learn the
// region, unless it has a region or a base URL. Client only.
func WithAPIKeyFunc(get func(context.Context) (string, error)) RequestOption {
	return define("WithAPIKeyFunc", settings.Client, func(s *settings.Settings) error {
		if get == nil {
			return errors.New("the function is nil")
		}
		s.RotatingKey = true
		s.APIKey = func(ctx context.Context) (string, error) {
			key, err := get(ctx)
			if err != nil {
				return "", err
			}
			return cleanAPIKey(key)
		}
		return nil
	})
}

// WithBaseURL sets where requests go, in place of BIRD_BASE_URL or the region's
// host. It may have a path prefix. An http:// one has to be on loopback or a name without
// dots, unless [WithInsecureHTTP] is given. Client only.
func WithBaseURL(baseURL string) RequestOption {
	return define("WithBaseURL", settings.Client, func(s *settings.Settings) (err error) {
		s.BaseURL, err = apipath.ParseBase(baseURL)
		return err
	})
}

// WithInsecureHTTP allows an http:// base URL on any host, so that the API key and the messages
// cross the network in the clear. Client only.
func WithInsecureHTTP() RequestOption {
	return define("WithInsecureHTTP", settings.Client, func(s *settings.Settings) error {
		s.InsecureHTTP = true
		return nil
	})
}

// WithRegion names the region, such as "eu1", in place of the one in the API
// key. A base URL, also from BIRD_BASE_URL, wins over it. Client only.
func WithRegion(region string) RequestOption {
	region = strings.ToLower(pasted.Setting(region))
	return define("WithRegion", settings.Client, func(s *settings.Settings) error {
		if !regionPattern.MatchString(region) {
			return errors.New("a region is two letters and a number, such as us1 or eu1")
		}
		s.Region = region
		return nil
	})
}

// WithMutualTLS sends to the region's host for mutual TLS, and shows it a certificate, such as one
// from tls.LoadX509KeyPair. A base URL, also from BIRD_BASE_URL, wins over that host. With
// [WithHTTPClient], the certificate goes in a copy of its transport, which has to be an
// *http.Transport. Client only.
func WithMutualTLS(certificate tls.Certificate) RequestOption {
	return define("WithMutualTLS", settings.Client, func(s *settings.Settings) error {
		if len(certificate.Certificate) == 0 || certificate.PrivateKey == nil {
			return errors.New("the certificate lacks its chain or its private key")
		}
		s.Certificate = func() *tls.Certificate { return &certificate }
		return nil
	})
}

// WithWorkspaceID names the workspace, which an organization's master key
// needs. Client only.
func WithWorkspaceID(id string) RequestOption {
	id = pasted.Setting(id)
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
