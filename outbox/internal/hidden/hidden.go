// Package hidden gives a public type functions that only this module can call. So the drivers and
// the operator's tools get what they need of a box, and applications see no name that they have no use for.
package hidden

// Has is embedded in the public type. Functions is an unexported type of its package, with exported methods.
type Has[Functions any] struct{}

func (Has[Functions]) functions() (zero Functions) { return zero }

// Of returns the functions of a value's type. Their method is unexported, so only this one can call it.
func Of[Functions any](value interface{ functions() Functions }) Functions { return value.functions() }
