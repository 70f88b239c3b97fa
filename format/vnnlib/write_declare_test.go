package vnnlib

import (
	"reflect"
	"strings"
	"testing"
)

func TestVersion2ReadsBackAsWritten(t *testing.T) {
	text := `(vnnlib-version <2.0>)
(declare-network f (declare-input A real [1,2]) (declare-input K real [2] initialized)
  (declare-hidden H real [8] "a \"b\"\\") (declare-output B real []))
(declare-network g (equal-to f) (declare-input C real [1,2]) (declare-output D real []))
(assert (and (<= -0.5 A[0,0] C[0,0] (/ 1 3)) (== C[0,1] A[0,1])))
(assert (or (> H[3] 0.0) (< (* D D) (- B 0.1))))`
	var written [2]strings.Builder
	var declared []any
	for i := range written {
		q, err := Read(strings.NewReader(text))
		if err == nil {
			err = Write(&written[i], q)
		}
		if err != nil {
			t.Fatalf("%v in\n%s", err, text)
		}
		text, declared = written[i].String(), append(declared, q.Declarations)
	}
	if written[0].String() != written[1].String() || !reflect.DeepEqual(declared[0], declared[1]) {
		t.Errorf("the query changed from\n%s\nto\n%s", &written[0], &written[1])
	}
	if want := "(<= C[0,0] (/ 1 3))"; !strings.Contains(text, want) {
		t.Errorf("%s is missing from\n%s", want, text)
	}
}
