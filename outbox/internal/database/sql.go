package database

import "database/sql"

// Changed returns the number of rows that a statement has changed.
func Changed(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// ReadAll gives rows to read, and closes them.
func ReadAll(rows *sql.Rows, read func(Rows) error) error {
	defer rows.Close()
	if err := read(rows); err != nil {
		return err
	}
	return rows.Err()
}
