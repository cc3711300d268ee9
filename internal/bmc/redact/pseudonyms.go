package redact

import (
	"math/rand/v2"
	"slices"
	"strings"
	"unicode"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// How long an identifier must be, in letters and digits, for a match not to be chance.
const (
	minWordLength      = 3  // as a word, spelled exactly
	minSubstringLength = 6  // inside other words too and in any case, if it has a digit
	minRespacedLength  = 10 // with any punctuation too
)

// defaultNames are host names that firmware comes with. They identify nobody, and are parts of paths.
var defaultNames = []string{"localhost", "localdomain", "local", "bmc", "idrac", "ilo", "system", "server", "host", "redfish", "com", "net", "org"}

// pseudonyms gives each identifier another of the same form, which all its spellings share.
type pseudonyms struct {
	// byBare is keyed by an identifier's letters and digits, in lower case.
	byBare map[string][]rune
	taken  map[string]bool
	// spellings holds identifiers as they were written, and lengths their bare lengths by how they start.
	spellings map[string]bool
	lengths   map[[minWordLength]rune][]int
}

func newPseudonyms() *pseudonyms {
	return &pseudonyms{byBare: map[string][]rune{}, taken: map[string]bool{}, spellings: map[string]bool{}, lengths: map[[minWordLength]rune][]int{}}
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// bareOf returns a text's letters and digits in lower case, and where each is.
func bareOf(text []rune) (bare []rune, places []int) {
	for i, r := range text {
		if isAlphanumeric(r) {
			bare, places = append(bare, unicode.ToLower(r)), append(places, i)
		}
	}
	return bare, places
}

func isPlaceholder(text string) bool { return hardware.NewIdentity("", text).Serial == "" }

// learn returns what an identifier's letters and digits become.
func (s *pseudonyms) learn(text string) []rune {
	bare, _ := bareOf([]rune(text))
	if isPlaceholder(text) || slices.Contains(defaultNames, string(bare)) {
		return bare
	}
	spelling := strings.TrimFunc(text, func(r rune) bool { return !isAlphanumeric(r) })
	s.spellings[spelling], s.spellings[strings.ToLower(spelling)] = true, true
	if known, ok := s.byBare[string(bare)]; ok {
		return known
	}
	pseudonym := scramble(bare)
	// The shortest identifiers may have too few forms to go round.
	for tries := 0; tries < 100 && (slices.Equal(pseudonym, bare) || s.taken[string(pseudonym)] || isPlaceholder(string(pseudonym))); tries++ {
		pseudonym = scramble(bare)
	}
	s.byBare[string(bare)], s.taken[string(pseudonym)] = pseudonym, true
	if len(bare) >= minWordLength {
		if start := [minWordLength]rune(bare); !slices.Contains(s.lengths[start], len(bare)) {
			s.lengths[start] = append(s.lengths[start], len(bare))
			slices.Sort(s.lengths[start])
		}
	}
	return pseudonym
}

// learnHost learns a host and its domain apart too, and keeps the whole in step with them.
func (s *pseudonyms) learnHost(name string) {
	s.learn(name)
	if host, domain, qualified := strings.Cut(name, "."); qualified {
		bare, _ := bareOf([]rune(name))
		s.byBare[string(bare)] = slices.Concat(s.learn(host), s.learn(domain))
	}
}

// scramble keeps digits as digits, and hexadecimal as hexadecimal.
func scramble(bare []rune) []rune {
	scrambled := make([]rune, len(bare))
	for i, r := range bare {
		alphabet := "ghijklmnopqrstuvwxyz"
		if unicode.IsDigit(r) {
			alphabet = "0123456789"
		} else if r <= 'f' {
			alphabet = "abcdef"
		}
		scrambled[i] = rune(alphabet[rand.IntN(len(alphabet))]) //nolint:gosec // It owes nothing to the original, so there is nothing to predict.
	}
	return scrambled
}

// replaceWhole replaces a text that is one identifier, however short.
func (s *pseudonyms) replaceWhole(text string) (string, bool) {
	runes := []rune(text)
	bare, places := bareOf(runes)
	pseudonym, known := s.byBare[string(bare)]
	overwrite(runes, places, pseudonym)
	return string(runes), known
}

// replace replaces the identifiers in a text, longest first; with includeShort, also those that could be ordinary words.
func (s *pseudonyms) replace(text string, includeShort bool) string {
	runes := []rune(text)
	bare, places := bareOf(runes)
	for i := 0; i+minWordLength <= len(bare); i++ {
		for _, length := range slices.Backward(s.lengths[[minWordLength]rune(bare[i:])]) {
			if i+length > len(bare) {
				continue
			}
			pseudonym, known := s.byBare[string(bare[i:i+length])]
			if known && s.isMeant(runes, places[i:i+length], includeShort) {
				overwrite(runes, places[i:], pseudonym)
				i += length - 1
				break
			}
		}
	}
	return string(runes)
}

func (s *pseudonyms) isMeant(text []rune, places []int, includeShort bool) bool {
	from, to := places[0], places[len(places)-1]+1
	spelling := string(text[from:to])
	isWord := (from == 0 || !isAlphanumeric(text[from-1])) && (to == len(text) || !isAlphanumeric(text[to]))
	switch {
	case len(places) >= minRespacedLength:
		return true
	case len(places) >= minSubstringLength && strings.ContainsFunc(spelling, unicode.IsDigit):
		return s.spellings[strings.ToLower(spelling)]
	}
	return includeShort && isWord && s.spellings[spelling]
}

func overwrite(text []rune, places []int, pseudonym []rune) {
	for i, r := range pseudonym {
		if unicode.IsUpper(text[places[i]]) {
			r = unicode.ToUpper(r)
		}
		text[places[i]] = r
	}
}
