// Package expect judges a Kubernetes object by a CEL expression, and tells the values that it turned on.
package expect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/ext"
)

const (
	self = "self"

	longestExpression = 10_000
	// mostCost is the API server's own limit for one rule.
	mostCost = 1_000_000
)

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable(self, cel.MapType(cel.StringType, cel.DynType)),
		cel.ParserExpressionSizeLimit(longestExpression),
		cel.CrossTypeNumericComparisons(true),
		cel.OptionalTypes(),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
		ext.Strings(), ext.Lists(), ext.Sets(),
	)
})

// Expression is compiled, and safe for concurrent use.
type Expression struct {
	program cel.Program
	// Fields are the parts of self that it names, in order.
	Fields []Field
}

// Field leads from an object to a value, by keys, which are strings, and indexes, which are int64.
type Field []any

// Compile returns an error for text that is no condition on self.
func Compile(text string) (*Expression, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}

	checked, issues := env.Compile(text)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		message, _, _ := strings.Cut(first.Message, " (in container")

		if strings.HasPrefix(message, "undeclared reference") {
			message += "; the object is self, as in self.status.phase == 'Bound'"
		}

		return nil, fmt.Errorf("at character %d: %s", max(first.Location.Column(), 0)+1, message)
	}

	if kind := checked.OutputType(); !kind.IsExactType(cel.BoolType) && !kind.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("expected an expression that is true or false, found one of type %s", kind)
	}

	program, err := env.Program(checked, cel.CostLimit(mostCost), cel.InterruptCheckFrequency(100))
	if err != nil {
		return nil, err
	}

	expression := &Expression{program: program}
	expression.findFields(ast.NavigateAST(checked.NativeRep()))

	if len(expression.Fields) == 0 {
		return nil, errors.New("expected an expression about self, found one that is the same for every object")
	}

	return expression, nil
}

func (e *Expression) findFields(node ast.NavigableExpr) {
	field, isField := fieldOf(node)
	if !isField {
		for _, child := range node.Children() {
			e.findFields(child)
		}

		return
	}

	if !slices.ContainsFunc(e.Fields, func(known Field) bool { return slices.Equal(known, field) }) {
		e.Fields = append(e.Fields, field)
	}
}

func fieldOf(node ast.Expr) (Field, bool) {
	switch node.Kind() {
	case ast.IdentKind:
		return Field{}, node.AsIdent() == self
	case ast.SelectKind:
		parent, isField := fieldOf(node.AsSelect().Operand())

		return append(parent, node.AsSelect().FieldName()), isField
	case ast.CallKind:
		call := node.AsCall()

		isIndex := slices.Contains([]string{operators.Index, operators.OptIndex, operators.OptSelect}, call.FunctionName())
		if !isIndex || call.Args()[1].Kind() != ast.LiteralKind {
			return nil, false
		}

		parent, isField := fieldOf(call.Args()[0])

		switch step := call.Args()[1].AsLiteral().Value(); step.(type) {
		case string, int64:
			return append(parent, step), isField
		}
	}

	return nil, false
}

// Holds reports whether the expression is true of an object. A field that the object lacks is an error.
func (e *Expression) Holds(ctx context.Context, object map[string]any) (bool, error) {
	value, _, err := e.program.ContextEval(ctx, map[string]any{self: object})
	if err != nil {
		return false, err
	}

	holds, isBool := value.Value().(bool)
	if !isBool {
		return false, fmt.Errorf("expected true or false, found a value of type %s", value.Type().TypeName())
	}

	return holds, nil
}

// In returns the field's value in an object, and whether it has one.
func (f Field) In(object map[string]any) (any, bool) {
	var value any = object

	for _, step := range f {
		fields, isMap := value.(map[string]any)
		items, _ := value.([]any)
		key, isKey := step.(string)
		index, isIndex := step.(int64)

		switch {
		case isKey && isMap && fields[key] != nil:
			value = fields[key]
		case isIndex && index >= 0 && index < int64(len(items)):
			value = items[index]
		default:
			return nil, false
		}
	}

	return value, true
}

func (f Field) String() string {
	text := self

	for _, step := range f {
		key, isKey := step.(string)

		switch {
		case !isKey:
			text += fmt.Sprintf("[%d]", step)
		case strings.ContainsAny(key, "./- "):
			text += fmt.Sprintf("[%q]", key)
		default:
			text += "." + key
		}
	}

	return text
}
