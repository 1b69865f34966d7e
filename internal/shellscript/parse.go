// Package shellscript reads a user's shell script without running it.
package shellscript

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The parser and the walks recurse, so a larger script is not read, nor one whose tree is deeper.
const (
	largestScript = 64 << 10
	deepestTree   = 300
)

var errTooLarge = errors.New("the script is too large to read")

// Parses returns nil if the script is bash or POSIX sh, or is too large to read (64 KiB).
// The error starts with the line and column in the script.
func Parses(script string) error {
	_, err := parse(script)
	if errors.Is(err, errTooLarge) {
		return nil
	}

	return err
}

// Variables returns the names of the variables that the script reads, sorted.
// A script that cannot be read has none.
func Variables(script string) []string {
	file, err := parse(script)
	if err != nil {
		return nil
	}

	names := map[string]bool{}
	for node := range syntax.Preorder(file) {
		for _, name := range namesReadBy(node) {
			if syntax.ValidName(name) {
				names[name] = true
			}
		}
	}

	return slices.Sorted(maps.Keys(names))
}

func namesReadBy(node syntax.Node) []string {
	switch node := node.(type) {
	case *syntax.ParamExp:
		if node.Param != nil {
			return []string{node.Param.Value}
		}
	case *syntax.ArithmExp:
		return bareWords(node.X)
	case *syntax.ArithmCmd:
		return bareWords(node.X)
	case *syntax.ParenArithm:
		return bareWords(node.X)
	case *syntax.UnaryArithm:
		return bareWords(node.X)
	case *syntax.BinaryArithm:
		return bareWords(node.X, node.Y)
	}

	return nil
}

// bareWords finds the variables of arithmetic, which need no $.
func bareWords(operands ...syntax.ArithmExpr) []string {
	var words []string
	for _, operand := range operands {
		if word, isWord := operand.(*syntax.Word); isWord {
			words = append(words, word.Lit())
		}
	}

	return words
}

func parse(script string) (*syntax.File, error) {
	if len(script) > largestScript {
		return nil, errTooLarge
	}

	file, bashErr := parseAs(syntax.LangBash, script)
	if bashErr == nil || errors.Is(bashErr, errTooLarge) {
		return file, bashErr
	}

	file, err := parseAs(syntax.LangPOSIX, script)
	if err != nil {
		return nil, bashErr
	}

	return file, nil
}

func parseAs(language syntax.LangVariant, script string) (*syntax.File, error) {
	file, err := syntax.NewParser(syntax.Variant(language)).Parse(strings.NewReader(script), "")
	if err == nil && isTooDeep(file) {
		return nil, errTooLarge
	}

	return file, err
}

func isTooDeep(file *syntax.File) bool {
	depth := 0
	tooDeep := false

	// Walk passes nil as it leaves a node that it has entered.
	syntax.Walk(file, func(node syntax.Node) bool {
		switch {
		case node == nil:
			depth--
		case depth == deepestTree:
			tooDeep = true
			return false
		default:
			depth++
		}
		return true
	})

	return tooDeep
}
