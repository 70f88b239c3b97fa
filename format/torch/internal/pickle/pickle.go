// Package pickle reads Python's pickles, protocols 2 to 5, as inert data. Nothing that a pickle
// names is looked up or called: a call becomes a record of its name and arguments.
//
// A model file is untrusted. The Go libraries for pickles build objects as they read, and set no limit on
// the steps or the memory that a file may take, so none of them can serve.
package pickle

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

// MaxSteps limits the instructions of one pickle, and with them its memory.
const MaxSteps = 1 << 24

// A Global is the dotted name of a class or function.
type Global string

// An Object is a list, a dict, or the result of a call. Objects may refer to each other in cycles.
//
// The other values are nil, bool, int, float64, string, []byte, [Global] and []any for a tuple.
// An integer beyond 64 bits is its little-endian []byte.
type Object struct {
	Class Global
	Args  []any  // of the call, or the elements of the list
	Items []Item // set as in a dict, in order
	State any
}

// An Item is an entry of a dict.
type Item struct{ Key, Value any }

// Get returns the last value set for key. A nil Object has none.
func (o *Object) Get(key string) any {
	if o != nil {
		for i := len(o.Items) - 1; i >= 0; i-- {
			if name, ok := o.Items[i].Key.(string); ok && name == key {
				return o.Items[i].Value
			}
		}
	}
	return nil
}

// Load reads the pickle at the start of data and returns what follows it. The function persistent
// gives the value for each persistent id.
func Load(data []byte, persistent func(id any) (any, error)) (value any, rest []byte, err error) {
	m := machine{data: data, memo: map[int]any{}, persistent: persistent}
	for range MaxSteps {
		at := len(data) - len(m.data)
		op := byte(m.uint(1))
		if op == '.' {
			value = m.pop()
		} else if m.err == nil && !m.constant(op) && !m.container(op) && !m.call(op) && !m.control(op) {
			m.fail(fmt.Errorf("the instruction %#02x is not one of protocols 2 to 5", op))
		}
		if m.err != nil {
			return nil, nil, fmt.Errorf("byte %d of the pickle: %w", at, m.err)
		}
		if op == '.' {
			return value, m.data, nil
		}
	}
	return nil, nil, fmt.Errorf("the pickle exceeds the limit of %d instructions", MaxSteps)
}

// A machine keeps its first error, after which its methods return zero values.
type machine struct {
	data       []byte
	stack      []any
	marks      []int
	memo       map[int]any
	persistent func(any) (any, error)
	err        error
}

var (
	errShort = errors.New("it is cut short")
	errStack = errors.New("an instruction lacks its operands")
)

func (m *machine) fail(err error) {
	if m.err == nil {
		m.err = err
	}
}

func (m *machine) bytes(n uint64) []byte {
	if n > uint64(len(m.data)) {
		m.fail(errShort)
		return nil
	}
	b := m.data[:n:n]
	m.data = m.data[n:]
	return b
}

// uint reads a little-endian number of n bytes.
func (m *machine) uint(n uint64) uint64 {
	var b [8]byte
	copy(b[:], m.bytes(n))
	return binary.LittleEndian.Uint64(b[:])
}

func (m *machine) line() string {
	line, rest, ok := bytes.Cut(m.data, []byte("\n"))
	if !ok {
		m.fail(errShort)
	}
	m.data = rest
	return string(line)
}

func (m *machine) push(v any) { m.stack = append(m.stack, v) }

// take pops n values, which must lie above the last mark.
func (m *machine) take(n int) []any {
	values := make([]any, n)
	start := len(m.stack) - n
	if start < 0 || len(m.marks) > 0 && start < m.marks[len(m.marks)-1] {
		m.fail(errStack)
		return values
	}
	copy(values, m.stack[start:])
	m.stack = m.stack[:start]
	return values
}

func (m *machine) pop() any { return m.take(1)[0] }

func (m *machine) popToMark() []any {
	if len(m.marks) == 0 {
		m.fail(errStack)
		return nil
	}
	start := m.marks[len(m.marks)-1]
	m.marks = m.marks[:len(m.marks)-1]
	return m.take(len(m.stack) - start)
}

func (m *machine) top() any {
	v := m.pop()
	m.push(v)
	return v
}

func (m *machine) topObject() *Object {
	o, ok := m.top().(*Object)
	if !ok {
		m.fail(errStack)
		return &Object{}
	}
	return o
}
