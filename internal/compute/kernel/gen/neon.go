package main

import (
	"fmt"
	"strings"
)

// A neon writes arm64 kernels in one precision. avo has no arm64, so they are written as text.
type neon struct {
	target // for its names
	text   *strings.Builder
	stubs  *strings.Builder
	params map[string]int // offsets in the frame
}

func writeNEON() {
	var text, stubs strings.Builder
	for _, elem := range []int{4, 8} {
		n := &neon{target: target{isa: "NEON", bytes: 16, elem: elem}, text: &text, stubs: &stubs}
		n.mul()
		n.mulPicked()
		n.outer()
		n.vectors()
		sweeps(n)
		fmt.Fprintf(&stubs, "\nfunc set%s() *Set[%s] {\ns := portable[%[2]s]()\n", n.suffix(), n.goType())
		for _, name := range n.kernels {
			fmt.Fprintf(&stubs, "s.%s = %s\n", name, n.symbol(name))
		}
		stubs.WriteString("return s\n}\n")
	}
	write("kernel_arm64.s", []byte(header+"#include \"textflag.h\"\n"+text.String()))
	writeGo("kernel_arm64.go", stubs.String())
}

// begin opens a kernel, and lays its parameters out as Go's stack convention does.
func (n *neon) begin(name, signature string) {
	n.kernels, n.params = append(n.kernels, name), map[string]int{}
	list, result, _ := strings.Cut(signature[1:], ")")
	if result != "" {
		list += ", ret result"
	}
	size, waiting := 0, []string(nil)
	for field := range strings.SplitSeq(list, ", ") {
		param, kind, typed := strings.Cut(field, " ")
		waiting = append(waiting, param)
		if !typed {
			continue
		}
		sizes := map[string]int{"[]T": 24, "[]int32": 24, "[]uint64": 24, "int": 8, "T": n.elem, "result": n.elem}
		align, bytes := 8, sizes[kind]
		if kind == "T" {
			align = n.elem
		}
		for _, param := range waiting {
			n.params[param] = (size + align - 1) / align * align
			size = n.params[param] + bytes
		}
		waiting = nil
	}
	fmt.Fprintf(n.stubs, "\n//go:noescape\nfunc %s%s\n", n.symbol(name), strings.ReplaceAll(signature, "T", n.goType()))
	fmt.Fprintf(n.text, "\nTEXT ·%s(SB), NOSPLIT, $0-%d\n", n.symbol(name), size)
}

func (n *neon) asm(format string, args ...any) { fmt.Fprintf(n.text, "\t"+format+"\n", args...) }
func (n *neon) label(name string)              { fmt.Fprintf(n.text, "%s:\n", name) }

func (n *neon) param(name string) string { return fmt.Sprintf("%s+%d(FP)", name, n.params[name]) }
func (n *neon) base(name string, r int)  { n.asm("MOVD %s_base+%d(FP), R%d", name, n.params[name], r) }
func (n *neon) count(name string, r int) { n.asm("MOVD %s_len+%d(FP), R%d", name, n.params[name]+8, r) }
func (n *neon) scale(r int)              { n.asm("LSL $%d, R%d", n.elem/4+1, r) }

// stride loads a count of numbers, in bytes.
func (n *neon) stride(name string, r int) {
	n.asm("MOVD %s, R%d", n.param(name), r)
	n.scale(r)
}

// precision returns the suffix of scalar instructions and of a vector's element.
func (n *neon) precision() string { return map[int]string{4: "S", 8: "D"}[n.elem] }

// v names a whole vector register.
func (n *neon) v(r int) string { return fmt.Sprintf("V%d.%s%d", r, n.precision(), n.bytes/n.elem) }

// line names the four registers from r on, which hold a cache line.
func (n *neon) line(r int) string {
	return fmt.Sprintf("[%s, %s, %s, %s]", n.v(r), n.v(r+1), n.v(r+2), n.v(r+3))
}

func (n *neon) clear(r int) { n.asm("VEOR V%d.B16, V%[1]d.B16, V%[1]d.B16", r) }

// spread loads a number into every lane of r.
func (n *neon) spread(from string, r int) {
	n.asm("FMOV%s %s, F%d", n.precision(), from, r)
	n.asm("VDUP V%d.%s[0], %s", r, n.precision(), n.v(r))
}

// encodings are those of the 128-bit, single-precision forms. Go's assembler lacks most of them.
var encodings = map[string]uint32{
	"fadd": 0x4e20d400, "fsub": 0x4ea0d400, "fmul": 0x6e20dc00, "fdiv": 0x6e20fc00, "fmla": 0x4e20cc00,
	"fmls": 0x4ea0cc00, "fcmgt": 0x6ea0e400, "faddp": 0x6e20d400, "fsqrt": 0x6ea1f800, "fabs": 0x4ea0f800,
}

// float emits a vector instruction, with its registers in Arm's order: the destination first.
func (n *neon) float(name string, registers ...int) {
	word, names := encodings[name]|uint32(n.elem/8)<<22, []string(nil)
	for i, r := range registers {
		word, names = word|uint32(r)<<[]int{0, 5, 16}[i], append(names, fmt.Sprint("v", r))
	}
	n.asm("WORD $0x%08x // %s %s", word, name, strings.Join(names, ", "))
}

// total leaves the sum of the lanes of r in each of them.
func (n *neon) total(r int) {
	for lanes := n.bytes / n.elem; lanes > 1; lanes /= 2 {
		n.float("faddp", r, r, r)
	}
}

// countDown repeats body for as long as step can be taken from the register left.
func (n *neon) countDown(label string, left, step int, body func()) {
	n.label(label)
	n.asm("CMP $%d, R%d", step, left)
	n.asm("BLT %sDone", label)
	body()
	n.asm("SUB $%d, R%d", step, left)
	n.asm("B %s", label)
	n.label(label + "Done")
}

// repeat runs body R<left>/step times, which must be at least once.
func (n *neon) repeat(label string, left, step int, body func()) {
	n.label(label)
	body()
	n.asm("SUBS $%d, R%d", step, left)
	n.asm("BGT %s", label)
}

// address sets R<to> to R<base> + R<stride> times entry i of the indices at R<indices>.
func (n *neon) address(to, base, stride, indices, i int) {
	n.asm("MOVW %d(R%d), R%d", 4*i, indices, to)
	n.asm("MADD R%d, R%d, R%d, R%[3]d", stride, base, to)
}
