package campaign

// noRounding takes the allowance for the verifier's own rounding out of the function that holds the anchor.
func noRounding(anchor string) edit { return within(anchor, `[\w.]+\.Rounding`, "0.0") }

// Each of these lacks one component's error term.
func init() {
	mutate("intervals", TestCampaign, 4, within("func (n *Net) Seal(", `n\.Rounding|l\.Radius`, "0"))
	mutate("passes", TestCampaign, 2,
		noRounding("func (p *Pass[T]) Relax("),
		replace("p.Biases[l.Start:], p.Slacks[l.Start:], w)", "p.Biases[l.Start:], make([]T, l.Size), w)"),
		within("p.Bounds[lane] += p.Biases[j] - p.Slacks[j]", ` - p\.Slacks\[j\]`, ""))
	mutate("forms", TestCampaign, 298, replace("Rounding{Relative: n.Rounding,", "Rounding{Relative: 0,"))
	mutate("leaks", TestCampaign, 62, replace("return f.Err + (r.Relative+r.Radius)*(f.Size+f.Err)", "return 0"))
	mutate("radii of forms", TestCampaign, 7810, replace("max(r.Radius, l.Radius)", "0"))
	mutate("slack of forms", TestCampaign, 58, replace("f.Sum(leaks, bias, slacks[i])", "f.Sum(leaks, bias, 0)"))
	mutate("inlining", TestCampaign, 67, replace("x.Sum(e.err, x.r.Bias[j], x.r.Slack[j])", "0"))
	mutate("batches", TestCampaign, 123, replace("b.forms.Leak(fit)", "0"))
	mutate("underflow", TestCampaign, 3925, replace("roundoff.Underflow*max(magnitude, 1)", "0"))
	mutate("pruning", TestCampaign, 3, replace("out.Slack[at] = (out.Slack[at] + rounding) * (1 + relative)", ""))
	mutate("nogoods", TestCampaign, 50, within("y * (v.lo - lo)", `\(1 \+ roundoff\.Ops4\)`, "0"))
	mutate("cuts", TestCampaign, 528,
		within("func (r *Pruned) Straddle(", `r\.Rounding|r\.Underflow`, "0"),
		within("func (r *Region) WithCuts(", `r\.Rounding|r\.Underflow|r\.Slack\[j\]`, "0"))
	mutate("triangles", TestCampaign, 32, replace("side + sign*(", "side + 0*("))
	mutate("simplex", TestPlantedPrograms, 210, replace("bound := sum - (", "bound := sum - 0*("))
	mutate("stars", TestCampaign, 58, replace("return q.err + b.rounding", "return 0 * b.rounding"))
	mutate("smooth", TestCampaign, 6394, replace("pad = 0x1p-46", "pad = 0"))
	mutate("box", TestCampaign, 14,
		replace("lo, end := b.Value.Enclose()", "end, _ := b.Value.Rat().Float64(); lo := end"))
}

// Each of these lacks one part of the allowance for the model's rounding.
func init() {
	mutate("float32", TestCampaign, 47, replace("math.Expm1(float64(n)*unit)", "0"))
	mutate("float32 box", TestCampaign, 302, replace("max(end, float64(float32(end)))", "end"))
	mutate("library", TestCampaign, 386, replace("library = 0x1p-20", "library = 0x1p-200"))
	mutate("flushing", TestCampaign, 147,
		replace("flush = 0x1p-126", "flush = 0.0"), replace("underflow = 4 * flush * ceiling", "underflow = 0.0"))
	mutate("overflow", TestCampaign, 765, replace("!(s.sums <= limit)", "false"))
}

// These believe a float32 bound, or have a plain fault in a part that does not round.
func init() {
	mutate("dual", TestCampaign, 40, replace("!crown.Proves(proved) {", "proved != proved {"))
	mutate("refinement", TestCampaign, 26, replace("s.least = min(s.least, proved)", "s.least = min(s.least, c.bound)"))
	// The slack of its pass covers clipping's own error term, so this one cuts too deep.
	mutate("clipping", TestCampaign, 320,
		within("reach := -b/math.Abs(w)", `reach := .*`, "reach := -b/math.Abs(w)*(1-1e-9)"))
	mutate("saved trees", TestCampaign, 12, replace("&& !f.Reopen", ""))
	mutate("hints", TestCampaign, 591, replace("b.enter(ctx, b.dropClosed(some),", "b.enter(ctx, some[:0],"))
	mutate("lemmas", TestCampaign, 0, within("func (u *unfolding) unfold(", `\{false, true\}`, "{false}"))
	mutate("closed cases", TestCampaign, 6117,
		replace("open[t.duals[0].Only(n.State)] = true", "open[t.duals[0].Only(n.State)] = true; break"))
	mutate("dealing", TestCampaign, 282, replace("seen%count", "seen%(count+1)"))
	mutate("slices", TestCampaign, 144,
		within("func (g *slice) handOn(", "Stopped, ErrUndecided", "Refuted, nil"))
	mutate("alternatives", TestCampaign, 82,
		replace("range append(alternatives, b.Without(met.Case))",
			"range append(alternatives[:0], b.Without(met.Case))"))
	mutate("polynomials", TestCampaign, 3,
		replace("append(right, products[i].Right)", "append(right, products[i].Left)"))
}
