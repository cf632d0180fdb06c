package ledger

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"time"

	"github.com/oncebird/bird/outbox/internal/model"
)

// addressee is a row of the index by address. Two addresses can have one hash, so whoever reads
// it checks the entry.
type addressee struct {
	key       string
	hash      int64
	createdAt time.Time
}

var addresseeColumns = columns[addressee]{
	text("key", func(a *addressee) *string { return &a.key }),
	number("hash", func(a *addressee) *int64 { return &a.hash }),
	instant("created_at", func(a *addressee) *time.Time { return &a.createdAt }),
}

func (tx *Tx) hashOfAddress(address string) int64 {
	return int64(binary.BigEndian.Uint64(tx.saltedSum(plain(address))))
}

func (tx *Tx) addresseesOf(entries []*model.Entry) (rows []*addressee) {
	for _, e := range entries {
		for _, address := range e.Content.Envelope.Addresses() {
			rows = append(rows, &addressee{e.Key, tx.hashOfAddress(address), e.CreatedAt})
		}
	}
	return rows
}

// readdress brings the index in line with entries that have changed, come or gone.
func (tx *Tx) readdress(before, after []*model.Entry) {
	addresseeColumns.remove(tx, "@addresses", tx.addresseesOf(before))
	addresseeColumns.upsert(tx, "@addresses", `DO NOTHING`, tx.addresseesOf(after))
}

func sameAddressees(a, b *model.Entry) bool {
	return a.CreatedAt.Equal(b.CreatedAt) && slices.Equal(a.Content.Envelope.To, b.Content.Envelope.To) && slices.Equal(a.Content.Envelope.Aliases, b.Content.Envelope.Aliases)
}

// saltedSum is of no use outside this ledger.
func (tx *Tx) saltedSum(secret string) []byte {
	if tx.hasher == nil {
		tx.hasher = hmac.New(sha256.New, []byte(tx.salt))
	}
	tx.hasher.Reset()
	tx.hasher.Write([]byte(secret))
	return tx.hasher.Sum(nil)
}

func (tx *Tx) hash(secret string) string { return hex.EncodeToString(tx.saltedSum(secret)[:16]) }
