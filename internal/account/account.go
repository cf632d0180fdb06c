// Package account has what a client remembers from call to call: for each set of credentials,
// its rate limits and its lists, and for each key of a caller's, what became of it.
package account

import (
	"crypto/sha256"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/oncebird/bird/internal/lookup"
	"github.com/oncebird/bird/internal/pace"
)

// Account is what the calls with the same credentials share. They see the same messages, and draw on the same quotas.
type Account struct {
	// Name is zero for the client's own.
	Name  Name
	Pacer *pace.Pacer
	Lists *lookup.Lists

	usedAt time.Time
}

// Name is a hash of credentials.
type Name [sha256.Size]byte

// NameOf returns that of an API key and a workspace's id.
func NameOf(credentials ...string) Name {
	return sha256.Sum256([]byte(strings.Join(credentials, "\n")))
}

// keepOthers is how long an account is remembered after its last request.
const keepOthers = 10 * time.Minute

// Others has the accounts of requests that bring their own credentials. It is safe for
// concurrent use, and its zero value is ready.
type Others struct {
	mu       sync.Mutex
	accounts map[Name]*Account
	sweptAt  time.Time
}

// Get returns the account of a name. open makes one that is not there yet.
func (o *Others) Get(name Name, open func() *Account) *Account {
	o.mu.Lock()
	defer o.mu.Unlock()
	now := time.Now()
	if now.Sub(o.sweptAt) > keepOthers {
		o.sweptAt = now
		maps.DeleteFunc(o.accounts, func(_ Name, a *Account) bool { return now.Sub(a.usedAt) > keepOthers })
	}
	if o.accounts == nil {
		o.accounts = map[Name]*Account{}
	}
	a := o.accounts[name]
	if a == nil {
		a = open()
		a.Name = name
		o.accounts[name] = a
	}
	a.usedAt = now
	return a
}
