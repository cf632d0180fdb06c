package sqlite

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/outbox/internal/sqlitedriver"
)

// location is the file that someone means, with the driver's parameters that they gave.
type location struct {
	path       string
	parameters url.Values
}

var (
	schemePattern    = regexp.MustCompile(`^(?i)(file|sqlite3?):(//(localhost/)?)?`)
	otherDatabase    = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+]+://|(^|\s)(host|user|dbname|password)\s*=`)
	parameterPattern = regexp.MustCompile(`^(_\w+=.*|mode=(ro|rw|rwc|memory)|cache=(shared|private))$`)
	// ourParameter matches those that the outbox's durability rests on.
	ourParameter = regexp.MustCompile(`(?i)^_(pragma=)?(sync|journal|txlock|busy_timeout|timeout)`)
	// comment matches one that a reader of env files has left in.
	comment = regexp.MustCompile(`\s#(\s|$)|\s#[^/\\.]*$`)
)

// parseLocation reads a path, a file: URI, a sqlite:// URL or a driver's DSN.
func parseLocation(text string) (location, error) {
	meant, err := interpret(text)
	if err != nil {
		return location{}, err
	}
	if info, err := os.Stat(meant.path); err == nil && info.IsDir() {
		return location{}, fmt.Errorf("%q is a folder; name a file in it", meant.path)
	}
	if _, err := os.Stat(filepath.Dir(meant.path)); err != nil {
		return location{}, fmt.Errorf("the folder of %q cannot be used: %w", meant.path, err)
	}
	return meant, nil
}

func interpret(text string) (l location, err error) {
	text = pasted.Setting(text)
	scheme := schemePattern.FindString(text)
	if scheme == "" && otherDatabase.MatchString(text) { // it is not quoted, as it may hold a password
		return l, errors.New("SQLite needs the path of a file, and this is the address of a server")
	}
	if comment.MatchString(text) {
		return l, fmt.Errorf("%q ends in what looks like a comment; remove it, or write a # that is part of the name as %%23 in a file: URI", text)
	}
	l.path = text[len(scheme):]
	if strings.HasSuffix(scheme, "localhost/") {
		l.path = "/" + l.path
	}

	path, query, _ := strings.Cut(l.path, "?")
	given := strings.Split(query, "&")
	if scheme != "" || slices.ContainsFunc(given, parameterPattern.MatchString) {
		l.path = path
		if l.parameters, err = url.ParseQuery(strings.Join(slices.DeleteFunc(given, ourParameter.MatchString), "&")); err != nil {
			return l, fmt.Errorf("the parameters after the ? cannot be read: %w", err)
		}
	}
	if unescaped, err := url.PathUnescape(l.path); err == nil && scheme != "" {
		l.path = unescaped
	}
	if l.path == "" || l.path == ":memory:" || l.parameters.Get("mode") == "memory" {
		return l, sqlitedriver.ErrNeedsFile
	}
	if rest, atHome := strings.CutPrefix(l.path, "~/"); atHome {
		home, err := os.UserHomeDir()
		l.path = filepath.Join(home, rest)
		return l, err
	}
	return l, nil
}
