//go:build unix

package sqlite

import "golang.org/x/sys/unix"

// checkWritable does not open the file, since closing it again would drop the locks that SQLite holds on it in this process.
func checkWritable(path string) error {
	return unix.Faccessat(unix.AT_FDCWD, path, unix.W_OK, unix.AT_EACCESS)
}
