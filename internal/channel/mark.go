package channel

import (
	"bytes"

	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/jsonenc"
	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/internal/wire"
)

// Marked reports whether a single send carries its key, so that Bird's list can prove it.
func Marked(send wire.Request) bool {
	if r := RouteOf(send); r.kind != sendOne || r.list == nil || !r.list.HasReference {
		return false
	}
	isKey := func(value []byte) bool {
		text, isText := jsondec.Text(value)
		return isText && text == send.Key
	}
	if isKey(jsondec.Member(send.Body, "reference")) {
		return true
	}
	metadata := jsondec.Member(send.Body, "metadata")
	return isKey(jsondec.Member(metadata, proof.MetadataMark)) || isKey(jsondec.Member(metadata, proof.SpareMark))
}

// BareDigest is the digest that a request would have if the client had not marked it. It
// is empty if there is no mark to take out.
func BareDigest(r wire.Request) string {
	key, err := jsonenc.Marshal("key", r.Key)
	if list := RouteOf(r).List(); list == nil || !list.HasReference || err != nil {
		return ""
	}
	// Quotes inside a string are escaped, so these match only members.
	marks := []string{`,"reference":` + string(key)}
	for _, name := range []string{proof.MetadataMark, proof.SpareMark} {
		member := `"` + name + `":` + string(key)
		if bytes.Contains(r.Body, []byte(member)) {
			marks = append(marks, `,"metadata":{`+member+`}`, ","+member, member+",")
		}
	}
	parts := [][]byte{r.Body}
	for _, mark := range marks {
		var rest [][]byte
		for _, part := range parts {
			rest = append(rest, bytes.Split(part, []byte(mark))...)
		}
		parts = rest
	}
	if len(parts) == 1 {
		return ""
	}
	return r.DigestWith(parts...)
}
