package simtest

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// This file has what is done to the database behind the outbox's back.

// copyLedger returns a function that puts the database back as it is at this moment. That needs the machine to be down.
func (w *world) copyLedger() (putBack func()) {
	if !w.db.Virtual {
		return w.copyTables()
	}
	path := w.db.Location + ".copy"
	// Without the pragma, the copy would have stray rows in its pages that the outbox never wrote.
	w.db.Exec("PRAGMA secure_delete = ON; VACUUM INTO ?", path)
	ledger, err := os.ReadFile(path)
	require.NoError(w.t, errors.Join(err, os.Remove(path)))
	return func() {
		w.db.SQL.SetMaxIdleConns(0) // closes them, and with the last goes the log
		require.NoFileExists(w.t, w.db.Location+"-wal")
		require.NoError(w.t, os.WriteFile(w.db.Location, ledger, 0o600))
	}
}

var tables = strings.Fields("version entries tasks requests lanes deliveries links addresses tallies tombstones pauses api_keys heartbeat")

func (w *world) copyTables() (putBack func()) {
	const begin = "BEGIN ISOLATION LEVEL REPEATABLE READ; "
	there, back, name := begin, begin, strings.ToLower(rand.Text())
	for _, table := range tables {
		there += fmt.Sprintf("CREATE TABLE @copy_%[1]s_%[2]s AS SELECT * FROM @bird_outbox_%[2]s; ", name, table)
		back += fmt.Sprintf("DELETE FROM @bird_outbox_%[2]s; INSERT INTO @bird_outbox_%[2]s SELECT * FROM @copy_%[1]s_%[2]s; ", name, table)
	}
	w.db.Exec(there + "COMMIT")
	return func() { w.db.Exec(back + "COMMIT") }
}

// judgeGone checks that the database has nothing left of an erased message's address.
func (w *world) judgeGone(m *message) {
	if !w.db.Virtual {
		for _, table := range tables {
			assert.Zero(w.t, w.db.Count("@bird_outbox_"+table+" t WHERE CAST(t AS TEXT) LIKE '%"+m.telltale+"%'"), "%v is erased, and still in %s", m, table)
		}
		return
	}
	file, fileErr := os.ReadFile(w.db.Location)
	log, logErr := os.ReadFile(w.db.Location + "-wal")
	require.NoError(w.t, errors.Join(fileErr, logErr))
	address := []byte(m.telltale)
	assert.False(w.t, bytes.Contains(log, address), "%v is erased, and still in the log", m)
	if bytes.Contains(file, address) {
		w.t.Logf("%v has left a stray copy", m)
		assert.False(w.t, bytes.Contains(withoutUnusedSpace(file), address), "%v is erased, and still in the file", m)
	}
}

// withoutUnusedSpace clears what lies between the cell pointers and the cells of each table's leaves. A row that
// SQLite has moved can leave a copy there, as the manual says. See https://sqlite.org/fileformat.html#b_tree_pages.
func withoutUnusedSpace(file []byte) []byte {
	const tableLeaf, headerSize = 13, 8
	for page := range slices.Chunk(file, int(binary.BigEndian.Uint16(file[16:]))) {
		if page[0] == tableLeaf {
			cells, content := binary.BigEndian.Uint16(page[3:]), binary.BigEndian.Uint16(page[5:])
			clear(page[headerSize+2*cells : content])
		}
	}
	return file
}
