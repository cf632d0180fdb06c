// Package apipath builds request URLs that cannot leave the base URL or land
// on an endpoint that the caller did not name.
package apipath

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/internal/redact"
)

// ParseBase parses a base URL and drops its last slashes. Errors do not quote
// the input, which may hold a password or a misplaced API key.
func ParseBase(raw string) (*url.URL, error) {
	base, err := url.Parse(strings.TrimRight(pasted.Setting(raw), "/"))
	switch {
	case err != nil || base.Hostname() == "" || (base.Scheme != "http" && base.Scheme != "https"):
		return nil, errors.New("the base URL must look like https://host or http://host:port/prefix")
	case base.User != nil || base.RawQuery != "" || base.ForceQuery || base.Fragment != "":
		return nil, errors.New("the base URL cannot have credentials, a query or a fragment")
	}
	return base, nil
}

// Parse checks a path, which may end in a query. Errors leave the query out.
func Parse(path string) (*url.URL, error) {
	if isPlain(path) {
		return &url.URL{Path: path}, nil
	}
	shown, rawQuery, _ := strings.Cut(path, "?")
	if !strings.HasPrefix(path, "/") {
		return nil, fmt.Errorf("path %q must start with / and name no host", shown)
	}
	if strings.ContainsAny(path, " #") || !utf8.ValidString(path) {
		return nil, fmt.Errorf("path %q, or its query, holds a space, a # or bytes that are not UTF-8; escape them", shown)
	}
	u, err := url.ParseRequestURI(path)
	if err != nil {
		return nil, fmt.Errorf("invalid path: %w", redact.Error(err, rawQuery))
	}
	// Judged after unescaping, since some proxies unescape before they route.
	for segment := range strings.SplitSeq(u.Path[1:], "/") {
		if !staysPut(segment) {
			return nil, fmt.Errorf("path %q has the segment %q, which could lead to another endpoint or host", shown, segment)
		}
	}
	return u, nil
}

// isPlain reports whether a path is like that of a send, with nothing to unescape or refuse.
func isPlain(path string) bool {
	for i := range len(path) {
		c := path[i]
		if (c < 'a' || c > 'z') && (c < '0' || c > '9') && (c != '/' || i+1 == len(path) || path[i+1] == '/') {
			return false
		}
	}
	return strings.HasPrefix(path, "/")
}

// Resolve returns the URL of path under base.
func Resolve(base *url.URL, path string) (*url.URL, error) {
	u, err := Parse(path)
	if err != nil {
		return nil, err
	}
	u.Scheme, u.Host = base.Scheme, base.Host
	if base.Path != "" {
		u.Path, u.RawPath = base.Path+u.Path, base.EscapedPath()+u.EscapedPath()
	}
	return u, nil
}

// Relative is the inverse of [Resolve]. It refuses a URL that is not under base.
func Relative(base, u *url.URL) (string, error) {
	path, under := strings.CutPrefix(u.RequestURI(), base.EscapedPath()+"/")
	if !under || u.Scheme != base.Scheme || hostPort(u) != hostPort(base) {
		return "", fmt.Errorf("%s://%s%s is not under the client's base URL, %s", u.Scheme, u.Host, u.EscapedPath(), base)
	}
	return "/" + path, nil
}

func hostPort(u *url.URL) string {
	host := strings.ToLower(u.Host)
	if u.Scheme == "https" {
		return strings.TrimSuffix(host, ":443")
	}
	return strings.TrimSuffix(host, ":80")
}

// Item returns the path of one item of a collection. Space around id is dropped.
func Item(collection, id string) (string, error) {
	id = pasted.Trim(id)
	if !staysPut(id) || strings.ContainsAny(id, "/?#") || !utf8.ValidString(id) {
		return "", fmt.Errorf("invalid id %q", id)
	}
	return collection + "/" + url.PathEscape(id), nil
}

func staysPut(segment string) bool {
	return segment != "" && segment != "." && segment != ".." && !strings.Contains(segment, `\`)
}
