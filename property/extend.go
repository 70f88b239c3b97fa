package property

import "slices"

// And returns the query in which a further condition holds too. That is built by more: once, and again for a
// reading in float32.
func (q *Query) And(more func(*Builder) (Formula, error)) (*Query, error) {
	b := Builder{store: q.store.clone()}
	condition, err := more(&b)
	if err != nil {
		return nil, err
	}
	both, err := b.Build(q.Declarations, q.root, condition)
	if err != nil || q.inFloat32 == nil {
		return both, err
	}
	both.inFloat32, err = q.inFloat32.And(more)
	return both, err
}

// clone returns a store that can grow while s stays as it is.
func (s store) clone() store {
	s.bounds.chunks = slices.Clone(s.bounds.chunks)
	if last := len(s.bounds.chunks) - 1; last >= 0 {
		s.bounds.chunks[last] = slices.Clone(s.bounds.chunks[last])
	}
	s.atoms = slices.Clip(s.atoms)
	s.products = slices.Clip(s.products)
	s.operations = slices.Clip(s.operations)
	s.integers = slices.Clip(s.integers)
	s.starts = slices.Clip(s.starts)
	s.parts = slices.Clip(s.parts)
	return s
}

// WithEntries returns q with other [Tensor.Entries] for each tensor.
func (q *Query) WithEntries(entries func(tensor int) []string) *Query {
	named := *q
	named.Declarations = q.Declarations.clone()
	for i := range named.Tensors {
		named.Tensors[i].Entries = entries(i)
	}
	if q.inFloat32 != nil {
		named.inFloat32 = q.inFloat32.WithEntries(entries)
	}
	return &named
}
