package lpsplit

// A ball is not linear, so a program starts from its box, and gains a tangent plane whenever its optimum lies
// outside (Kelley, 1960). Each plane holds in the whole region, so it stays for all later nodes.
const (
	planesPerSolve = 48
	mostPlanes     = 1024
	planeEntries   = 1 << 20 // of all planes together
)

// cutOffOptimum adds a plane between the last optimum and the region's ball, and reports whether there was one to add.
func (t *Program) cutOffOptimum() bool {
	set := t.region.InputSet()
	if !set.IsRound() || t.planes >= min(mostPlanes, planeEntries/t.Variables()) {
		return false
	}
	a, least := set.Separate(t.Point(nil)[:t.region.Inputs()])
	if a == nil {
		return false
	}
	t.AddRow(a, least, infinity)
	t.planes++
	return true
}
