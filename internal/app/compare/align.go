package compare

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/lodestar-verifier/lodestar/internal/app/batch"
)

// A key names an instance across files.
type key struct{ category, model, property string }

func keyOf(r batch.Result, withCategory bool) key {
	k := key{property: local(r.Property, r.Category)}
	for _, model := range r.Models() {
		k.model += local(model, r.Category) + "\n"
	}
	if withCategory {
		k.category = r.Category
	}
	return k
}

// align keeps the rows that all tools have, in the first one's order.
func (c *Comparison) align() {
	categories := c.shareCategories()
	// The first tool's rows for each key. A list may repeat an instance, and repeats match in order.
	places := make(map[key][]int, len(c.Tools[0].Results))
	matches := make([][]*batch.Result, len(c.Tools)) // of each tool, to each of those rows
	for i, t := range c.Tools {
		matches[i] = make([]*batch.Result, len(c.Tools[0].Results))
		met := make([]int, len(matches[i])) // how often each key has come, at its first place
		for row := range t.Results {
			k := keyOf(t.Results[row], categories)
			same := places[k]
			if i == 0 {
				same = append(same, row)
				places[k] = same
			}
			if len(same) > 0 && met[same[0]] < len(same) {
				matches[i][same[met[same[0]]]] = &t.Results[row]
				met[same[0]]++
			}
		}
	}
	var shared []int
	for place := range matches[0] {
		if !slices.ContainsFunc(matches, func(rows []*batch.Result) bool { return rows[place] == nil }) {
			shared = append(shared, place)
		}
	}
	c.Instances = len(shared)
	for i, t := range c.Tools {
		t.LeftOut, t.Results = len(t.Results)-len(shared), make([]batch.Result, len(shared))
		for row, place := range shared {
			t.Results[row] = *matches[i][place]
		}
	}
}

// shareCategories reports whether categories can tell instances apart. They cannot if a file has none,
// or if one benchmark goes by several names, such as acasxu and acasxu_2023.
func (c *Comparison) shareCategories() bool {
	first := map[string]bool{}
	for _, r := range c.Tools[0].Results {
		first[r.Category] = r.Category != ""
	}
	for _, t := range c.Tools {
		if !slices.ContainsFunc(t.Results, func(r batch.Result) bool { return first[r.Category] }) {
			return false
		}
	}
	return true
}

// local returns a path from its benchmark's folder on, which is the part that all tools' files share.
func local(p, category string) string {
	p = path.Clean("/" + strings.TrimSuffix(strings.ReplaceAll(norm.NFC.String(p), `\`, "/"), ".gz"))
	if i := max(strings.LastIndex(p, "/onnx/"), strings.LastIndex(p, "/vnnlib/")); i >= 0 {
		return p[i:]
	}
	if i := strings.LastIndex(p, "/"+category+"/"); i >= 0 {
		return p[i+len(category)+1:]
	}
	return p
}
