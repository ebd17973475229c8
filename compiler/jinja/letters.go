package jinja

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// upper and lower follow Unicode's full rules, by which one letter may become two.
func upper(text string) string {
	if isASCII(text) {
		return strings.ToUpper(text)
	}
	return cases.Upper(language.Und).String(text)
}

func lower(text string) string {
	if isASCII(text) {
		return strings.ToLower(text)
	}
	return cases.Lower(language.Und).String(text)
}

// Casefold is Python's str.casefold.
func Casefold(text string) string {
	if isASCII(text) {
		return strings.ToLower(text)
	}
	return cases.Fold().String(text)
}

func capitalize(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToTitle(first)) + lower(text[size:])
}

func isCased(r rune) bool { return unicode.IsLower(r) || unicode.IsUpper(r) || unicode.IsTitle(r) }

// titleWords gives a capital to each character that follows one outside a word.
func titleWords(text string, inWord func(rune) bool) string {
	continues := false
	return strings.Map(func(r rune) rune {
		starts := !continues
		if continues = inWord(r); starts {
			return unicode.ToTitle(r)
		}
		return unicode.ToLower(r)
	}, text)
}

func title(text string) string { return titleWords(text, isCased) }

func swapCase(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsUpper(r) {
			return unicode.ToLower(r)
		}
		return unicode.ToUpper(r)
	}, text)
}

func isLower(text string) bool { return isAllOfCase(text, unicode.IsLower) }

func isUpper(text string) bool { return isAllOfCase(text, unicode.IsUpper) }

func isAllOfCase(text string, wanted func(rune) bool) bool {
	return strings.ContainsFunc(text, wanted) &&
		!strings.ContainsFunc(text, func(r rune) bool { return isCased(r) && !wanted(r) })
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

func isWordCharacter(r rune) bool { return r == '_' || isAlphanumeric(r) }

func consistsOf(class func(rune) bool) func(string) bool {
	return func(text string) bool { return text != "" && strings.TrimLeftFunc(text, class) == "" }
}

func stringPredicate(name string) func(string) bool {
	switch name {
	case "isdigit":
		return consistsOf(func(r rune) bool {
			return unicode.IsDigit(r) || strings.ContainsRune("⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉", r)
		})
	case "isdecimal":
		return consistsOf(unicode.IsDigit)
	case "isnumeric":
		return consistsOf(unicode.IsNumber)
	case "isalpha":
		return consistsOf(unicode.IsLetter)
	case "isalnum":
		return consistsOf(isAlphanumeric)
	case "isspace":
		return consistsOf(isSpace)
	case "isprintable":
		return func(text string) bool { return strings.TrimLeftFunc(text, unicode.IsPrint) == "" }
	case "isascii":
		return isASCII
	case "islower":
		return isLower
	case "isupper":
		return isUpper
	case "istitle":
		return func(text string) bool { return strings.ContainsFunc(text, isCased) && title(text) == text }
	case "isidentifier":
		return func(text string) bool { return text != "" && skipName(text, 0) == len(text) }
	}
	return nil
}
