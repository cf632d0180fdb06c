package bird

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"

	"github.com/oncebird/bird/internal/account"
	"github.com/oncebird/bird/internal/apipath"
	"github.com/oncebird/bird/internal/attempt"
	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/hostname"
	"github.com/oncebird/bird/internal/pace"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/transport"
)

type (
	// Response is the last answer that a call got; see [option.WithResponseInto].
	Response = transport.Response
	// Attempt reports one attempt; see [option.WithAttemptHook].
	Attempt = transport.Attempt
)

// Client talks to one Bird workspace. Make one with [NewClient] and share it:
// it is safe for concurrent use. Printing it never shows the API key.
type Client struct {
	Email    *EmailService
	SMS      *SMSService
	WhatsApp *WhatsAppService
	Verify   *VerifyService
	Voice    *VoiceService

	door
	settings *settings.Settings
	sender   *attempt.Sender
	*memory
}

// memory is what a client's calls learn for each other.
type memory struct {
	account *account.Account
	others  account.Others
	keys    account.Keys
	// hasReachedBird is set once it has had the answer that it expected.
	hasReachedBird atomic.Bool
}

// NewClient returns a client. It sends no request.
//
// The API key comes from [option.WithAPIKey] or [option.WithAPIKeyFunc], else
// BIRD_API_KEY. Requests go to [option.WithBaseURL], else BIRD_BASE_URL, else the
// host of the region that [option.WithRegion] or the key names.
func NewClient(opts ...option.RequestOption) (*Client, error) {
	s := settings.Default()
	err := apply(s, opts)
	if err == nil {
		err = complete(s)
	}
	if err == nil && s.Certificate != nil {
		s.HTTPClient, err = attempt.WithCertificate(s.HTTPClient, s.Certificate)
	}
	if err != nil {
		return nil, fmt.Errorf("bird: %w", err)
	}
	c := &Client{settings: s, sender: attempt.NewSender(s.HTTPClient, describe), memory: new(memory)}
	c.account = c.newAccount(s, new(pace.Pacer))
	c.door = bridge.NewDoor[Sendable](inside{c})
	c.Email, c.SMS = &EmailService{client: c}, &SMSService{client: c}
	c.WhatsApp, c.Verify = &WhatsAppService{client: c}, &VerifyService{client: c}
	c.Voice = &VoiceService{Calls: &VoiceCallsService{client: c}, Legs: &VoiceLegsService{client: c}}
	return c, nil
}

// complete fills in the API key and the base URL, where no option did.
func complete(s *settings.Settings) (err error) {
	if s.APIKey == nil {
		key := os.Getenv("BIRD_API_KEY")
		if key == "" {
			return errors.New("no API key: set BIRD_API_KEY or use option.WithAPIKey")
		}
		if err := option.WithAPIKey(key)(s); err != nil {
			return fmt.Errorf("BIRD_API_KEY: %w", errors.Unwrap(err))
		}
	}
	if s.BaseURL != nil {
		return checkEncrypted("option.WithBaseURL", s)
	}
	if raw := os.Getenv("BIRD_BASE_URL"); raw != "" {
		if s.BaseURL, err = apipath.ParseBase(raw); err != nil {
			return fmt.Errorf("BIRD_BASE_URL: %w", err)
		}
		return checkEncrypted("BIRD_BASE_URL", s)
	}
	if s.Region == "" {
		key, err := s.APIKey(context.Background())
		if err != nil {
			return fmt.Errorf("getting the API key, for its region: %w", err)
		}
		parts := strings.SplitN(key, "_", 3)
		if len(parts) < 3 || parts[0] != "bk" && parts[0] != "bm" || option.WithRegion(parts[1])(s) != nil {
			return errors.New("the API key does not look like bk_{region}_{token}; check it, or use option.WithRegion")
		}
	}
	s.BaseURL = &url.URL{Scheme: "https", Host: s.Region + ".platform.bird.com"}
	if s.Certificate != nil {
		s.BaseURL.Host = "mtls." + s.BaseURL.Host
	}
	return nil
}

// checkEncrypted refuses a base URL to which the API key would travel in the clear.
func checkEncrypted(source string, s *settings.Settings) error {
	if host := s.BaseURL.Hostname(); s.BaseURL.Scheme == "http" && !s.InsecureHTTP && !hostname.IsLocal(host) {
		return fmt.Errorf("%s: http:// would show the API key to the network on the way to %q; use https://, or give option.WithInsecureHTTP", source, host)
	}
	return nil
}

// apply returns the first error but applies every option, since even a refused
// call has to honour WithInDoubtSince and WithResponseInto.
func apply(s *settings.Settings, opts []option.RequestOption) (err error) {
	for _, opt := range opts {
		if opt != nil {
			err = cmp.Or(err, opt(s))
		}
	}
	return err
}

// settingsFor returns the client's settings under opts, even with an error.
// They must not be changed.
func (c *Client) settingsFor(place settings.Place, opts []option.RequestOption) (*settings.Settings, error) {
	if len(opts) == 0 {
		return c.settings, nil
	}
	s := *c.settings
	s.Place = place
	return &s, apply(&s, opts)
}

// Do calls any endpoint, with the keys, retries and outcomes of the typed
// methods. The path starts with "/", is already escaped, and may have a query.
//
// The body is nil, a [RawBody], JSON text as []byte or json.RawMessage, or a
// value to encode as JSON. The answer is decoded into out, which is a pointer
// or nil; untyped numbers become json.Number. A *RawBody takes it undecoded.
// An accepted mutation is never an error, even if its answer does not fit out. With a
// [*DeclinedError], out is filled too. A one-time code is checked by [VerifyService.Check] only.
func (c *Client) Do(ctx context.Context, method, path string, body, out any, opts ...option.RequestOption) error {
	op, s, err := c.freeze(settings.Call, rawRequest(method, path, body), opts)
	if err != nil {
		return err
	}
	return c.runInto(ctx, op, s, out)
}

// Get is [Client.Do] with GET.
func (c *Client) Get(ctx context.Context, path string, out any, opts ...option.RequestOption) error {
	return c.Do(ctx, http.MethodGet, path, nil, out, opts...)
}

// Post is [Client.Do] with POST.
func (c *Client) Post(ctx context.Context, path string, body, out any, opts ...option.RequestOption) error {
	return c.Do(ctx, http.MethodPost, path, body, out, opts...)
}

// Put is [Client.Do] with PUT.
func (c *Client) Put(ctx context.Context, path string, body, out any, opts ...option.RequestOption) error {
	return c.Do(ctx, http.MethodPut, path, body, out, opts...)
}

// Patch is [Client.Do] with PATCH.
func (c *Client) Patch(ctx context.Context, path string, body, out any, opts ...option.RequestOption) error {
	return c.Do(ctx, http.MethodPatch, path, body, out, opts...)
}

// Delete is [Client.Do] with DELETE.
func (c *Client) Delete(ctx context.Context, path string, out any, opts ...option.RequestOption) error {
	return c.Do(ctx, http.MethodDelete, path, nil, out, opts...)
}

// Ptr returns a pointer to v, for fields such as TrackOpens.
func Ptr[T any](v T) *T { return &v }
