// Package redact takes private text out of errors. Proxies and transports quote
// the request, and errors end up in logs.
package redact

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
)

// Hidden stands in for a secret.
const Hidden = "[hidden]"

// shortest is the length of the shortest text that is blanked wherever it stands.
// Blanking a value such as "1" or "to" would garble the rest.
const shortest = 6

// Query blanks a URL's query in text: as a whole, by parameter, and by value.
func Query(text, rawQuery string) string {
	if rawQuery == "" {
		return text
	}
	text = strings.ReplaceAll(text, "?"+rawQuery, "")
	for parameter := range strings.SplitSeq(rawQuery, "&") {
		_, escaped, _ := strings.Cut(parameter, "=")
		plain, _ := url.QueryUnescape(escaped)
		for _, form := range []string{parameter, escaped, plain} {
			if len(form) >= shortest {
				text = strings.ReplaceAll(text, form, "[query]")
			}
		}
	}
	return text
}

// Error returns err without the query of the request that it is about.
func Error(err error, rawQuery string) error {
	if failed, ok := err.(*url.Error); ok { //nolint:errorlint // Only the outermost error can be rebuilt.
		location, _, _ := strings.Cut(failed.URL, "?")
		return &url.Error{Op: failed.Op, URL: location, Err: Error(failed.Err, rawQuery)}
	}
	return reword(err, Query(err.Error(), rawQuery))
}

// APIKey blanks one in text. A test's key, such as "k", is no secret, and blanking it would garble the text.
func APIKey(text, key string) string {
	if len(key) < 8 {
		return text
	}
	return strings.ReplaceAll(text, key, "[API key]")
}

// Word blanks a word in text where it stands alone, and not inside an id or an error code.
func Word(text, word string) string {
	alone := regexp.MustCompile(`(^|[^0-9A-Za-z_])` + regexp.QuoteMeta(word) + `([^0-9A-Za-z_]|$)`)
	for range 2 { // neighbours share the character between them
		text = alone.ReplaceAllString(text, "${1}"+Hidden+"${2}")
	}
	return text
}

// With returns err with its text passed through conceal.
func With(err error, conceal func(string) string) error {
	if failed, ok := err.(*url.Error); ok { //nolint:errorlint // Only the outermost error can be rebuilt.
		return &url.Error{Op: failed.Op, URL: failed.URL, Err: With(failed.Err, conceal)}
	}
	return reword(err, conceal(err.Error()))
}

func reword(err error, text string) error {
	if text == err.Error() {
		return err
	}
	return &reworded{text: text, cause: err}
}

// reworded matches what its cause matches, but does not unwrap to it.
type reworded struct {
	text  string
	cause error
}

func (e *reworded) Error() string        { return e.text }
func (e *reworded) Is(target error) bool { return errors.Is(e.cause, target) }
func (e *reworded) As(target any) bool   { return errors.As(e.cause, target) }
