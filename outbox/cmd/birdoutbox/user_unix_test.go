//go:build unix

package main_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/internal/proctest"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

func TestAUserWhoCannotWriteTheFileLeavesNothingBesideIt(t *testing.T) {
	db := dbtest.SQLite(t)
	require.NoError(t, db.Open(nil).Close())
	status := proctest.Build(t).Command("-db", db.Location, "status")
	require.NoError(t, os.Chmod(db.Location, 0o444))
	if os.Getuid() == 0 { // who may write to any file
		const nobody = 65534
		status.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		for _, file := range []string{db.Location, status.Path} {
			require.NoError(t, os.Chmod(filepath.Dir(file), 0o777))
			require.NoError(t, os.Chmod(filepath.Dir(filepath.Dir(file)), 0o755))
		}
	}
	out, err := status.CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(out), "cannot write to the file")
	files, err := filepath.Glob(db.Location + "-*")
	require.NoError(t, err)
	assert.Empty(t, files)
}
