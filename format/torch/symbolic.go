package torch

import (
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// An exported program writes its dynamic sizes in SymPy, and its guards in Python. After a few
// replacements both are expressions of Go with the same structure.

// maxExpression limits the bytes of an expression, and so its nesting.
const maxExpression = 1 << 12

// maxMagnitude limits the numbers in an expression, so that a product of two cannot overflow.
const maxMagnitude = 1 << 31

var toGo = strings.NewReplacer("//", "/", " and ", " && ", " or ", " || ")

// An evaluation computes an expression over whole numbers, in which true is 1 and false is 0.
type evaluation struct {
	variables map[string]int
	failed    bool
}

// evaluate returns the value of text, or false if it has a part that is not known here.
func evaluate(text string, variables map[string]int) (value int, ok bool) {
	hasFraction := strings.Count(text, "/") != 2*strings.Count(text, "//")
	if len(text) > maxExpression || hasFraction {
		return 0, false
	}
	tree, err := parser.ParseExpr(toGo.Replace(text))
	if err != nil {
		return 0, false
	}
	e := evaluation{variables: variables}
	value = e.value(tree)
	return value, !e.failed
}

func (e *evaluation) fail() int {
	e.failed = true
	return 0
}

func (e *evaluation) checked(value int, ok bool) int {
	if !ok || value < -maxMagnitude || value > maxMagnitude {
		return e.fail()
	}
	return value
}

func (e *evaluation) value(tree ast.Expr) int {
	switch x := tree.(type) {
	case *ast.ParenExpr:
		return e.value(x.X)
	case *ast.BasicLit:
		value, err := strconv.Atoi(x.Value)
		return e.checked(value, err == nil)
	case *ast.Ident:
		value, ok := e.variables[x.Name]
		return e.checked(value, ok)
	case *ast.UnaryExpr:
		return e.checked(-e.value(x.X), x.Op == token.SUB)
	case *ast.BinaryExpr:
		// Python reads a < b < c as two comparisons, and Go does not.
		if left, ok := x.X.(*ast.BinaryExpr); ok && isComparison(x.Op) && isComparison(left.Op) {
			return e.fail()
		}
		return e.checked(combine(x.Op.String(), e.value(x.X), e.value(x.Y)))
	case *ast.CallExpr:
		return e.call(x)
	}
	return e.fail()
}

func isComparison(op token.Token) bool { return op.Precedence() == token.EQL.Precedence() }

func (e *evaluation) call(x *ast.CallExpr) int {
	name, ok := x.Fun.(*ast.Ident)
	if !ok || len(x.Args) == 0 || len(x.Args) == 1 != (name.Name == "Integer") {
		return e.fail()
	}
	value := e.value(x.Args[0])
	for _, arg := range x.Args[1:] {
		value = e.checked(combine(name.Name, value, e.value(arg)))
	}
	return value
}

// combine applies an operator or a function as Python does, or reports false.
func combine(name string, a, b int) (value int, ok bool) {
	switch name {
	case "+", "Add":
		return a + b, true
	case "-":
		return a - b, true
	case "*", "Mul":
		return a * b, true
	case "max", "Max":
		return max(a, b), true
	case "min", "Min":
		return min(a, b), true
	case "/", "FloorDiv", "%":
		if b <= 0 {
			return 0, false
		}
		rest := (a%b + b) % b
		if name == "%" {
			return rest, true
		}
		return (a - rest) / b, true
	}
	truths := map[string]bool{
		"==": a == b, "!=": a != b, "<": a < b, "<=": a <= b, ">": a > b, ">=": a >= b,
		"&&": a != 0 && b != 0, "||": a != 0 || b != 0,
	}
	holds, ok := truths[name]
	if holds {
		return 1, ok
	}
	return 0, ok
}

var symbolPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`Symbol\('(\w+)'[^()]*\)`) })

// symbolsIn returns a SymPy expression with each Symbol('s0', ...) replaced by its name, and those names.
func symbolsIn(expression string) (text string, names []string) {
	symbol := symbolPattern()
	for _, match := range symbol.FindAllStringSubmatch(expression, -1) {
		names = append(names, match[1])
	}
	return symbol.ReplaceAllString(expression, "$1"), slices.Compact(slices.Sorted(slices.Values(names)))
}
