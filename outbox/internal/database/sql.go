package database

import "database/sql"

// Changed returns the number of rows that a statement has changed.
func Changed(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// ReadAll gives the rows of a query to read, and closes them.
func ReadAll(query func() (*sql.Rows, error), read func(Rows) error) error {
	rows, err := query()
	if err != nil {
		return err
	}
	defer rows.Close()
	if err := read(rows); err != nil {
		return err
	}
	return rows.Err()
}
