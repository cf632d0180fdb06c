package main

import "testing"

// BenchmarkSmallEmail is the first row of the cost table, in a form that go test can profile.
func BenchmarkSmallEmail(b *testing.B) {
	for _, p := range peers {
		b.Run(p.name, func(b *testing.B) {
			b.ReportAllocs()
			for send := accepting(p.make, batch(1)); b.Loop(); {
				send()
			}
		})
	}
}
