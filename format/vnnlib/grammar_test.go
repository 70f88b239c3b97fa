package vnnlib

import (
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/property"
)

func TestTokensNeedNoSpaceBetweenThem(t *testing.T) {
	const header = "(vnnlib-version<2.0>)(declare-network f(declare-input X real[2])(declare-output Y real[]))"
	spell := func(condition string) string {
		q, err := Read(strings.NewReader(header + "(assert" + condition + ")"))
		if err != nil {
			return err.Error()
		}
		left, r, right := q.Sides(q.Root())
		return q.Spell(left) + " " + r.String() + " " + q.Spell(right)
	}
	for condition, want := range map[string]string{
		"(>=X[0]0.5)":         "X[0] >= 0.5",
		"(<-1.0 Y)":           "Y > -1.0",
		"(<=0.5Y)":            "Y >= 0.5",
		"(<=(-Y)-0.5)":        "Y >= 0.5",
		"(>(*2.0X[1])(+1 1))": "X[1] > 1.0",
		"(>(--1.0)Y)":         "Y < 1.0",
		"(>(-1.0 Y)0)":        `"-1.0" is not a supported operator`,
		"(<= 1.5f Y)":         `"1.5f" is not a decimal number`,
		"(=>Y 1)":             `"=>" is not a supported operator`,
	} {
		if got := spell(condition); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", condition, got, want)
		}
	}
}

func TestDeclarationsOfVersion2(t *testing.T) {
	read := func(tensors string) (*property.Query, error) {
		return Read(strings.NewReader("(declare-network f " + tensors + " (declare-output Y real [1]))"))
	}
	q := fixture.Must(read(`(declare-input X real [1] initialized) (declare-hidden H real [1] "a\\b\"c\t\\")`))
	if !q.Tensors[0].Initialized || q.Tensors[1].Node != "a\\b\"c\t\\" {
		t.Errorf("got %+v", q.Tensors)
	}
	const want = "line 1: X is declared as float32 and Y as real"
	if _, err := read("(declare-input X float32 [1])"); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("mixed types: %v", err)
	}
}

func TestConstantsAreRoundedOnce(t *testing.T) {
	for text, want := range map[string]float64{
		"16777217":                       16777216, // a tie goes to the even one
		"16777217.000000000000000000001": 16777218,
		"16777218.999999999999999999999": 16777218,
		"-0.1":                           float64(float32(-0.1)),
		"1e-46":                          0,
	} {
		if got := fixture.Must(property.ParseDecimal(text)).Operand().Factor(); got != want {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}
