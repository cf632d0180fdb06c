package jsonenc

import (
	"encoding/base64"
	"encoding/binary"
)

// pairs holds the two base64 characters for each 12 bits.
var pairs = func() (table [1 << 12]uint16) {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	for bits := range table {
		table[bits] = uint16(alphabet[bits>>6]) | uint16(alphabet[bits&63])<<8
	}
	return table
}()

// appendBase64 gives the bytes of base64.StdEncoding, which takes twice as long
// and would be most of the cost of sending an attachment.
func appendBase64(dst, src []byte) []byte {
	for ; len(src) >= 8; src = src[6:] {
		bits := binary.BigEndian.Uint64(src)
		dst = binary.LittleEndian.AppendUint64(dst, uint64(pairs[bits>>52])|uint64(pairs[bits>>40&0xfff])<<16|
			uint64(pairs[bits>>28&0xfff])<<32|uint64(pairs[bits>>16&0xfff])<<48)
	}
	return base64.StdEncoding.AppendEncode(dst, src)
}
