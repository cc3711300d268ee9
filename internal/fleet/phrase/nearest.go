package phrase

import (
	"cmp"
	"slices"
	"strings"
)

const (
	maxSuggestions = 3
	// maxCompared bounds the work on a name from a BMC or a user.
	maxCompared = 128
)

// Nearest returns up to three names that a mistyped one may have meant, the likeliest first.
func Nearest(typed string, names []string) []string {
	fold := func(name string) string { return strings.ToLower(name[:min(len(name), maxCompared)]) }
	typed = fold(typed)
	distances := map[string]int{}
	var near []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		distances[name] = editDistance(typed, fold(name))
		if distances[name] <= max(len(typed)/3, 1) || len(typed) >= 3 && strings.Contains(fold(name), typed) {
			near = append(near, name)
		}
	}
	slices.SortStableFunc(near, func(a, b string) int { return cmp.Compare(distances[a], distances[b]) })
	return near[:min(len(near), maxSuggestions)]
}

// editDistance is Levenshtein's.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
