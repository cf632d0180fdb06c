package main

import (
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/oncebird/bird"
)

// store is a folder of operations. A real service would use a column in its
// orders table, or package outbox.
type store string

// keepFirst stores op unless its key is taken, and returns the stored one.
func (s store) keepFirst(op *bird.Operation) (*bird.Operation, error) {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return nil, err
	}
	draft, err := os.CreateTemp(string(s), "draft")
	if err != nil {
		return nil, err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(json.NewEncoder(draft).Encode(op), draft.Sync(), draft.Close()); err != nil {
		return nil, err
	}
	// A link appears whole or not at all, and never replaces a file.
	path := filepath.Join(string(s), url.PathEscape(op.Key)+".json")
	if err := os.Link(draft.Name(), path); !errors.Is(err, fs.ErrExist) {
		return op, err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	stored := new(bird.Operation)
	return stored, json.Unmarshal(data, stored)
}
