package database

import "database/sql"

// RunSQL runs a statement through one of two functions of database/sql, whichever it needs.
func RunSQL(s Statement, exec func() (sql.Result, error), query func() (*sql.Rows, error)) error {
	if s.Scan == nil {
		result, err := exec()
		if err != nil || s.Changed == nil {
			return err
		}
		n, err := result.RowsAffected()
		if err != nil {
			return err
		}
		return s.Changed(n)
	}

	rows, err := query()
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := s.Scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
