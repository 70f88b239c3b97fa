package acceptance

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
)

func TestImportsRunDownTheArchitecturePage(t *testing.T) {
	const module = "github.com/lodestar-verifier/lodestar"
	_, table, _ := strings.Cut(string(fixture.Must(os.ReadFile("../../docs/architecture.md"))), "| Packages |")
	table, _, _ = strings.Cut(table, "\n\n")
	var order []string
	for _, row := range strings.Split(table, "\n")[2:] {
		for _, name := range regexp.MustCompile("`(.+?)`").FindAllStringSubmatch(strings.Split(row, "|")[1], -1) {
			order = append(order, name[1])
		}
	}
	rank := func(path string) int {
		name := strings.TrimPrefix(path, module+"/")
		if path == module {
			name = "."
		} else if strings.HasPrefix(name, "format/") {
			name = "format"
		}
		if !slices.Contains(order, name) {
			t.Errorf("the table lacks %s", name)
		}
		return slices.Index(order, name)
	}
	list := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../../cmd/lodestar")
	for line := range strings.Lines(string(fixture.Must(list.Output()))) {
		paths := slices.DeleteFunc(strings.Fields(line), func(path string) bool { return !strings.HasPrefix(path, module) })
		for _, imported := range paths {
			if rank(imported) < rank(paths[0]) {
				t.Errorf("%s imports %s, which stands above it", paths[0], imported)
			}
		}
	}
}
