package lodestar

import (
	"maps"

	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve"
)

// A Tree records how a search divided a query, so that a search of a slightly different network can
// start from it. It is only a guide: every leaf is proved again, so one that does not fit costs time
// but cannot change a verdict. It is immutable, except by [Tree.UnmarshalBinary].
type Tree struct{ tree splits.Tree }

// MarshalBinary returns the tree in a versioned format.
func (t *Tree) MarshalBinary() ([]byte, error) { return t.tree.MarshalBinary() }

// UnmarshalBinary reads what [Tree.MarshalBinary] wrote, and refuses anything damaged.
func (t *Tree) UnmarshalBinary(data []byte) error { return t.tree.UnmarshalBinary(data) }

// group cuts the boxes of very many cases. A tree that is to be followed has numbered them in its own way:
// for a network of another size, or before there were groups.
func (o *Options) group(set *problem.Set) *problem.Set {
	if o.FromTree != nil && len(o.FromTree.tree.Boxes) > 0 {
		return set.GroupedBy(o.FromTree.tree.Group)
	}
	return set.Grouped()
}

// useTrees makes c follow and keep trees as the options say. It returns the tree that the run will fill.
func (o *Options) useTrees(c *solve.Config, set *problem.Set) *Tree {
	if o.FromTree == nil && !o.SaveTree {
		return nil
	}
	c.Trees = &solve.Trees{Made: splits.Tree{Group: set.Group, Boxes: map[int]*splits.Box{}}}
	c.Trees.Discard = !o.SaveTree
	if o.FromTree != nil {
		c.Trees.From = o.FromTree.tree
		maps.Copy(c.Trees.Made.Boxes, o.FromTree.tree.Boxes)
	}
	if !o.SaveTree {
		return nil
	}
	return &Tree{c.Trees.Made}
}
