// Package difference bounds two runs of like networks together.
//
// Bounding the runs apart loses all that they share, so that a network could not be proved equal to itself. Here
// each neuron of the second run is paired with one of the first, the difference z′ − z of their arguments is bounded
// as a quantity of its own, and h′ − h is relaxed as a slope times that difference (after ReluDiff and NeuroDiff,
// Paulsen et al. 2020). The relaxation holds for any two neurons with the same function, so no proof rests on how
// they were paired.
package difference

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// Pairs tells which neurons of a graph behave alike. It serves every region of that graph, and is immutable.
type Pairs struct {
	// places has, by node and index, 0 for a neuron in no pair, n for the leader of pair n, and −n for its follower.
	places [][]int32
	count  int
}

// Len returns the number of pairs.
func (p *Pairs) Len() int { return p.count }

func (p *Pairs) place(n graph.Neuron) int32 {
	if places := p.places[n.Node]; places != nil {
		return places[n.Index]
	}
	return 0
}

func (p *Pairs) add(g *graph.Graph, leader, follower graph.Neuron) {
	p.count++
	for _, n := range [...]graph.Neuron{leader, follower} {
		if p.places[n.Node] == nil {
			p.places[n.Node] = make([]int32, g.Nodes[n.Node].Size)
		}
	}
	p.places[leader.Node][leader.Index] = int32(p.count)
	p.places[follower.Node][follower.Index] = -int32(p.count)
}

const (
	samples        = 16  // points at which neurons are compared
	mostCandidates = 512 // that one neuron is compared with
	// Two neurons are alike if they differ by at most this share of how far the leader moves among the samples.
	alike = 0.25
)

// Match pairs the free neurons of a bounded region of g, or returns nil if there are no two runs in it. Layers are
// compared if they have the same function and as many functions before them. A neuron follows the one that is nearest
// to it on some sample points, so the layers may differ in size and in order. If the runs are known to be two, any
// neurons that are near for their ranges are paired; otherwise most of a layer must be alike.
func Match(g *graph.Graph, r *layered.Region, known bool) *Pairs {
	depths := depthsOf(g)
	m := matcher{graph: g, region: r, known: known, pairs: &Pairs{places: make([][]int32, len(g.Nodes))}}
	var waiting []*layered.Layer
	for k := range r.Layers {
		l := &r.Layers[k]
		if l.Free == 0 || g.Nodes[r.Origin[l.Start].Node].Kind != graph.Function {
			continue
		}
		depth := depths[r.Origin[l.Start].Node]
		leader := slices.IndexFunc(waiting, func(lead *layered.Layer) bool {
			return lead.Func == l.Func && depths[r.Origin[lead.Start].Node] == depth && m.layers(lead, l)
		})
		if leader < 0 {
			waiting = append(waiting, l)
		} else {
			waiting = slices.Delete(waiting, leader, leader+1)
		}
	}
	if m.pairs.count == 0 {
		return nil
	}
	return m.pairs
}

// depthsOf returns for each node the most functions on a path to it.
func depthsOf(g *graph.Graph) []int {
	depths := make([]int, len(g.Nodes))
	for i := range g.Nodes {
		for _, from := range g.Nodes[i].Reads() {
			depths[i] = max(depths[i], depths[from])
		}
		if g.Nodes[i].Kind == graph.Function {
			depths[i]++
		}
	}
	return depths
}

type matcher struct {
	graph  *graph.Graph
	region *layered.Region
	known  bool
	pairs  *Pairs
	z      []float32 // [neuron][sample]; nil until two layers are compared
}

// sample evaluates the net at random corners of the box, and keeps each neuron's z.
func (m *matcher) sample() {
	r, random := m.region, rand.New(rand.NewPCG(1, 1))
	var lanes layered.Lanes[float32]
	lanes.Load(r.Net)
	lanes.SetLanes(samples)
	for cell := range r.Inputs() * samples {
		ends := [...]float64{r.Lo[cell/samples], r.Hi[cell/samples]}
		lanes.Values[cell] = float32(ends[random.IntN(2)])
	}
	lanes.Evaluate()
	for k := len(r.Layers) - 1; k > 0; k-- { // each layer reads only earlier ones, which still hold their h
		lanes.Affine(k)
	}
	m.z = lanes.Values
}

func (m *matcher) values(j int) []float32 { return m.z[j*samples:][:samples] }

func (m *matcher) mean(j int) (mean float64) {
	for _, z := range m.values(j) {
		mean += float64(z) / samples
	}
	return mean
}

// distance returns the root mean square of the difference of two neurons, which is at least that of their means.
func (m *matcher) distance(i, j int) float64 {
	var sum float32
	other := m.values(j)
	for s, z := range m.values(i) {
		sum += (z - other[s]) * (z - other[s])
	}
	return math.Sqrt(float64(sum) / samples)
}

// A candidate is a neuron with its mean, or a follower with its distance from a leader.
type candidate struct {
	key              float64
	leader, follower int
}

func byKey(a, b candidate) int { return cmp.Compare(a.key, b.key) }

// layers pairs the neurons of two layers, and reports whether they belong together.
func (m *matcher) layers(lead, l *layered.Layer) bool {
	r := m.region
	if !m.known && m.graph.Nodes[r.Origin[lead.Start].Node].Size != m.graph.Nodes[r.Origin[l.Start].Node].Size {
		return false
	}
	if m.z == nil {
		m.sample()
	}
	var leaders, found []candidate
	namesakes := make(map[int32]int, lead.Free)
	for i := lead.Start; i < lead.Start+lead.Free; i++ {
		leaders = append(leaders, candidate{key: m.mean(i), leader: i})
		namesakes[r.Origin[i].Index] = i
	}
	slices.SortFunc(leaders, byKey)
	for j := l.Start; j < l.Start+l.Free; j++ {
		best := candidate{math.Inf(1), lead.Start, j}
		if i, ok := namesakes[r.Origin[j].Index]; ok {
			best = candidate{m.distance(i, j), i, j}
		}
		if !m.areAlike(best) {
			best = m.nearest(leaders, best)
		}
		if m.areAlike(best) || m.known && 2*best.key < r.Hi[best.leader]-r.Lo[best.leader] {
			found = append(found, best)
		}
	}
	if len(found) == 0 || !m.known && 2*len(found) < l.Free {
		return false
	}
	slices.SortStableFunc(found, byKey)
	for _, c := range found {
		if m.pairs.place(r.Origin[c.leader]) == 0 {
			m.pairs.add(m.graph, r.Origin[c.leader], r.Origin[c.follower])
		}
	}
	return true
}

func (m *matcher) areAlike(c candidate) bool {
	z := m.values(c.leader)
	return c.key <= alike*float64(slices.Max(z)-slices.Min(z))/2
}

// nearest improves on the best leader so far for a follower. It looks outward from the follower's mean among the
// leaders, which are in order of theirs.
func (m *matcher) nearest(leaders []candidate, best candidate) candidate {
	mean := m.mean(best.follower)
	start, _ := slices.BinarySearchFunc(leaders, candidate{key: mean}, byKey)
	for step := range mostCandidates / 2 {
		near := false
		for _, at := range [...]int{start + step, start - 1 - step} {
			if at < 0 || at >= len(leaders) || !(math.Abs(leaders[at].key-mean) < best.key) {
				continue
			}
			near = true
			if d := m.distance(leaders[at].leader, best.follower); d < best.key {
				best.key, best.leader = d, leaders[at].leader
			}
		}
		if !near {
			break
		}
	}
	return best
}
