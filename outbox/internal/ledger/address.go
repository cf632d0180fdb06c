package ledger

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/oncebird/bird/outbox/internal/database"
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
func (tx *Tx) readdress(before, after []*model.Entry) error {
	if err := addresseeColumns.remove(tx, "@addresses", tx.addresseesOf(before)); err != nil {
		return err
	}
	_, err := addresseeColumns.insert(tx, "@addresses", `ON CONFLICT DO NOTHING`, tx.addresseesOf(after))
	return err
}

func sameAddressees(a, b *model.Entry) bool {
	return a.CreatedAt.Equal(b.CreatedAt) && slices.Equal(a.Content.Envelope.To, b.Content.Envelope.To) && slices.Equal(a.Content.Envelope.Aliases, b.Content.Envelope.Aliases)
}

// UnmatchedAddresses returns those that are wanted of the addresses in the reports that came before
// any entry had their id. It reads all such reports.
func (tx *Tx) UnmatchedAddresses(wanted func(string) bool) (found []string, err error) {
	err = tx.query(func(rows database.Rows) error {
		var address string
		err := rows.Scan(&address)
		if !slices.Contains(found, address) && wanted(address) {
			found = append(found, address)
		}
		return err
	}, `SELECT address FROM @deliveries WHERE unmatched_at > 0 AND address <> ''`)
	return found, err
}

// EraseUnmatched takes what is personal out of those reports.
func (tx *Tx) EraseUnmatched(addresses []string) error {
	_, err := tx.exec(stripReports+`unmatched_at > 0 AND address {in}$1{end}`, addresses)
	return err
}
