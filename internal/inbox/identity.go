package inbox

import (
	"encoding/json"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/proof"
)

// This file says when two messages are the same one. A key alone cannot: a sender can use one
// for different messages, and can send a message again under another.

// identity is equal for the copies of a message.
type identity struct {
	content content
	// name is the key that the message carries, or else that of its request. A message with neither has no copies.
	name string
}

// content is a hash of a message's workspace, its channel and all that it says, apart from its names.
type content uint64

var seed = maphash.MakeSeed()

// sends are the paths that send messages, each with that of a single one.
var sends = map[string]string{
	"/v1/email/messages":                    "/v1/email/messages",
	"/v1/email/batches":                     "/v1/email/messages",
	"/v1/sms/messages":                      "/v1/sms/messages",
	"/v1/sms/batches":                       "/v1/sms/messages",
	"/v1/whatsapp/messages":                 "/v1/whatsapp/messages",
	"/v1/voice/calls":                       "/v1/voice/calls",
	"/v1/verify/verifications":              "/v1/verify/verifications",
	"/v1/verify/verifications/next-channel": "/v1/verify/verifications/next-channel",
}

func (r *Request) isSend() bool { return !r.IsRead && sends[r.URL.Path] != "" }

func (r *Request) isBatch() bool { return strings.HasSuffix(r.URL.Path, "/batches") }

// digest is equal for requests with the same bytes. It is zero if those are not known.
func (r *Request) digest() uint64 {
	if len(r.Body) == 0 {
		return 0
	}
	return maphash.Bytes(seed, r.Body) ^ maphash.String(seed, r.URL.Path)
}

// messages returns the JSON of each. It has none for a request that sends nothing, or that cannot be read.
func (r *Request) messages() []json.RawMessage {
	switch {
	case !r.isSend() || !jsondec.Valid(r.Body):
		return nil
	case !r.isBatch():
		return []json.RawMessage{r.Body}
	}
	var batch struct{ Messages []json.RawMessage }
	jsondec.Lenient(r.Body, &batch) // any other shape has none
	return batch.Messages
}

// identify returns the identity of one of a request's messages, and whether that carries a name which a list would show.
func (r *Request) identify(message []byte) (id identity, isMarked bool) {
	var members, metadata map[string]json.RawMessage
	jsondec.Lenient(message, &members) // what is no object has no members
	jsondec.Lenient(members["metadata"], &metadata)
	// The later of these is the more telling, as a client uses it only if the earlier are taken.
	for _, mark := range []json.RawMessage{members["reference"], metadata[proof.MetadataMark], metadata[proof.SpareMark]} {
		if name, isText := jsondec.Text(mark); isText {
			id.name = name
		}
	}
	isMarked = id.name != ""
	if !isMarked {
		id.name = r.Key
	}
	delete(members, "reference")
	delete(members, "metadata")
	delete(metadata, proof.MetadataMark)
	delete(metadata, proof.SpareMark)

	var hash maphash.Hash
	hash.SetSeed(seed)
	maphash.WriteComparable(&hash, scoped{r.Workspace, sends[r.URL.Path]})
	for _, object := range []map[string]json.RawMessage{members, metadata} {
		for _, name := range slices.Sorted(maps.Keys(object)) {
			maphash.WriteComparable(&hash, name)
			value := jsontext.Value(object[name])
			_ = value.Compact() // as a batch can be indented deeper than a single message
			_, _ = hash.Write(value)
		}
	}
	id.content = content(hash.Sum64())
	return id, isMarked
}
