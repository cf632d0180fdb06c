package inbox

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// fieldsOf returns each value of a message's JSON under its path, in their order. It leaves out some
// paths, such as "text.body", and all under them.
func fieldsOf(message []byte, except ...string) []field {
	f := flattener{decoder: json.NewDecoder(bytes.NewReader(message)), except: except}
	f.decoder.UseNumber()
	_ = f.value("", "") // what comes before a fault is still worth showing
	return f.fields
}

type flattener struct {
	decoder *json.Decoder
	except  []string
	fields  []field
}

// value reads the next one. label is its path as people read it.
func (f *flattener) value(path, label string) error {
	if slices.Contains(f.except, path) {
		return f.decoder.Decode(new(json.RawMessage))
	}
	token, err := f.decoder.Token()
	if err != nil {
		return err
	}
	opener, nests := token.(json.Delim)
	if !nests {
		if token == nil {
			token = "null"
		}
		f.fields = append(f.fields, field{Name: label, Value: fmt.Sprint(token)})
		return nil
	}
	for place := 1; f.decoder.More() && err == nil; place++ {
		if opener == '[' {
			err = f.value(path+".*", fmt.Sprint(label, " ", place))
		} else if token, err = f.decoder.Token(); err == nil {
			name, _ := token.(string)
			err = f.value(strings.TrimPrefix(path+"."+name, "."), labelOf(label, name))
		}
	}
	if err == nil {
		_, err = f.decoder.Token()
	}
	return err
}

// labelOf leaves the inner names as they are, since many are the sender's own.
func labelOf(outer, name string) string {
	if outer != "" || name == "" {
		return outer + " › " + name
	}
	return strings.ToUpper(name[:1]) + strings.ReplaceAll(name[1:], "_", " ")
}

// pretty indents JSON, and leaves anything else as text.
func pretty(body []byte) string {
	var indented bytes.Buffer
	if json.Indent(&indented, body, "", "  ") == nil {
		body = indented.Bytes()
	}
	return strings.ToValidUTF8(string(body), "\uFFFD")
}

// abridged returns a copy of a body of about so many bytes at most. If that takes it, it cuts long
// strings short, so that the rest of the JSON still shows.
func abridged(body []byte, most int) []byte {
	const longestString = 300
	if len(body) <= most {
		return bytes.Clone(body)
	}
	var short []byte
	for len(short) < most {
		start := bytes.IndexByte(body, '"') + 1
		length := lengthOfString(body[start:])
		if start == 0 || start > most || length < 0 {
			break
		}
		text := body[start : start+length]
		if short = append(short, body[:start]...); length > longestString {
			text = fmt.Appendf(beginning(text, longestString/2), "… (%d bytes in all)", length)
		}
		short, body = append(append(short, text...), '"'), body[start+length+1:]
	}
	if rest := max(most-len(short), longestString); len(body) > rest {
		body = append(beginning(body, rest), "…"...)
	}
	return append(short, body...)
}

// lengthOfString returns the place of the quote that ends a JSON string, or -1.
func lengthOfString(rest []byte) int {
	for i := 0; i < len(rest); i++ {
		switch rest[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return -1
}

// beginning returns a copy of at most so many bytes, which ends in the middle of no character and no escape.
func beginning(text []byte, most int) []byte {
	for most > 0 && (!utf8.RuneStart(text[most]) || bytes.IndexByte(text[max(most-len(`\u000`), 0):most], '\\') >= 0) {
		most--
	}
	return bytes.Clone(text[:most])
}
