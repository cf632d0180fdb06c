// Package jsondec decodes JSON without rounding its numbers, and without letting one odd
// field cost the others. Its results are those of encoding/json, in half of the time.
package jsondec

import (
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// options are the rules of encoding/json, except that the first fault ends the decoding. Going on
// past one would need a pass over all data beforehand.
var options = []json.Options{json.JoinOptions(
	jsonv1.DefaultOptionsV1(),
	jsonv1.ReportErrorsWithLegacySemantics(false),
	json.WithUnmarshalers(untyped),
)}

// fits decodes into a type of ours, and reports whether all of data did.
func fits(data []byte, out any) bool { return json.Unmarshal(data, out, options...) == nil }

// Strict is json.Unmarshal for a type of ours, except that untyped numbers become json.Number.
// After an error, out can have any part of data.
func Strict(data []byte, out any) error {
	if fits(data, out) {
		return nil
	}
	return standard(data, out) // for its error
}

// Lenient decodes all that it can into a type of ours, and reports whether data is JSON at all.
// If it is not, out is left zero: the start of an answer that was cut short must not pass for one.
func Lenient(data []byte, out any) bool {
	if fits(data, out) {
		return true
	}
	if !Valid(data) {
		reflect.ValueOf(out).Elem().SetZero()
		return false
	}
	salvage(data, reflect.ValueOf(out).Elem())
	return true
}

// StrictForCaller is [Strict] for valid JSON and any type.
func StrictForCaller(data []byte, out any) error {
	if isOurs(out) {
		return Strict(data, out)
	}
	return standard(data, out)
}

// LenientForCaller is [Lenient] for valid JSON and any type.
func LenientForCaller(data []byte, out any) {
	if !isOurs(out) || !fits(data, out) {
		salvage(data, reflect.ValueOf(out).Elem())
	}
}

// isOurs reports whether a pointer is to one of the public types. Others can have tags and methods
// that only the newer decoder heeds, and so can what a generic type of ours holds.
func isOurs(out any) bool {
	const root = "github.com/oncebird/bird"
	t := reflect.TypeOf(out).Elem()
	return (t.PkgPath() == root || t.PkgPath() == root+"/manage") && !strings.Contains(t.Name(), "[")
}
