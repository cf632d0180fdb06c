package sqlitedriver

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"

	"github.com/oncebird/bird/outbox/internal/database"
)

// secure_delete overwrites a row where it is. Copies of it can remain in two more places: in
// the log, and in the unused middle of a page that it was once moved within or from. The
// latter includes a table's first page, which held rows until it became an interior one.

// overwriteFreePages is for a file that earlier releases wrote without secure_delete.
const overwriteFreePages = `
	CREATE TABLE @filler AS
		WITH RECURSIVE pages (n) AS (SELECT freelist_count FROM pragma_freelist_count UNION ALL SELECT n - 1 FROM pages WHERE n > 1)
		SELECT zeroblob(page_size) FROM pages, pragma_page_size;
	DROP TABLE @filler`

// Scrub clears both. A reader that outlasts the busy timeout keeps the log from being emptied,
// which is no error.
func (d Driver) Scrub(ctx context.Context) error {
	for _, table := range []string{"bird_outbox_entries", "bird_outbox_requests", "bird_outbox_deliveries", "bird_outbox_addresses"} {
		if err := d.clearUnusedSpace(ctx, table); err != nil {
			return err
		}
	}
	return d.writing(ctx, func(c *sql.Conn) error {
		_, err := conn{db: c}.Exec(ctx, "PRAGMA wal_checkpoint(TRUNCATE)")
		return err
	})
}

// clearUnusedSpace reads a table's pages without the write lock, and rewrites the few that need it.
func (d Driver) clearUnusedSpace(ctx context.Context, table string) error {
	stale, err := stalePages(ctx, conn{db: d.db}, `SELECT pgno, data FROM dbstat CROSS JOIN sqlite_dbpage ON pgno = pageno WHERE name = ?1 AND pagetype <> 'overflow'`, table)
	if says(err, "no such table") { // the driver was built without access to pages
		return nil
	}
	if err != nil || len(stale) == 0 {
		return err
	}
	return d.Transact(ctx, database.Writing, func(c database.Conn) error {
		for _, seen := range stale {
			still, err := stalePages(ctx, c, `SELECT pgno, data FROM sqlite_dbpage WHERE pgno = ?1`, seen.number)
			if err == nil && len(still) > 0 {
				clear(unusedSpace(still[0].data))
				_, err = c.Exec(ctx, `UPDATE sqlite_dbpage SET data = ?1 WHERE pgno = ?2`, still[0].data, seen.number)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

type page struct {
	number int64
	data   []byte
}

// stalePages returns the selected pages that have anything in their unused space.
func stalePages(ctx context.Context, c database.Conn, statement string, args ...any) (stale []page, err error) {
	err = c.Query(ctx, func(rows database.Rows) error {
		for rows.Next() {
			var p page
			if err := rows.Scan(&p.number, &p.data); err != nil {
				return err
			}
			if unused := unusedSpace(p.data); bytes.Count(unused, []byte{0}) < len(unused) {
				stale = append(stale, p)
			}
		}
		return nil
	}, statement, args...)
	return stale, err
}

// unusedSpace returns what lies between the cell pointers and the cells of a table's page, and
// nothing for any other page. See https://sqlite.org/fileformat.html#b_tree_pages.
func unusedSpace(page []byte) []byte {
	const interior, leaf = 5, 13
	headerSize := map[byte]int{interior: 12, leaf: 8}[page[0]]
	start, end := headerSize+2*int(binary.BigEndian.Uint16(page[3:])), int(binary.BigEndian.Uint16(page[5:]))
	if headerSize == 0 || start > end || end > len(page) {
		return nil
	}
	return page[start:end]
}
