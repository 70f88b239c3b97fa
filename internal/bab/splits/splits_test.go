package splits

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

// A point has a bit for the phase of each of a few ReLUs, and its case above those.
const relus, cases = 4, 3

func randomTree(rng *rand.Rand, depth int) *Node {
	if depth == 0 || rng.IntN(6) == 0 {
		return &Node{Split: Split{Kind: Kind(rng.IntN(2))}, Margin: rng.Float32()}
	}
	s := Split{Kind: Phase, Index: rng.Int32N(relus)}
	if rng.IntN(5) == 0 {
		s = Split{Kind: Case, Index: rng.Int32N(cases)}
	}
	return &Node{Split: s, Low: randomTree(rng, depth-1), High: randomTree(rng, depth-1)}
}

func isOpenAt(n *Node, point int) bool {
	for !n.IsLeaf() {
		n = n.Side(n.Kind == Phase && point>>n.Index&1 == 1 || n.Kind == Case && point>>relus > int(n.Index))
	}
	return n.Kind == Open
}

func TestEditsLoseNoOpenPoint(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for range 3000 {
		n, mask := randomTree(rng, 5), rng.IntN(1<<relus)
		fit := Fit{Case: rng.IntN(cases+1) - 1, Usable: func(s Split) bool { return mask>>s.Index&1 == 1 }, Reopen: rng.IntN(4) == 0}
		fitted, hands := fit.Apply(n), n.Deal(1+rng.IntN(5))
		for point := range cases << relus {
			open, holders := isOpenAt(n, point), 0
			if (open || fit.Reopen) && (fit.Case == AnyCase || fit.Case == point>>relus) && !isOpenAt(fitted, point) {
				t.Fatalf("fitting closed point %b", point)
			}
			for _, hand := range hands {
				if isOpenAt(hand, point) {
					holders++
				}
			}
			if holders > 1 || open != (holders == 1) {
				t.Fatalf("point %b, open %v, was dealt %d times", point, open, holders)
			}
		}
	}
}

func TestRankFavoursDeepLeavesWithLowMargins(t *testing.T) {
	n := &Node{Split: Split{Kind: Phase}, Low: &Node{Margin: 1}, High: &Node{Split: Split{Kind: Phase}, Low: &Node{Margin: 3}, High: &Node{Margin: 2}}}
	if n.Rank(0, 2); n.Potential != n.Low.Potential || n.High.Potential != n.High.High.Potential || n.High.Potential >= n.Potential {
		t.Error("margins alone do not decide with λ = 0")
	}
	if n.Rank(1, 2); n.Low.Potential != 0.5 || n.High.Potential != 1 {
		t.Error("depth alone does not decide with λ = 1")
	}
}

func sampleFile() []byte {
	root := &Node{Split: Split{Kind: Input, Index: 300, At: 0.1}, Low: randomTree(rand.New(rand.NewPCG(2, 0)), 4), High: &Node{}}
	relu := Split{Kind: Phase, Layer: 1, Index: 7}
	cut := Cut{ReLU: 1, Slope: 0.5, Scale: 2, Inputs: []int32{4, 200}, Tilt: []float32{1, -2}}
	table := &Table{ReLUs: []Split{{}, relu}, Cuts: []Cut{cut}}
	root.High.Hint = &Hint{Table: table, Case: 2, Values: Pack([]float32{0, 0.3, 1}), Mix: Pack([]float32{0.25, 0.75})}
	box := &Box{Stage: 2, Widths: []int{50, 200}, Root: root, Lead: []float64{0.5}, LeadCase: 1}
	box.Lemmas = map[Side]*Lemma{
		{relu, false}: {Value: -1, Root: &Node{Hint: &Hint{Table: table}}},
		{relu, true}:  {Root: &Node{}},
	}
	data, _ := (&Tree{128, map[int]*Box{3: box}}).MarshalBinary()
	return data
}

func seal(body []byte) []byte {
	return binary.LittleEndian.AppendUint32(bytes.Clone(body), crc32.ChecksumIEEE(body))
}

func TestDamageIsRefused(t *testing.T) {
	data := sampleFile()
	var tree Tree
	for i := range data {
		flipped := bytes.Clone(data)
		flipped[i] ^= 4
		if tree.UnmarshalBinary(data[:i]) == nil || tree.UnmarshalBinary(flipped) == nil || i < len(data)-4 && tree.UnmarshalBinary(seal(data[:i])) == nil {
			t.Fatalf("damage at byte %d went unseen", i)
		}
	}
	if err := tree.UnmarshalBinary([]byte(magic + "\x04")); err == nil || !strings.Contains(err.Error(), "version 4") {
		t.Errorf("a later version gives %v", err)
	}
	if err := tree.UnmarshalBinary([]byte(magic + "\x01")); err == nil || !strings.Contains(err.Error(), "version 1") {
		t.Errorf("a version that no release wrote gives %v", err)
	}
	deep := append([]byte(magic+"\x02\x00\x01\x00\x00\x00\x00\x00"), bytes.Repeat([]byte{byte(Case), 0}, 100*MaxDepth)...)
	if tree.UnmarshalBinary(seal(deep)) == nil {
		t.Error("endless nesting was accepted")
	}
	if err := tree.UnmarshalBinary(data); err != nil {
		t.Fatal(err)
	}
	if again, _ := tree.MarshalBinary(); !bytes.Equal(again, data) {
		t.Error("a tree changes when it is read and written")
	}
}

func TestPackingKeepsElevenBits(t *testing.T) {
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	values := []float32{0, 1, 0.3, 1e-6, 12345, 0.99999, -1, nan, 1e-30, inf}
	want := []float32{0, 1, 0.3, 1e-6, 12345, 1, 0, 0, 0, 0x1p32, 0, 0, 0, 0}
	got := make([]float32, len(want))
	Pack(values).Unpack(got)
	for i := range want {
		if !(math.Abs(float64(got[i]-want[i])) <= 0x1p-11*float64(want[i])) {
			t.Errorf("number %d comes back as %v, want %v", i, got[i], want[i])
		}
	}
}

func FuzzUnmarshal(f *testing.F) {
	data := sampleFile()
	f.Add(data[:len(data)-4])
	f.Fuzz(func(t *testing.T, body []byte) {
		var tree Tree
		if tree.UnmarshalBinary(seal(body)) == nil {
			if again, _ := tree.MarshalBinary(); tree.UnmarshalBinary(again) != nil {
				t.Error("a tree that was read cannot be read again")
			}
		}
	})
}
