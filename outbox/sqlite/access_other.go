//go:build !unix

package sqlite

// checkWritable has nothing to check where new files get their rights from their folder.
func checkWritable(string) error { return nil }
