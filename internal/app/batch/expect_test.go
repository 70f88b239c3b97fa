package batch

import (
	"os"
	"path/filepath"
	"testing"
)

func TestExpectationsAreReadAsTheyAreSaved(t *testing.T) {
	in := new(Instance)
	if err := in.parse([]string{"onnx/m.onnx", "p.vnnlib"}); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		"onnx/m.onnx,p.vnnlib,unsat",
		"network,specification,answer\n./onnx/m.onnx.gz,p.vnnlib,UNSAT,why\n",
		"model,property,verdict,expected\nonnx/m.onnx,p.vnnlib,sat,unsat\n",
		"\uFEFFID 1;Verdict;Property;Model\r\nREQ-1;unsat;p.vnnlib;onnx/m.onnx\r\n",
	} {
		path := filepath.Join(t.TempDir(), "expected.csv")
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		e, err := Expect(path)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		if verdict, _ := e.of(in); verdict != "unsat" || len(e.rows) != 1 {
			t.Errorf("%q expects %q, in %d rows", text, verdict, len(e.rows))
		}
	}
}
