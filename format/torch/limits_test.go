package torch

import (
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/format/torch/internal/pickle"
)

func sequential(children ...any) *pickle.Object {
	modules := &pickle.Object{Class: "dict"}
	for _, child := range children {
		modules.Items = append(modules.Items, pickle.Item{Key: "0", Value: child})
	}
	return &pickle.Object{Class: "torch.nn.modules.container.Sequential", State: &pickle.Object{Items: []pickle.Item{{Key: "_modules", Value: modules}}}}
}

func TestCELUNeedsAPositiveAlpha(t *testing.T) {
	for alpha, refused := range map[float64]bool{0.5: false, -1: true} {
		module := &pickle.Object{Class: "torch.nn.modules.activation.CELU", State: &pickle.Object{Items: []pickle.Item{{Key: "_modules", Value: &pickle.Object{Class: "dict"}}, {Key: "alpha", Value: alpha}}}}
		d := &decoder{Options: Options{InputShape: []int{1, 2}}, budget: newBudget(t.Context(), spareEntries)}
		if _, err := d.saved(sequential(module)); (err != nil) != refused {
			t.Errorf("an alpha of %v gives the error %v", alpha, err)
		}
	}
}

func TestSharingCannotMultiplyWork(t *testing.T) {
	doubled := sequential()
	for range maxNesting - 1 {
		doubled = sequential(doubled, doubled)
	}
	cyclic := sequential(nil)
	items(object(cyclic.State).Get("_modules"))[0].Value = cyclic

	wide, sharing := &pickle.Object{Items: make([]pickle.Item, 1<<16)}, &pickle.Object{Class: "list"}
	for range 1 << 16 {
		sharing.Args = append(sharing.Args, &pickle.Object{State: wide})
	}
	for root, want := range map[*pickle.Object]string{doubled: "exceeds the limit", cyclic: "exceeds the limit", sharing: "too large to search"} {
		if _, err := new(decoder).saved(root); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
