// Package proctest runs a main package as a real process, for its tests.
package proctest

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// Program is a built executable.
type Program struct {
	t    *testing.T
	path string
	env  []string
}

// Build builds the package under test. The program starts with no API key and a
// dead loopback base URL, whatever the environment has.
func Build(t *testing.T) Program {
	t.Helper()
	return BuildIn(t, ".")
}

// BuildIn is Build for the package in a folder, with more flags for the build.
func BuildIn(t *testing.T, dir string, flags ...string) Program {
	t.Helper()
	path := filepath.Join(t.TempDir(), "program")
	// Unlike go build, go run keeps what it has linked in the build cache.
	args := slices.Concat([]string{"-C", dir, "run", "-buildvcs=false", "-exec", "cp"}, flags, []string{".", path})
	out, err := exec.CommandContext(t.Context(), "go", args...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return Program{t, path, append(os.Environ(), "BIRD_API_KEY=", "BIRD_BASE_URL=http://127.0.0.1:1")}
}

// Against returns the program with an API key and a base URL.
func (p Program) Against(baseURL string) Program {
	p.env = append(p.env[:len(p.env):len(p.env)], "BIRD_API_KEY=bk_us1_standin000000", "BIRD_BASE_URL="+baseURL)
	return p
}

// Command returns a command that is killed when the test ends.
func (p Program) Command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(p.t.Context(), p.path, args...)
	cmd.Env = p.env
	return cmd
}

// Run returns all output of a run that has to succeed.
func (p Program) Run(args ...string) string {
	p.t.Helper()
	out, err := p.Command(args...).CombinedOutput()
	require.NoError(p.t, err, "%s", out)
	return string(out)
}

// Fail returns all output of a run that has to fail.
func (p Program) Fail(args ...string) string {
	p.t.Helper()
	out, err := p.Command(args...).CombinedOutput()
	require.Error(p.t, err, "%s", out)
	return string(out)
}
