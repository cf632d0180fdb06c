// Package hostname tells the names of this machine and its neighbours from those of the internet.
package hostname

import (
	"net/netip"
	"regexp"
	"strings"
)

var (
	localName = regexp.MustCompile(`^(?i:[a-z0-9_-]+|([a-z0-9_-]+\.)*localhost\.?)$`)
	// number is what some resolvers take for an IP address.
	number = regexp.MustCompile(`^(?i:[0-9]+|0x[0-9a-f]+)$`)
)

// IsLocal reports whether a host is on loopback, or is a name without dots, as a container has.
// Nobody on the internet can own such a name.
func IsLocal(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.Unmap().IsLoopback() || ip.IsUnspecified() // which is dialled as loopback
	}
	return localName.MatchString(host) && !number.MatchString(host)
}

// IsIP reports whether a host is an address, and not a name.
func IsIP(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

// Same compares two names as DNS does.
func Same(a, b string) bool {
	return strings.EqualFold(strings.TrimSuffix(a, "."), strings.TrimSuffix(b, "."))
}
