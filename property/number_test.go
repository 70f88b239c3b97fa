package property

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
)

func randomDecimal(rng *rand.Rand) string {
	digits := func(n int) string {
		var s strings.Builder
		for range n {
			s.WriteByte("00012345556789"[rng.IntN(14)])
		}
		return s.String()
	}
	text := []string{"", "-", "+"}[rng.IntN(3)] + digits(1+rng.IntN(4)) + "." + digits(rng.IntN(23))
	if spread := []int{0, 30, 400}[rng.IntN(3)]; spread > 0 {
		text += fmt.Sprintf("e%d", rng.IntN(2*spread)-spread)
	}
	return text
}

func TestNumbersAgreeWithBigRat(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	previous := Int(3)
	for range 5000 {
		text := randomDecimal(rng)
		n, err := ParseDecimal(text)
		r, _ := new(big.Rat).SetString(text)
		if err != nil || n.Rat().Cmp(r) != 0 || n.Sign() != r.Sign() {
			t.Fatalf("%s was read as %v, %v", text, n, err)
		}
		lo, hi := n.Enclose()
		if wantLo, wantHi := encloseRat(r); lo != wantLo || hi != wantHi {
			t.Fatalf("%s is enclosed by %v and %v, want %v and %v", text, lo, hi, wantLo, wantHi)
		}
		if !math.IsInf(lo, 0) && Float(lo).Rat().Cmp(r) > 0 || !math.IsInf(hi, 0) && Float(hi).Rat().Cmp(r) < 0 {
			t.Fatalf("%s is outside %v and %v", text, lo, hi)
		}
		p := previous.Rat()
		if n.Cmp(previous) != r.Cmp(p) || n.Add(previous).Rat().Cmp(new(big.Rat).Add(r, p)) != 0 ||
			n.Mul(previous).Rat().Cmp(new(big.Rat).Mul(r, p)) != 0 || n.Add(n.Neg()) != (Number{}) {
			t.Fatalf("wrong arithmetic on %v and %v", n, previous)
		}
		if n.Sign() != 0 && n.Mul(n.Inv()) != Int(1) {
			t.Fatalf("the inverse of %v is %v", n, n.Inv())
		}
		if places, _ := r.FloatPrec(); n.String() != r.FloatString(places) || n.Rat().String() != r.String() {
			t.Fatalf("%s was written as %v and as %v", text, n, n.Rat())
		}
		if back, err := ParseDecimal(n.String()); err != nil || back.Cmp(n) != 0 {
			t.Fatalf("%s was written as %v", text, n)
		}
		previous = n
	}
}

func TestFloatsAreExact(t *testing.T) {
	for _, f := range []float64{0, 0.1, -1e-30, math.MaxFloat64, math.SmallestNonzeroFloat64, 1e22, -3} {
		lo, hi := Float(f).Enclose()
		if lo != f || hi != f || Float(f).Rat().Cmp(new(big.Rat).SetFloat64(f)) != 0 {
			t.Errorf("%v became %v, between %v and %v", f, Float(f), lo, hi)
		}
	}
	if got := Int(math.MinInt64).String(); got != "-9223372036854775808" {
		t.Errorf("the least int64 became %s", got)
	}
}

func TestParseDecimalRefuses(t *testing.T) {
	for _, text := range []string{
		"", "-", ".", "1e", "1e+", "e5", "1.2.3", "1,5", "0x10", "1_000", "inf", "--1", "1/2", "1e1101",
		"1e-99999999999999999999",
	} {
		if n, err := ParseDecimal(text); err == nil {
			t.Errorf("%q was read as %v", text, n)
		}
	}
}
