package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// pagesOfDocs returns the text of the READMEs, the changelog and each page under docs, by path.
func pagesOfDocs(t *testing.T) map[string]string {
	paths, _ := filepath.Glob("../../docs/*.md")
	examples, _ := filepath.Glob("../../examples/*/README.md")
	pages := map[string]string{}
	for _, path := range slices.Concat(paths, examples, []string{"../../README.md", "../../CHANGELOG.md"}) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	return pages
}

// commandLines returns the arguments of each line of text that calls lodestar, without the brackets of a synopsis.
func commandLines(text string) (lines [][]string) {
	for _, m := range regexp.MustCompile(`(?m)^ *(?:\$ |- run: )?(?:lodestar|go run \./cmd/lodestar) ([a-z][^#>|\n]*)`).FindAllStringSubmatch(text, -1) {
		lines = append(lines, strings.Fields(strings.NewReplacer("[", "", "]", "", "...", "").Replace(m[1])))
	}
	return lines
}

func TestEveryCommandHasExamplesAndJSON(t *testing.T) {
	for _, cmd := range newRootCommand().Commands() {
		if !cmd.Hidden && (commandLines(cmd.Example) == nil || cmd.Flags().Lookup("json") == nil) {
			t.Errorf("%s lacks an example or --json", cmd.Name())
		}
	}
}

// Even a line with made-up files must name a real command and real flags.
func TestDocsAndHelpNameRealFlags(t *testing.T) {
	texts := pagesOfDocs(t)
	for _, cmd := range newRootCommand().Commands() {
		texts["the help of "+cmd.Name()] = cmd.Example
	}
	for source, text := range texts {
		for _, args := range commandLines(text) {
			cmd, _, err := newRootCommand().Find(args[:1])
			for _, arg := range args {
				if name, isFlag := strings.CutPrefix(arg, "--"); err != nil || isFlag && cmd.Flags().Lookup(strings.Split(name, "=")[0]) == nil {
					t.Errorf("%s: %v has the unknown %s", source, args, arg)
				}
			}
		}
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	pages := pagesOfDocs(t)
	for path := range pages {
		name, isPage := strings.CutPrefix(filepath.ToSlash(path), "../../docs/")
		if isPage && !strings.Contains(pages["../../README.md"], "(docs/"+name+")") {
			t.Errorf("the README does not list %s", name)
		}
	}
}

// anchors returns the anchor that GitHub gives to each heading of a page.
func anchors(text string) (names []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(text, -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

func TestRelativeLinksResolve(t *testing.T) {
	links := regexp.MustCompile(`\]\(([^\s:#)]*)(?:#([^\s)]+))?\)`)
	for path, text := range pagesOfDocs(t) {
		for _, link := range links.FindAllStringSubmatch(text, -1) {
			target := filepath.Join(filepath.Dir(path), cmp.Or(link[1], filepath.Base(path)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
				continue
			}
			if link[2] == "" {
				continue
			}
			page, err := os.ReadFile(target)
			if err != nil || !slices.Contains(anchors(string(page)), link[2]) {
				t.Errorf("%s: the link %s leads to no heading", path, link[0][1:])
			}
		}
	}
}

// TestDocsRun follows each page in a folder of its own. It saves the blocks marked file=NAME and runs
// the console blocks, whose lines of output must appear in order, with "..." for any text. Then it runs
// the page's other commands, if all that they read is there; some usual names stand for the braking example.
func TestDocsRun(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("needs a shell")
	}
	t.Parallel()
	for path, text := range pagesOfDocs(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			s := newDesk(t)
			blocks := regexp.MustCompile("(?ms)^```(console|\\w+ file=\\S+)\n(.*?)^```$")
			for _, block := range blocks.FindAllStringSubmatch(text, -1) {
				if _, name, isFile := strings.Cut(block[1], "file="); isFile {
					s.save(name, []byte(block[2]))
					continue
				}
				for _, step := range strings.Split("\n"+block[2], "\n$ ")[1:] {
					command, want, _ := strings.Cut(step, "\n")
					s.step(command, strings.TrimSpace(want))
				}
			}
			for _, args := range commandLines(blocks.ReplaceAllString(text, "")) {
				if s.hasInputs(args) {
					s.step("lodestar "+strings.Join(args, " "), "")
				}
			}
		})
	}
}

// A desk is a folder in which a reader follows a page.
type desk struct {
	*testing.T
	folder string
}

func newDesk(t *testing.T) desk {
	s := desk{t, t.TempDir()}
	if err := os.CopyFS(filepath.Join(s.folder, "examples"), os.DirFS("../../examples")); err != nil {
		t.Fatal(err)
	}
	s.copy("../../examples/braking/model.onnx", "model.onnx")
	s.copy("../../examples/braking/safe.vnnlib", "property.vnnlib")
	s.copy("testdata/docs/region.vnnlib", "region.vnnlib")
	return s
}

func (s desk) save(name string, data []byte) {
	if err := os.WriteFile(filepath.Join(s.folder, name), data, 0o666); err != nil {
		s.Fatal(err)
	}
}

func (s desk) copy(path, name string) {
	data, err := os.ReadFile(path)
	if err != nil {
		s.Fatal(err)
	}
	s.save(name, data)
}

// hasInputs reports whether a command has no placeholder, and reads only files that exist.
func (s desk) hasInputs(args []string) bool {
	outputs := []string{"--out", "--report", "--result", "--results", "--proof"}
	for i, arg := range args[1:] {
		_, missing := os.Stat(filepath.Join(s.folder, arg))
		isFile := regexp.MustCompile(`[A-Z]{3}|\.[a-z]|^\W$|\$`).MatchString(arg) || args[i] == "--data"
		if isFile && missing != nil && !slices.Contains(outputs, args[i]) {
			return false
		}
	}
	return true
}

func (s desk) step(command, want string) {
	if command = s.adapt(command); command == "" {
		return
	}
	cmd := exec.CommandContext(s.Context(), "sh", "-c", command)
	cmd.Dir = s.folder
	out, err := cmd.CombinedOutput()
	pattern := strings.NewReplacer(`\.\.\.`, ".*", "\n", `$(?s:.*)^`).Replace(regexp.QuoteMeta(want))
	if err != nil || want != "" && !regexp.MustCompile(`(?m)^`+pattern+`$`).Match(out) {
		s.Errorf("%s: %v\n%s\nwant\n%s", command, err, out, want)
	}
}

// adapt returns what to run for a command of the docs, or "" if it cannot run here.
func (s desk) adapt(command string) string {
	python := os.Getenv("LODESTAR_PYTHON")
	hasTorch := "import importlib.util as u; assert u.find_spec('torch')"
	switch {
	case command == "python export.py" && (python == "" || exec.Command(python, "-c", hasTorch).Run() != nil):
		s.copy("testdata/docs/circle.pt2", "circle.pt2") // as it once wrote it
		return ""
	case strings.HasPrefix(command, "python "):
		found, _ := exec.LookPath("python3")
		if cmp.Or(python, found) == "" {
			return ""
		}
		return "'" + cmp.Or(python, found) + "'" + strings.TrimPrefix(command, "python")
	case strings.HasPrefix(command, "go run main.go"): // it builds within this module
		if out, err := exec.Command("go", "build", "-o", filepath.Join(s.folder, "main"), filepath.Join(s.folder, "main.go")).CombinedOutput(); err != nil {
			s.Fatalf("%v\n%s", err, out)
		}
		return "./main" + strings.TrimPrefix(command, "go run main.go")
	case command == "go test ./...":
		return ""
	}
	return strings.Replace(command, "go run ./cmd/lodestar", "lodestar", 1)
}
