package certificate

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"math/big"
	"slices"
)

// Append appends the encoding of s to data.
func (s *Step) Append(data []byte) []byte {
	c := codec{out: data}
	c.step(s)
	return c.out
}

// A codec writes steps to out or, if in is set, reads them, so that the layout is stated once.
type codec struct {
	out []byte
	in  *bufio.Reader
	err error

	digits int // bytes of the rationals read for this step
}

// maxList is the most entries that a list may have.
const maxList = 1 << 22

var errMalformed = errors.New("a step is malformed")

func (c *codec) step(s *Step) {
	head := int(s.Kind&15) | int(s.Rule)<<4 | int(s.Kind>>4)<<8
	if c.count(&head); c.in != nil {
		s.Kind, s.Rule = Kind(head&15|min(head>>8, 15)<<4), Rule(head>>4&15)
	}
	switch s.Kind {
	case End:
		c.count(&s.Other)
	case Open, Recall:
		c.count(&s.ID)
		c.count(&s.Other)
	case Divide:
		c.count(&s.Other)
		c.subject(&s.Subject)
		c.values(&s.Values)
	case Enter, Copy, Forget:
		c.count(&s.ID)
	case Split:
		c.count(&s.ID)
		c.subject(&s.Subject)
		c.float(&s.Value, double)
	case Bound:
		c.subject(&s.Subject)
		if c.float(&s.Value, double); s.Rule == Cited {
			c.count(&s.Other)
		}
		c.multipliers(&s.Multipliers)
	case Leaf:
		c.count(&s.ID)
		c.phases(&s.Phases)
		c.terms(&s.Terms)
		fallthrough
	case Clip:
		c.subject(&s.Subject)
		c.values(&s.Values)
		c.multipliers(&s.Multipliers)
	case Relax, Affine:
		c.count(&s.Other)
		c.terms(&s.Terms)
		c.values(&s.Values)
	case Balance:
		c.subject(&s.Subject)
		c.values(&s.Values)
	case Differ:
		c.marks(&s.Marks)
		c.values(&s.Values)
	case Enclose:
		c.subject(&s.Subject)
	case Points:
		c.terms(&s.Terms)
	case Join:
		c.count(&s.ID)
		c.count(&s.Other)
		c.phases(&s.Phases)
	case Define:
		c.count(&s.ID)
		c.terms(&s.Terms)
	case Joint:
		c.count(&s.ID)
		c.count(&s.Other)
		c.terms(&s.Terms)
	case Exact:
		c.exact(s)
	case Narrow, Widen, Span, Carry, Lift, Exclude, Sieve, Thin:
		c.bulk(s)
	default:
		c.fail(errMalformed)
	}
}

func (c *codec) fail(err error) {
	if err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	if c.err == nil {
		c.err = err
	}
}

// count codes a number that is not negative, as a varint.
func (c *codec) count(n *int) {
	if c.in == nil {
		c.out = binary.AppendUvarint(c.out, uint64(*n))
		return
	}
	v, err := binary.ReadUvarint(c.in)
	if *n = int(v); err != nil {
		*n = 0
		c.fail(err)
	} else if v > math.MaxInt/2 {
		*n = 0
		c.fail(errMalformed)
	}
}

// length codes that of a list. Room for its entries is made only as they are read.
func (c *codec) length(n int) int {
	if c.count(&n); n > maxList {
		c.fail(errMalformed)
	}
	return n
}

func entry[T any](list *[]T, i int) *T {
	if i == len(*list) {
		*list = slices.Grow(*list, 1)[:i+1]
	}
	return &(*list)[i]
}

// The forms of a number, shortest first.
const (
	zero = iota
	one
	single
	double
)

func formOf(v float64) int {
	switch {
	case v == 0 || v == 1:
		return int(v)
	case float64(float32(v)) == v:
		return single
	}
	return double
}

func (c *codec) float(v *float64, form int) {
	switch {
	case c.in == nil && form == single:
		c.out = binary.LittleEndian.AppendUint32(c.out, math.Float32bits(float32(*v)))
	case c.in == nil && form == double:
		c.out = binary.LittleEndian.AppendUint64(c.out, math.Float64bits(*v))
	case c.in == nil:
	case form == single:
		*v = float64(math.Float32frombits(binary.LittleEndian.Uint32(c.bytes(4))))
	case form == double:
		*v = math.Float64frombits(binary.LittleEndian.Uint64(c.bytes(8)))
	default:
		*v = float64(form)
	}
	if *v-*v != 0 {
		c.fail(errMalformed)
	}
}

func (c *codec) bytes(n int) []byte {
	data, err := c.in.Peek(n)
	if err != nil {
		c.fail(err)
		return make([]byte, n)
	}
	c.in.Discard(n)
	return data
}

func (c *codec) subject(s *Subject) {
	n := s.Index<<2 | int(s.Side)
	if c.count(&n); c.in != nil {
		*s = Subject{Side(n & 3), n >> 2}
	}
}

func (c *codec) values(list *[]float64) {
	for i, n := 0, c.length(len(*list)); i < n && c.err == nil; i++ {
		v := entry(list, i)
		form := formOf(*v)
		c.count(&form)
		c.float(v, form&3)
	}
}

// placed is more than the code of any phase. A multiple of it marks one that is not a ReLU's.
const placed = 1 << 32

func (c *codec) phases(list *[]Phase) {
	for i, n := 0, c.length(len(*list)); i < n && c.err == nil; i++ {
		p := entry(list, i)
		code := p.Code()
		if p.At != 0 || p.Strict != Closed {
			code += placed * (1 + int(p.Strict))
		}
		c.count(&code)
		if c.in != nil {
			*p = Phase{Neuron: code % placed >> 1, On: code&1 == 1, Strict: Strictness(max(code/placed-1, 0))}
		}
		if code/placed > 1+int(StrictOn) {
			c.fail(errMalformed)
		} else if code >= placed {
			c.float(&p.At, double)
		}
	}
}

func (c *codec) multipliers(list *[]Multiplier) {
	for i, n, last := 0, c.length(len(*list)), 0; i < n && c.err == nil; i++ {
		m := entry(list, i)
		c.indexed(last, &m.Neuron, &m.Use, &m.Value)
		last = m.Neuron
	}
}

func (c *codec) terms(list *[]Term) {
	for i, n, last := 0, c.length(len(*list)), 0; i < n && c.err == nil; i++ {
		t := entry(list, i)
		c.indexed(last, &t.Index, new(Use), &t.Value)
		last = t.Index
	}
}

// indexed packs the signed gap from the last index, a use and the form of a value into one count.
func (c *codec) indexed(last int, index *int, use *Use, value *float64) {
	gap := *index - last
	code := (gap<<1^gap>>63)<<4 | int(*use)<<2 | formOf(*value)
	if c.count(&code); c.in != nil {
		*index, *use = last+(code>>5^-(code>>4&1)), Use(code>>2&3)
	}
	c.float(value, code&3)
}

func (c *codec) exact(s *Step) {
	c.digits = 0
	c.count(&s.ID)
	c.count(&s.Other)
	c.subject(&s.Subject)
	c.phases(&s.Phases)
	for i, n := 0, c.length(len(s.Claims)); i < n && c.err == nil; i++ {
		claim := entry(&s.Claims, i)
		c.subject(&claim.Subject)
		c.float(&claim.Value, double)
	}
	for i, n := 0, c.length(len(s.Mix)); i < n && c.err == nil; i++ {
		c.rational(entry(&s.Mix, i))
	}
	for i, n := 0, c.length(len(s.Ratios)); i < n && c.err == nil; i++ {
		r := entry(&s.Ratios, i)
		c.indexed(0, &r.Neuron, &r.Use, new(float64))
		c.rational(&r.Value)
	}
}

// The most bytes in the numerator or the denominator of a rational, and in all those of a step.
const (
	maxDigits     = 1 << 16
	maxStepDigits = 1 << 22
)

// rational codes the sign, and then the numerator and the denominator, each as a list of bytes.
func (c *codec) rational(r **big.Rat) {
	if c.in == nil {
		c.count(new(-min((*r).Sign(), 0)))
		for _, part := range []*big.Int{(*r).Num(), (*r).Denom()} {
			digits := part.Bytes()
			c.count(new(len(digits)))
			c.out = append(c.out, digits...)
		}
		return
	}
	var negative int
	var parts [2]big.Int
	c.count(&negative)
	for i := range parts {
		n := c.length(0)
		if c.digits += n; n <= maxDigits && c.digits <= maxStepDigits {
			parts[i].SetBytes(c.bytes(n))
		} else {
			c.fail(errMalformed)
		}
	}
	if *r = new(big.Rat); parts[1].Sign() == 0 {
		c.fail(errMalformed)
	} else if (*r).SetFrac(&parts[0], &parts[1]); negative != 0 {
		(*r).Neg(*r)
	}
}
