package certificate

import (
	"math"
	"math/bits"
)

// runKind is the code of a run in a file. No step has it: a [Reader] gives a run's steps one by one.
const runKind Kind = 14

// A Run is Bound steps that follow one another, have one rule other than Cited, and have no multipliers. Its encoding
// puts like bytes together, where gzip finds the repeats: sibling boxes bound the same neurons, and the zeros that
// short values end in are left out.
type Run struct {
	Rule   Rule
	Claims []Claim
}

// Append appends the encoding of r to data. It counts as one step for each claim.
func (r *Run) Append(data []byte) []byte {
	c := codec{out: data}
	c.count(new(int(runKind) | int(r.Rule)<<4))
	c.length(len(r.Claims))
	last := 0
	for _, claim := range r.Claims {
		place := claim.Index<<1 | int(claim.Side-Lower)
		c.count(new(zigzag(place - last)))
		last = place
	}
	var union uint64
	for _, claim := range r.Claims {
		union |= claim.word()
	}
	planes := 0
	for plane := range wordBytes {
		if byte(union>>(8*plane)) != 0 {
			planes |= 1 << plane
		}
	}
	c.count(&planes)
	for plane := range wordBytes {
		if planes>>plane&1 == 0 {
			continue
		}
		for _, claim := range r.Claims {
			c.out = append(c.out, byte(claim.word()>>(8*plane)))
		}
	}
	return c.out
}

// A word is the float64 of a claim as a lower bound, arranged so that its bytes compress well.
const (
	wordBytes = 8
	alignment = -4         // the rotation that starts the fraction at the edge of a byte
	recentre  = 0x80 << 52 // added first, so that the usual exponents differ only in one byte
)

func (c Claim) word() uint64 {
	return bits.RotateLeft64(math.Float64bits(c.Side.Sign()*c.Value)+recentre, alignment)
}

// MaxRun is the most claims in a run, whose values then fit a reader's buffer.
const MaxRun = 1 << 12

// run reads what follows the code of a run.
func (c *codec) run(r *Run) {
	n := c.length(0)
	r.Claims = r.Claims[:0]
	if n == 0 || n > MaxRun || r.Rule >= Cited {
		c.fail(errMalformed)
		return
	}
	for place := 0; len(r.Claims) < n; {
		var gap int
		c.count(&gap)
		if place += unzigzag(gap); place < 0 || place > math.MaxInt/4 {
			c.fail(errMalformed)
			return
		}
		r.Claims = append(r.Claims, Claim{Subject: Subject{Lower + Side(place&1), place >> 1}})
	}
	var planes int
	if c.count(&planes); planes >= 1<<wordBytes {
		c.fail(errMalformed)
		return
	}
	data := c.bytes(n * bits.OnesCount(uint(planes)))
	for i := range r.Claims {
		var word uint64
		for at, left := i, uint(planes); left != 0; at, left = at+n, left&(left-1) {
			word |= uint64(data[at]) << (8 * bits.TrailingZeros(left))
		}
		claim := &r.Claims[i]
		claim.Value = claim.Side.Sign() * math.Float64frombits(bits.RotateLeft64(word, -alignment)-recentre)
		if claim.Value-claim.Value != 0 {
			c.fail(errMalformed)
		}
	}
}

// zigzag maps 0, −1, 1, −2, ... to 0, 1, 2, 3, ...
func zigzag(n int) int { return n<<1 ^ n>>63 }

func unzigzag(code int) int { return code>>1 ^ -(code & 1) }
