package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The model is t1 = relu(t0), where t0 = X_0 + X_1.
func TestEachKindOfQuestion(t *testing.T) {
	r := newRig(t)
	model, err := os.ReadFile("../../../testdata/cases/strict_inequalities/model.onnx")
	check(t, err)
	const (
		reals = "(declare-const X_0 Real) (declare-const X_1 Real) (declare-const Y_0 Real)"
		box   = "(assert (and (<= -1 X_0 1) (<= -1 X_1 1)))"
		ball  = reals + "(assert (<= (+ (* X_0 X_0) (* X_1 X_1)) 1))"
	)
	between := box + "(assert (<= 0.25 Y_0 0.75))"
	for name, text := range map[string]string{
		"m.onnx":          string(model),
		"outside.vnnlib":  ball + "(assert (>= Y_0 1.5))",
		"inside.vnnlib":   ball + "(assert (>= Y_0 1.4))",
		"real.vnnlib":     reals + between,
		"whole.vnnlib":    strings.Replace(reals, "Real", "Int", 2) + between,
		"negative.vnnlib": reals + box + "(assert (<= Y_0 -1))",
		"runs.vnnlib": `(vnnlib-version <2.0>)
			(declare-network f (declare-input A real [2]) (declare-output B real []))
			(declare-network g (equal-to f) (declare-input C real [2]) (declare-output D real []))
			(assert (and (<= -1 A[0] C[0] 1) (<= -1 A[1] 1) (== C[1] A[1]))) (assert (< D (- B 0.01)))`,
		"whole.csv":    "name,min,max,kind\na,0,1,integer\nb,0,1,integer\nsum,,,output\n",
		"halves.csv":   "name,min,max,kind\na,0.25,0.25,real\nb,0.25,0.25,real\nsum,,,output\n",
		"list.csv":     "m.onnx,outside.vnnlib\nm.onnx,inside.vnnlib\nm.onnx,whole.vnnlib\nm.onnx,real.vnnlib\n",
		"expected.csv": "m.onnx,outside.vnnlib,unsat\nm.onnx,inside.vnnlib,sat\nm.onnx,whole.vnnlib,unsat\nm.onnx,real.vnnlib,sat\n",
	} {
		check(t, os.WriteFile(filepath.Join(r.folder, name), []byte(text), 0o666))
	}
	r.worker()
	run := func(line string) *process { return r.start(strings.Fields(line + " --slice 0")...) }
	run("batch list.csv --expect expected.csv --junit j.xml --json").ends(0, `"unmet":[]`, `"path":"m.onnx"`)
	run("batch list.csv --resume --expect unsat").ends(3, "inside.vnnlib: expected unsat")
	run("verify runs.vnnlib --network f=m.onnx --expect unsat").ends(0)
	run("verify m.onnx negative.vnnlib --expect unsat").ends(0)
	run("verify m.onnx negative.vnnlib --output t0 --expect sat").ends(0)
	run("verify m.onnx real.vnnlib --features whole.csv --expect unsat").ends(0, "keeps to the ranges and kinds")
	named := run("verify m.onnx real.vnnlib --features halves.csv --json").ends(0, `"a":0.25`, `"path":"halves.csv"`)
	if files := strings.Count(named, `"sha256"`); files != 3 {
		t.Errorf("the provenance has %d files:\n%s", files, named)
	}
	run("verify m.onnx real.vnnlib --proof p.cert").ends(1, "--proof", "workers write no certificates")
	run("batch list.csv --shard 1/2").ends(1, "--shard", "shares out the list itself")
	run("fair m.onnx --protected a").ends(1, "fair does not run on a cluster")
}
