// Package fuzzseed gives a fuzz target mutated inputs that are the same at every run. Go's
// fuzzer takes no seed and needs a build of its own, so these are what ordinary tests try.
package fuzzseed

import (
	"math/rand/v2"
	"strings"
)

var awkward = []string{
	"", " ", "\n", "\x00", "\x1b", "\xff", "\u202e", "İ", "%", "%2", "%25", "%2F", "/", "..", ".", ":", "[", "]", "@", "-", "+", "v", "0", "00",
	"99999999999999999999", strings.Repeat("a", 300),
}

// Texts returns the examples, and then count mutations of them.
func Texts(count int, examples ...string) []string {
	random := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // Meant to repeat.
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	all := append([]string{}, examples...)
	for range count {
		text := pick(examples)
		for range 1 + random.IntN(2) {
			piece := pick(awkward)
			if other := pick(examples); random.IntN(2) == 0 {
				from := random.IntN(len(other) + 1)
				piece = other[from:min(len(other), from+1+random.IntN(6))]
			}
			at := random.IntN(len(text) + 1)
			text = text[:at] + piece + text[min(len(text), at+random.IntN(3)):]
		}
		all = append(all, text)
	}
	return all
}
