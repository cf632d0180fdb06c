package webpage

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/oncebird/bird/internal/pasted"
)

// Origins are those under which browsers reach a page through a proxy.
type Origins []string

// Add takes the address of a page, or just its origin.
func (o *Origins) Add(address string) error {
	u, err := url.Parse(strings.ToLower(pasted.Setting(address)))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.ContainsFunc(u.Host, isStrange) {
		return fmt.Errorf("%.100q is not an origin, such as http://ops.internal:8080; give one host, in ASCII", address)
	}
	// A browser leaves out the scheme's own port.
	ownPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	*o = append(*o, u.Scheme+"://"+strings.TrimSuffix(u.Host, ownPort))
	return nil
}

// isStrange is true for what no browser has in an origin's host.
func isStrange(r rune) bool { return r > '~' || r == '*' || r == ',' }

// Rules say what a page may do.
type Rules struct {
	// LoadsFiles lets it load scripts and frames from its own server. Any page can load itself again.
	LoadsFiles bool
	Origins    Origins
	// Option names the way to add an origin, for an error.
	Option string
}

// Guard keeps other sites from reading a page, framing it and pressing its buttons.
func Guard(page http.Handler, rules Rules) http.Handler {
	policy := "default-src 'none'; img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; " +
		"style-src " + hashOf(style) + "; script-src " + hashOf(script)
	if rules.LoadsFiles {
		policy += " 'self'; frame-src 'self'"
	}
	protection := http.NewCrossOriginProtection()
	for _, origin := range rules.Origins {
		_ = protection.AddTrustedOrigin(origin) // Origins.Add has checked it
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		if protection.Check(r) != nil {
			http.Error(w, rules.refusal(r), http.StatusForbidden)
			return
		}
		page.ServeHTTP(w, r)
	})
}

// refusal explains a request that seems to be of another site. Over plain HTTP a browser does not say
// whether it is, and its Origin can only be compared with the Host.
func (rules Rules) refusal(r *http.Request) string {
	if r.Header.Get("Sec-Fetch-Site") != "" {
		return "Nothing was done, as the request came from another site."
	}
	return fmt.Sprintf("Nothing was done: the request came from %.100q, but was addressed to %.100q.\n\n"+
		"If the first is where you opened this page, the likely cause is a proxy that changes the Host header, as nginx does by default. "+
		"Have the proxy pass that on, or name the page's origin with %s.\n\n"+
		"Otherwise another site has tried to press a button here.", r.Header.Get("Origin"), r.Host, rules.Option)
}

func hashOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
