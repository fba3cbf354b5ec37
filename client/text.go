package client

import (
	"strings"
	"unicode/utf8"
)

// validText replaces what is not UTF-8, such as a character that a model's token limit has cut, with U+FFFD.
func validText(text string) string { return strings.ToValidUTF8(text, string(utf8.RuneError)) }

// cutPartialRune splits off the first bytes of a character that the text ends in the middle of.
func cutPartialRune(text string) (whole, partial string) {
	for i := len(text) - 1; i >= max(len(text)-utf8.UTFMax+1, 0); i-- {
		if utf8.RuneStart(text[i]) {
			if utf8.FullRuneInString(text[i:]) {
				break
			}
			return text[:i], text[i:]
		}
	}
	return text, ""
}
