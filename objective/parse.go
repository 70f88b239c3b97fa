package objective

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// Limits on what [Parse] accepts.
const (
	maxTokens     = 1 << 14
	maxDepth      = 100
	maxOperations = 1 << 16 // once absolute values and powers are written out
)

// tokens matches a name between bars, a number, a word, or any other character.
var tokens = regexp.MustCompile(`\|[^|]*\||(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[^-+*/^(),|\s]+|\S`)

// Parse reads an expression about a network, such as "brake - 2*max(coast, cruise)". It has numbers, X_i, Y_j and
// the names of the network's features, with + - * / ^ and brackets, and the functions abs, min and max. A name
// with other signs in it stands between bars. Divisors are numbers, and exponents are whole ones.
func Parse(text string, net *network.Network) (Expr, error) {
	p := parser{net: net, tokens: tokens.FindAllString(text, maxTokens+1)}
	if len(p.tokens) > maxTokens {
		return Expr{}, fmt.Errorf("the expression has more than the limit of %d symbols", maxTokens)
	}
	e := p.sum()
	if len(p.tokens) > 0 {
		p.expected("an operator between the operands, as in Y_0 - 2*Y_1")
	}
	if budget := maxOperations; !e.fits(&budget) {
		p.fail("it has more than the limit of %d operations; nest fewer powers and absolute values", maxOperations)
	}
	if p.err != nil {
		return Expr{}, fmt.Errorf("the expression %.60q: %w", text, p.err)
	}
	return e, nil
}

// fits takes the number of operations from a budget, and reports whether that lasts.
func (e Expr) fits(budget *int) bool {
	*budget--
	return *budget >= 0 && !slices.ContainsFunc(e.args, func(arg Expr) bool { return !arg.fits(budget) })
}

// A parser holds the tokens that are left. After an error there are none.
type parser struct {
	net    *network.Network
	tokens []string
	depth  int
	err    error
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
	p.tokens = nil
}

func (p *parser) expected(what string) {
	if len(p.tokens) == 0 {
		p.fail("it ends too soon; expected %s", what)
	} else {
		p.fail("found %.40q; expected %s", p.tokens[0], what)
	}
}

// take consumes the next token, if it is the given one.
func (p *parser) take(token string) bool {
	if len(p.tokens) == 0 || p.tokens[0] != token {
		return false
	}
	p.tokens = p.tokens[1:]
	return true
}

func (p *parser) close() {
	if !p.take(")") {
		p.expected("an operator between the operands, or a closing bracket")
	}
}

func (p *parser) sum() Expr {
	terms := []Expr{p.product()}
	for {
		switch {
		case p.take("+"):
			terms = append(terms, p.product())
		case p.take("-"):
			terms = append(terms, p.product().Neg())
		default:
			return Sum(terms[0], terms[1:]...)
		}
	}
}

func (p *parser) product() Expr {
	factors := []Expr{p.power()}
	for {
		switch {
		case p.take("*"):
			factors = append(factors, p.power())
		case p.take("/"):
			divisor, ok := p.power().number()
			if !ok || divisor.Sign() == 0 {
				p.fail("a divisor must be a plain number other than 0")
				return Expr{}
			}
			factors = append(factors, Constant(divisor.Inv()))
		default:
			return Product(factors[0], factors[1:]...)
		}
	}
}

// number returns the value of an expression that is written as one number.
func (e Expr) number() (n property.Number, ok bool) {
	if e.op == negation {
		n, ok = e.args[0].number()
		return n.Neg(), ok
	}
	return e.linear.Constant, e.op == leaf && len(e.linear.Terms) == 0
}

// power reads a signed operand, and any exponent.
func (p *parser) power() Expr {
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > maxDepth {
		p.fail("it nests deeper than the limit of %d", maxDepth)
	}
	if p.take("-") {
		return p.power().Neg()
	}
	base := p.operand()
	if !p.take("^") {
		return base
	}
	exponent, ok := p.power().number()
	times, _ := exponent.Enclose()
	if !ok || !exponent.IsInteger() || times < 1 || times > property.MaxDegree {
		p.fail("an exponent must be a whole number from 1 to %d", property.MaxDegree)
		return Expr{}
	}
	return Product(base, slices.Repeat([]Expr{base}, int(times)-1)...)
}

func (p *parser) operand() Expr {
	if p.take("(") {
		e := p.sum()
		p.close()
		return e
	}
	if len(p.tokens) == 0 || len(p.tokens[0]) == 1 && strings.Contains("+*/^),|", p.tokens[0]) {
		p.expected("a number, a name or a bracket")
		return Expr{}
	}
	word := p.tokens[0]
	p.tokens = p.tokens[1:]
	if p.take("(") {
		return p.call(word)
	}
	if n, err := property.ParseDecimal(word); err == nil {
		return Constant(n)
	}
	return p.variable(strings.Trim(word, "|"))
}

func (p *parser) call(function string) Expr {
	args := []Expr{p.sum()}
	for p.take(",") {
		args = append(args, p.sum())
	}
	p.close()
	switch {
	case function == "max":
		return Max(args[0], args[1:]...)
	case function == "min":
		return Min(args[0], args[1:]...)
	case function != "abs":
		p.fail("%.40q is not a function; use abs, min or max", function)
	case len(args) > 1:
		p.fail("abs takes one argument")
	}
	return Abs(args[0])
}

func (p *parser) variable(name string) Expr {
	letter, digits, _ := strings.Cut(name, "_")
	index, err := strconv.ParseUint(digits, 10, 31)
	switch i := int(index); {
	case err == nil && letter == "X" && i < p.net.Inputs():
		return X(i)
	case err == nil && letter == "Y" && i < p.net.Outputs():
		return Y(i)
	}
	t := p.net.Features()
	if t == nil {
		p.fail("%.40q is not one of X_0 to X_%d or Y_0 to Y_%d; the option Features gives them names",
			name, p.net.Inputs()-1, p.net.Outputs()-1)
		return Expr{}
	}
	switch inputs, output := t.Find(name), t.FindOutput(name); {
	case output >= 0:
		return Y(output)
	case len(inputs) == 1:
		return X(inputs[0])
	case len(inputs) > 1:
		p.fail("%.40q is a one-hot group; name one of its inputs, such as %.40q", name, t.InputName(inputs[0]))
	default:
		p.fail("%.40q is not an input or an output of the model; inspect lists its features", name)
	}
	return Expr{}
}
