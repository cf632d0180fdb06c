package birdtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/oncebird/bird/internal/jsondec"
)

type problem struct {
	Param   string `json:"param"`
	Message string `json:"message"`
}

type problems []problem

// value is a place in a request's JSON. Its methods check it, note what is
// wrong, and return what they could read. An absent value passes every check.
type value struct {
	path  string
	raw   json.RawMessage
	found *problems
}

// parseBody returns the request's JSON, or false if it has none.
func (x *exchange) parseBody() (value, bool) {
	return value{raw: x.body, found: new(problems)}, utf8.Valid(x.body) && jsondec.Valid(x.body)
}

func (v value) present() bool { return v.raw != nil }

func (v value) refuse(format string, args ...any) {
	const most = 200
	if len(*v.found) < most {
		param := strings.TrimPrefix(v.path, ".")
		if param == "" {
			param = "body"
		}
		*v.found = append(*v.found, problem{fmt.Sprintf("%.200s", param), fmt.Sprintf(format, args...)})
	}
}

func (v value) required() value {
	if !v.present() {
		v.refuse("is required")
	}
	return v
}

func decode[T any](v value, kind string) (out T, ok bool) {
	if !v.present() {
		return out, false
	}
	if bytes.Equal(v.raw, []byte("null")) || jsondec.Strict(v.raw, &out) != nil {
		v.refuse("must be %s", kind)
		return out, false
	}
	return out, true
}

func (v value) text(shortest, longest int) string {
	s, ok := decode[string](v, "a string")
	if n := utf8.RuneCountInString(s); ok && (n < shortest || n > longest) {
		v.refuse("must be %d to %d characters", shortest, longest)
	}
	return s
}

// pattern is what a text has to look like, with the same in words.
type pattern struct {
	*regexp.Regexp
	meaning string
}

func shaped(expression, meaning string) pattern {
	return pattern{regexp.MustCompile(expression), meaning}
}

func (v value) matching(pattern pattern) string {
	s, ok := decode[string](v, "a string")
	if ok && !pattern.MatchString(s) {
		v.refuse("must be %s", pattern.meaning)
	}
	return s
}

func (v value) line(shortest, longest int) string {
	s := v.text(shortest, longest)
	if strings.ContainsAny(s, "\r\n") {
		v.refuse("must not hold a line break")
	}
	return s
}

func (v value) oneOf(choices ...string) string {
	s, ok := decode[string](v, "a string")
	if ok && !slices.Contains(choices, s) {
		v.refuse("must be one of %s", strings.Join(choices, ", "))
	}
	return s
}

func (v value) integer(least, most int) int {
	n, ok := decode[int](v, "an integer")
	if ok && (n < least || n > most) {
		v.refuse("must be from %d to %d", least, most)
	}
	return n
}

func (v value) number(least, most float64) {
	if n, ok := decode[float64](v, "a number"); ok && (n < least || n > most) {
		v.refuse("must be from %v to %v", least, most)
	}
}

var anyID = idPattern("[a-z]+")

func (v value) id(prefix string) string {
	s, ok := decode[string](v, "a string")
	if ok && (!anyID.MatchString(s) || !strings.HasPrefix(s, prefix+"_")) {
		v.refuse("must be an id that starts with %s_", prefix)
	}
	return s
}

// objects reads each item of an array, and refuses the members that read leaves.
func (v value) objects(fewest, most int, read func(object)) {
	for _, item := range v.list(fewest, most) {
		o := item.object()
		read(o)
		o.close()
	}
}

// oneMessage and batchOfMessages find the messages in a body.
func oneMessage(body value) []value { return []value{body} }

func batchOfMessages(body value) []value {
	o := body.object()
	defer o.close()
	return o.take("messages").required().list(1, 100)
}

// blame reports whether any of a request's messages is at fault, and notes which for the inbox. Bird's
// documents do not say that its error would name them.
func blame[M any](x *exchange, messages []M, isAtFault func(M) bool) bool {
	for i, m := range messages {
		if isAtFault(m) {
			x.atFault = append(x.atFault, i)
		}
	}
	return len(x.atFault) > 0
}

// flag reads a boolean that is true by default.
func (v value) flag() bool {
	on, ok := decode[bool](v, "a boolean")
	return on || !ok
}

func (v value) list(fewest, most int) []value {
	items, ok := decode[[]json.RawMessage](v, "an array")
	if ok && (len(items) < fewest || len(items) > most) {
		v.refuse("must have %d to %d items", fewest, most)
		return nil
	}
	values := make([]value, len(items))
	for i, item := range items {
		values[i] = value{fmt.Sprintf("%s[%d]", v.path, i), item, v.found}
	}
	return values
}

// freeForm checks an object of the user's own, by its size without spacing.
func (v value) freeForm(maxBytes int) json.RawMessage {
	var compact bytes.Buffer
	if _, ok := decode[struct{}](v, "an object"); !ok || json.Compact(&compact, v.raw) != nil {
		return nil
	}
	if compact.Len() > maxBytes {
		v.refuse("is over %d bytes", maxBytes)
	}
	return compact.Bytes()
}

// object is a value whose members are taken one by one.
type object struct {
	value
	members map[string]json.RawMessage
}

func (v value) object() object {
	members, ok := decode[map[string]json.RawMessage](v, "an object")
	if !ok {
		v.found = new(problems) // its members have nothing to add
	}
	return object{v, members}
}

func (o object) has(name string) bool { return o.members[name] != nil }

func (o object) take(name string) value {
	raw := o.members[name]
	delete(o.members, name)
	return value{o.path + "." + name, raw, o.found}
}

// texts takes optional members that are strings.
func (o object) texts(longest int, names ...string) {
	for _, name := range names {
		o.take(name).text(0, longest)
	}
}

// remaining names the members not yet taken.
func (o object) remaining() []string { return slices.Sorted(maps.Keys(o.members)) }

// close refuses the members that were not taken.
func (o object) close() {
	for _, name := range o.remaining() {
		o.take(name).refuse("is not a known field")
	}
}

func idPattern(prefix string) pattern {
	return shaped("^"+prefix+"_[0-9a-hjkmnp-tv-z]{26}$", "an id such as "+prefix+"_01krdgeqcxet5s7t44vh8rt9mg")
}
