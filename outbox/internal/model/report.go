package model

import (
	"hash/crc32"
	"regexp"
	"strings"
	"time"
)

// DeliveryStatus is what has become of a message. The ledger stores these words.
type DeliveryStatus string

// The delivery statuses. Package outbox says what they mean.
const (
	DeliveryPending   DeliveryStatus = "pending"
	DeliveryDelivered DeliveryStatus = "delivered"
	DeliveryFailed    DeliveryStatus = "failed"
	DeliveryPartial   DeliveryStatus = "partial"
	DeliveryCanceled  DeliveryStatus = "canceled"
	DeliveryUnknown   DeliveryStatus = "unknown"
)

// Report is the last word on one recipient of one of Bird's messages.
type Report struct {
	MessageID string
	// RecipientID is empty for a report about the whole message.
	RecipientID string
	// Mark is the key that the message carried, which ties it to an entry that lacks its id.
	Mark string
	// Person is [PersonOf] the address, and outlives its erasure.
	Person int64

	Address, Status, Reason string
	At                      time.Time
	// Delivery is what Status, which is Bird's word, comes to.
	Delivery DeliveryStatus
	// Weight orders the reports about one recipient. The heaviest holds.
	Weight int64
	// UnmatchedAt is set if no entry had the id when the report came.
	UnmatchedAt time.Time
}

var idPattern = regexp.MustCompile(`^[a-z]+_[0-9A-Za-z_-]{1,64}$`)

// IsBirdsID reports whether text has the form of one of Bird's ids.
func IsBirdsID(text string) bool { return idPattern.MatchString(text) }

// PersonOf tells the recipients of one message apart, and is too short to name anyone.
// It is zero for no address.
func PersonOf(address string) int64 {
	if address == "" {
		return 0
	}
	const bits = 24
	return 1 + int64(crc32.ChecksumIEEE([]byte(strings.ToLower(address)))%(1<<bits))
}

// Weighed returns the report with its weight: by rank, then by time, then a delivery first,
// and then by a hash of its words. So the heaviest is the same in whatever order they come.
func (r Report) Weighed(rank int) Report {
	const timeBits, hashBits = 44, 14
	weight := (int64(rank)<<timeBits | min(max(r.At.UnixMilli(), 0), 1<<timeBits-1)) << 1
	if r.Delivery == DeliveryDelivered {
		weight++
	}
	r.Weight = weight<<hashBits | int64(crc32.ChecksumIEEE([]byte(r.Status+r.Reason+r.Address))%(1<<hashBits))
	return r
}

// Erased returns the report without what is personal.
func (r Report) Erased() Report {
	r.Address, r.Reason, r.Mark = "", "", ""
	return r
}
