package pickle

import (
	"errors"
	"math"
	"math/bits"
	"slices"
)

// Each method here runs one family of instructions, and reports whether op is among them.

func (m *machine) constant(op byte) bool {
	switch op {
	case 'N': // NONE
		m.push(nil)
	case 0x88, 0x89: // NEWTRUE, NEWFALSE
		m.push(op == 0x88)
	case 'K': // BININT1
		m.push(int(m.uint(1)))
	case 'M': // BININT2
		m.push(int(m.uint(2)))
	case 'J': // BININT
		m.push(int(int32(m.uint(4))))
	case 0x8a: // LONG1
		m.pushLong(m.uint(1))
	case 0x8b: // LONG4
		m.pushLong(m.uint(4))
	case 'G': // BINFLOAT
		m.push(math.Float64frombits(bits.ReverseBytes64(m.uint(8))))
	case 0x8c, 'U': // SHORT_BINUNICODE, SHORT_BINSTRING
		m.push(string(m.bytes(m.uint(1))))
	case 'X', 'T': // BINUNICODE, BINSTRING
		m.push(string(m.bytes(m.uint(4))))
	case 'C': // SHORT_BINBYTES
		m.push(m.bytes(m.uint(1)))
	case 'B': // BINBYTES
		m.push(m.bytes(m.uint(4)))
	case 0x8d, 0x8e, 0x96: // BINUNICODE8, BINBYTES8, BYTEARRAY8
		m.push(m.bytes(m.uint(8)))
	default:
		return false
	}
	return true
}

func (m *machine) pushLong(size uint64) {
	if size > 8 {
		m.push(m.bytes(size))
		return
	}
	spare := 64 - 8*size
	m.push(int(int64(m.uint(size)<<spare) >> spare))
}

func (m *machine) container(op byte) bool {
	switch op {
	case ')': // EMPTY_TUPLE
		m.push([]any{})
	case 0x85, 0x86, 0x87: // TUPLE1 to TUPLE3
		m.push(m.take(int(op) - 0x84))
	case 't', 0x91: // TUPLE, FROZENSET
		m.push(m.popToMark())
	case ']', 0x8f: // EMPTY_LIST, EMPTY_SET
		m.push(&Object{Class: "list"})
	case '}': // EMPTY_DICT
		m.push(&Object{Class: "dict"})
	case 'a': // APPEND
		m.appendAll(m.take(1))
	case 'e', 0x90: // APPENDS, ADDITEMS
		m.appendAll(m.popToMark())
	case 's': // SETITEM
		m.setAll(m.take(2))
	case 'u': // SETITEMS
		m.setAll(m.popToMark())
	default:
		return false
	}
	return true
}

func (m *machine) appendAll(values []any) {
	if o := m.topObject(); o.Class == "list" { // to append to a call would copy its arguments, which the memo may share
		o.Args = append(o.Args, values...)
	}
}

func (m *machine) setAll(pairs []any) {
	o := m.topObject()
	if len(pairs)%2 != 0 {
		m.fail(errStack)
		return
	}
	for pair := range slices.Chunk(pairs, 2) {
		o.Items = append(o.Items, Item{pair[0], pair[1]})
	}
}

// maxName limits the parts of a global's name, which the memo could otherwise multiply.
const maxName = 256

func (m *machine) call(op byte) bool {
	switch op {
	case 'c': // GLOBAL
		m.pushGlobal(m.line(), m.line())
	case 0x93: // STACK_GLOBAL
		parts := m.take(2)
		m.pushGlobal(parts[0], parts[1])
	case 'R', 0x81: // REDUCE, NEWOBJ
		m.pushCall(m.take(2))
	case 0x92: // NEWOBJ_EX
		m.pushCall(m.take(3))
	case 'b': // BUILD
		state := m.pop()
		m.topObject().State = state
	case 'Q': // BINPERSID
		value, err := m.persistent(m.pop())
		m.push(value)
		m.fail(err)
	default:
		return false
	}
	return true
}

func (m *machine) pushGlobal(module, name any) {
	first, _ := module.(string)
	second, _ := name.(string)
	if first == "" || second == "" || max(len(first), len(second)) > maxName {
		m.fail(errors.New("a class has no proper name"))
		return
	}
	m.push(Global(first + "." + second))
}

// pushCall records a call. Its class is empty if the callee is itself the result of a call.
func (m *machine) pushCall(operands []any) {
	class, _ := operands[0].(Global)
	args, ok := operands[1].([]any)
	if !ok {
		m.fail(errStack)
	}
	m.push(&Object{Class: class, Args: args})
}

func (m *machine) control(op byte) bool {
	switch op {
	case 0x80: // PROTO
		m.bytes(1)
	case 0x95: // FRAME
		m.bytes(8)
	case '(': // MARK
		m.marks = append(m.marks, len(m.stack))
	case '0': // POP
		m.pop()
	case '1': // POP_MARK
		m.popToMark()
	case 'q': // BINPUT
		m.memo[int(m.uint(1))] = m.top()
	case 'r': // LONG_BINPUT
		m.memo[int(m.uint(4))] = m.top()
	case 0x94: // MEMOIZE
		m.memo[len(m.memo)] = m.top()
	case 'h': // BINGET
		m.recall(m.uint(1))
	case 'j': // LONG_BINGET
		m.recall(m.uint(4))
	default:
		return false
	}
	return true
}

func (m *machine) recall(key uint64) {
	value, ok := m.memo[int(key)]
	if !ok {
		m.fail(errStack)
	}
	m.push(value)
}
