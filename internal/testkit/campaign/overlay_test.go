package campaign

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// All mutants share one build, which go's -overlay flag makes from changed copies of the sources. In a copy, each
// function that a mutant edits starts with
//
//	if activeMutant == "name" { return func() results { the edited body }() }
//
// So an edit can be any text that leaves the body valid, and the sources themselves hold no trace of it.

// switchVariable names the environment variable that turns a mutant on.
const switchVariable = "LODESTAR_MUTANT"

// An edit is a change to the sources. It is found by its anchor: text that occurs exactly once in the module,
// tests and white space aside. So it follows code that moves to another file or package.
type edit struct {
	anchor  string
	pattern *regexp.Regexp // what to replace in the function that holds the anchor
	with    string
}

// replace changes text in the body of a function. The text may instead be "name = value" in the declaration of
// a constant, which then changes for the functions of its package, but not for other constants.
func replace(text, with string) edit {
	return edit{text, literal(text), strings.ReplaceAll(with, "$", "$$")}
}

// within changes every match of a regular expression in the body of the function that holds the anchor.
func within(anchor, pattern, with string) edit {
	return edit{anchor, regexp.MustCompile(pattern), with}
}

// literal matches text, with any white space in place of its own.
func literal(text string) *regexp.Regexp {
	return regexp.MustCompile(strings.Join(strings.Fields(regexp.QuoteMeta(text)), `\s+`))
}

// A source is a file of the module.
type source struct {
	path, text string
	flat       string    // the text, with one space for each run of white space
	syntax     *ast.File // nil until it is needed
}

func flatten(text string) string { return strings.Join(strings.Fields(text), " ") }

// readSources returns the Go files of the module, without those of tests and of nested modules.
func readSources() ([]*source, error) {
	root, err := filepath.Abs("../../..")
	if err != nil {
		return nil, err
	}
	var all []*source
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		name := entry.Name()
		if entry.IsDir() {
			_, err := os.Stat(filepath.Join(path, "go.mod"))
			if err == nil || name == "testdata" || name[0] == '.' {
				return fs.SkipDir
			}
			return nil
		}
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		data, err := os.ReadFile(path)
		all = append(all, &source{path: path, text: string(data), flat: flatten(string(data))})
		return err
	})
	return all, err
}

// functions returns those of s that have a body.
func (s *source) functions() ([]*ast.FuncDecl, error) {
	if s.syntax == nil {
		syntax, err := parser.ParseFile(token.NewFileSet(), s.path, s.text, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		s.syntax = syntax
	}
	var all []*ast.FuncDecl
	for _, declaration := range s.syntax.Decls {
		if f, ok := declaration.(*ast.FuncDecl); ok && f.Body != nil {
			all = append(all, f)
		}
	}
	return all, nil
}

func (s *source) offset(p token.Pos) int { return int(p - s.syntax.FileStart) }

func (s *source) textOf(n ast.Node) string { return s.text[s.offset(n.Pos()):s.offset(n.End())] }

// A variant is one mutant's version of a function.
type variant struct{ constants, body string }

// An overlay gathers the variants of functions, by the names of their mutants.
type overlay struct {
	sources  []*source
	variants map[*ast.FuncDecl]map[string]*variant
}

func newOverlay() (*overlay, error) {
	sources, err := readSources()
	return &overlay{sources, map[*ast.FuncDecl]map[string]*variant{}}, err
}

// variant returns the named mutant's version of f, which is at first a copy.
func (o *overlay) variant(name string, s *source, f *ast.FuncDecl) *variant {
	if o.variants[f] == nil {
		o.variants[f] = map[string]*variant{}
	}
	if o.variants[f][name] == nil {
		o.variants[f][name] = &variant{body: s.textOf(f.Body)}
	}
	return o.variants[f][name]
}

// locate returns the one file that holds an anchor.
func (o *overlay) locate(anchor string) (*source, error) {
	var holder *source
	var paths []string
	for _, s := range o.sources {
		for range strings.Count(s.flat, flatten(anchor)) {
			holder = s
			paths = append(paths, s.path)
		}
	}
	if len(paths) != 1 {
		return nil, fmt.Errorf("`%s` must occur once, and occurs %d times %v", anchor, len(paths), paths)
	}
	return holder, nil
}

// apply adds an edit to the named mutant.
func (o *overlay) apply(name string, e edit) error {
	s, err := o.locate(e.anchor)
	if err != nil {
		return err
	}
	functions, err := s.functions()
	if err != nil {
		return err
	}
	for _, f := range functions {
		if !strings.Contains(flatten(s.textOf(f)), flatten(e.anchor)) {
			continue
		}
		v := o.variant(name, s, f)
		if !e.pattern.MatchString(v.body) {
			return fmt.Errorf("the body of %s in %s has no match for `%s`", f.Name, s.path, e.pattern)
		}
		v.body = e.pattern.ReplaceAllString(v.body, e.with)
		return nil
	}
	return o.shadow(name, filepath.Dir(s.path), e.with)
}

// shadow declares a constant anew, as "name = value", in each function of a package that mentions it.
func (o *overlay) shadow(name, folder, declaration string) error {
	constant, _, found := strings.Cut(declaration, " = ")
	if !found || !token.IsIdentifier(constant) {
		return fmt.Errorf("`%s` is neither in a function nor the declaration of a constant", declaration)
	}
	mention := regexp.MustCompile(`[^.\w]` + constant + `\b`)
	for _, s := range o.sources {
		if filepath.Dir(s.path) != folder || !strings.Contains(s.text, constant) {
			continue
		}
		functions, err := s.functions()
		if err != nil {
			return err
		}
		for _, f := range functions {
			if mention.MatchString(s.textOf(f.Body)) && !mention.MatchString(s.textOf(f.Type)) {
				o.variant(name, s, f).constants += "const " + declaration + "\n"
			}
		}
	}
	return nil
}

// render returns the text of s with the variants of its functions.
func (o *overlay) render(s *source) string {
	var text strings.Builder
	functions, _ := s.functions() // it has been parsed
	done := 0
	for _, f := range functions {
		start := s.offset(f.Body.Lbrace) + 1
		text.WriteString(s.text[done:start])
		done = start
		for _, name := range slices.Sorted(maps.Keys(o.variants[f])) {
			v := o.variants[f][name]
			call := fmt.Sprintf("func() %s()\nreturn", v.body)
			if f.Type.Results != nil {
				call = fmt.Sprintf("return func() %s %s()", s.textOf(f.Type.Results), v.body)
			}
			// The directives make the compiler name the mutant that it rejects.
			fmt.Fprintf(&text, "\n//line mutant %q:1\nif activeMutant == %[1]q {\n%s%s\n}\n//line %s:%d\n",
				name, v.constants, call, s.path, 1+strings.Count(s.text[:start], "\n"))
		}
	}
	return text.String() + s.text[done:]
}

// write puts the changed files in a folder, and returns the path of the list that -overlay takes.
func (o *overlay) write(folder string) (string, error) {
	texts := map[string]string{}
	for _, s := range o.sources {
		if s.syntax == nil {
			continue
		}
		texts[s.path] = o.render(s)
		texts[filepath.Join(filepath.Dir(s.path), "active_mutant.go")] = fmt.Sprintf(
			"package %s\nimport \"os\"\nvar activeMutant = os.Getenv(%q)\n", s.syntax.Name, switchVariable)
	}
	copies := map[string]string{}
	for path, text := range texts {
		copies[path] = filepath.Join(folder, fmt.Sprint(len(copies), ".go"))
		if err := os.WriteFile(copies[path], []byte(text), 0o600); err != nil {
			return "", err
		}
	}
	list, err := json.Marshal(map[string]any{"Replace": copies})
	if err != nil {
		return "", err
	}
	path := filepath.Join(folder, "overlay.json")
	return path, os.WriteFile(path, list, 0o600)
}
