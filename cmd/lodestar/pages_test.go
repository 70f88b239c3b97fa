package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// hostile is a name that would add an element to a page that took it for markup, in text or in an attribute.
const hostile = `"><u>=1+1`

// A wantedPage is a command, and what its page must show.
type wantedPage struct {
	command string
	text    []string
	drawn   map[string]int // the least number of visible matches of each selector
}

func wantedPages() []wantedPage {
	const braking = "braking/model.onnx braking/"
	return []wantedPage{
		{"verify " + braking + "safe.vnnlib", []string{"Safe: the property is proved", "cruise is never the largest", "0 <= gap <= 40"},
			map[string]int{"[data-kind=bound] .series": 1, "[data-kind=proved] .series": 1, ".tree .edges": 1, ".tree .node": 3}},
		{"verify " + braking + "unsafe.vnnlib --method bab --no-attack --order greedy --threads 1", []string{"Unsafe", "It meets brake <= cruise and coast <= cruise", "m/s", "heavy path"},
			map[string]int{"[data-kind=inputs] .track i": 5, "[data-kind=scores] i.sat": 3, ".tree .way": 1, ".tree .found": 1}},
		{"verify " + braking + "unsafe.vnnlib --method interval", []string{"No verdict", "one pass of this domain"}, nil},
		{"verify HOSTILE.onnx HOSTILE.vnnlib --features none", []string{hostile + ".vnnlib on " + hostile + ".onnx", "a<u>b[0,4]"}, map[string]int{"[data-kind=inputs] .track i": 5}},
		{"train --data pictures.csv --layers 8,relu,2 --input-shape 1,1,14,14 --epochs 20 --rate 0.02 --eps 0.01 --out pictures.onnx", []string{"Trained to 100% accuracy"},
			map[string]int{"[data-kind=loss] .series": 2, "[data-kind=accuracy] .series": 2, "[data-kind=robust] .series": 2, "tr": 21}},
		{"robustness pictures.onnx --data pictures.csv --samples 4 --radius --eps 1 --suite suite", []string{"is taken for " + hostile},
			map[string]int{"[data-kind=accuracy] .series": 2, "[data-kind=scores] .before": 8, "td.attacked": 4}},
		{"robustness pictures.onnx --data pictures.csv --samples 2 --features none --pixels 1 --brightness 1 --contrast 1", []string{"within brightness ±1 and contrast ±1", "With brightness"},
			map[string]int{"img": 3}},
		{"train --data pictures.csv --layers 2 --input-shape 1,1,14,14 --epochs 1 --out linear.onnx", []string{"Trained to"}, nil},
		{"equivalent pictures.onnx linear.onnx --data pictures.csv --samples 1 --features none --pixels 1 --eps 0.01 --within 0",
			[]string{"Equivalence: fails", "The image is the same throughout"}, map[string]int{"img": 1, "[data-kind=scores] .before": 2}},
		{"robustness braking/model.onnx --data rows.csv --features hostile.csv", []string{"own epsilons", hostile, "Held fixed: speed"},
			map[string]int{"[data-kind=changes] td": 3, "[data-kind=inputs] .track i": 1}},
		{"bounds braking/model.onnx --data rows.csv --target action --eps 1", []string{"The range of each output within 1", "cruise"},
			map[string]int{"[data-kind=ranges] .span": 6, "[data-kind=ranges] .series": 3}},
		{"verify suite/model.onnx unsafe-picture.vnnlib", []string{"original", "difference", "result"}, map[string]int{"img": 3, "[data-kind=scores] .before": 2}},
		{"reach " + braking + "unsafe.vnnlib --refine 1 --plot 1,2 -o stars.json", []string{"cruise against coast"}, map[string]int{".piece": 4, "g.maybe path": 1}},
		{"reach HOSTILE.onnx HOSTILE.vnnlib --features none --analysis overapprox -o stars.json", []string{"c<u>d[0,2] against c<u>d[0,0]"}, map[string]int{".piece": 1, "g.unsafe path": 1}},
		{"batch instances.csv --results HOSTILE.csv", []string{"3 of 3 instances are decided", hostile + ".onnx"},
			map[string]int{"[data-kind=cactus] .series": 1, "[data-kind=times] .dot": 3, "td.sat": 2, "td.unsat": 1}},
		{"compare theirs.csv HOSTILE.csv", []string{"disagree on 1 of 3", hostile + " over theirs"},
			map[string]int{"[data-kind=cactus] .series": 2, "[data-kind=speedup] .dot": 3, "[data-kind=speedup] .hollow": 1}},
	}
}

// pageInputs returns the files that the commands read, besides the braking example.
func pageInputs(t *testing.T) map[string]string {
	model, err := os.ReadFile("../../examples/braking/model.onnx")
	if err != nil {
		t.Fatal(err)
	}
	quoted := `"` + strings.ReplaceAll(hostile, `"`, `""`)
	files := map[string]string{
		hostile + ".onnx":   string(model),
		hostile + ".vnnlib": "(vnnlib-version <2.0>) (declare-network f (declare-input a<u>b real [1,5]) (declare-output c<u>d real [1,3])) (assert (>= c<u>d[0,0] c<u>d[0,2]))",
		"instances.csv":     "braking/model.onnx,braking/safe.vnnlib\nbraking/model.onnx,braking/unsafe.vnnlib\n" + quoted + `.onnx",` + quoted + ".vnnlib\"\n",
		"theirs.csv":        "braking/model.onnx,braking/safe.vnnlib,unsat,2\nbraking/model.onnx,braking/unsafe.vnnlib,timeout,9\n" + quoted + `.onnx",` + quoted + ".vnnlib\",unsat,1\n",
	}
	files["rows.csv"] = "a,b,c,d,e,action\n100,10,10,1,0.5,cruise\n5,30,0,1,0.5,brake\n"
	files["hostile.csv"] = "name,min,max,kind,epsilon\n" + quoted + "\",0,120,real,120\nspeed,,,real\nlead,,,real\ngrip,,,real\ndelay,,,real\n" +
		"brake,,,output\ncoast,,,output\ncruise,,,output\n"
	for i := range 5 {
		files[hostile+".vnnlib"] += fmt.Sprintf("(assert (>= a<u>b[0,%d] 0.5)) (assert (<= a<u>b[0,%[1]d] 1))", i)
	}
	files["unsafe-picture.vnnlib"] = "(declare-const Y_0 Real) (declare-const Y_1 Real) (assert (>= Y_0 Y_1))"
	for i := range 14 * 14 {
		files["unsafe-picture.vnnlib"] += fmt.Sprintf("(declare-const X_%d Real) (assert (>= X_%[1]d 0)) (assert (<= X_%[1]d 1))", i)
		files["pictures.csv"] += fmt.Sprintf("p%d,", i)
	}
	files["pictures.csv"] += "label\n" + strings.Repeat(strings.Repeat("0.25,0.75,", 98)+"plain\n"+strings.Repeat("0.75,0.25,", 98)+quoted+"\"\n", 20)
	return files
}

// makePages runs the commands in a new folder, and returns their pages.
func makePages(t *testing.T) (pages []string) {
	if runtime.GOOS == "windows" {
		t.Skip("no file there can have a name with markup")
	}
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS("../../examples")); err != nil {
		t.Fatal(err)
	}
	for name, text := range pageInputs(t) {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for _, want := range wantedPages() {
		cmd := exec.Command("lodestar", strings.Fields(strings.ReplaceAll(want.command, "HOSTILE", hostile)+" --report page.html")...)
		cmd.Dir = folder
		out, err := cmd.CombinedOutput()
		page, _ := os.ReadFile(filepath.Join(folder, "page.html"))
		disagree := cmd.ProcessState.ExitCode() == 3 && strings.HasPrefix(want.command, "compare")
		if err != nil && !disagree || bytes.ContainsRune(out, '\r') {
			t.Fatalf("%s: %v\n%s", want.command, err, out)
		}
		pages = append(pages, string(page))
	}
	return pages
}

func TestPages(t *testing.T) {
	t.Parallel()
	pages := makePages(t)
	for i, want := range wantedPages() {
		if broken := regexp.MustCompile(`<u>|%!|NaN|Inf\b|https?:`).FindString(regexp.MustCompile(`base64,[^"]*`).ReplaceAllString(pages[i], "")); broken != "" {
			t.Errorf("the page of %s has %q", want.command, broken)
		}
		for _, text := range want.text {
			if !strings.Contains(pages[i], html.EscapeString(text)) {
				t.Errorf("the page of %s lacks %q", want.command, text)
			}
		}
	}
	t.Run("browser", func(t *testing.T) {
		views := viewInChromium(t, pages)
		for i, want := range wantedPages() {
			for _, view := range views[2*i : 2*i+2] {
				view.check(t, want)
			}
			if light, dark := views[2*i].Background, views[2*i+1].Background; light < 200 || dark > 50 {
				t.Errorf("%s: the backgrounds have the brightness %d in light and %d in dark", want.command, light, dark)
			}
		}
	})
}

// A view is what testdata/view.html measures of a page.
type view struct {
	Text       string
	Drawn      map[string]int
	Faults     []string
	Background int
}

func (v view) check(t *testing.T, want wantedPage) {
	for _, text := range want.text {
		if !strings.Contains(v.Text, text) {
			t.Errorf("%s: %q cannot be read", want.command, text)
		}
	}
	for selector, least := range want.drawn {
		if v.Drawn[selector] < least {
			t.Errorf("%s: %d of %s are drawn, want %d", want.command, v.Drawn[selector], selector, least)
		}
	}
	if len(v.Faults) > 0 {
		t.Errorf("%s: %v", want.command, v.Faults)
	}
}

// viewInChromium shows each page on a light desktop and then on a dark phone, all in frames of one local file.
func viewInChromium(t *testing.T, pages []string) (views []view) {
	names := []string{"chromium", "chromium-browser", "google-chrome"}
	browser := slices.IndexFunc(names, func(name string) bool { _, err := exec.LookPath(name); return err == nil })
	if browser < 0 || testing.Short() {
		t.Skip("needs Chromium, and a long run")
	}
	frames, err := os.ReadFile("testdata/view.html")
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range wantedPages() {
		for _, style := range []string{"width:1100px;color-scheme:light", "width:360px;color-scheme:dark"} {
			selectors := strings.Join(slices.Collect(maps.Keys(want.drawn)), ",")
			frames = fmt.Appendf(frames, `<iframe style="%s" data-selectors="%s" srcdoc="%s"></iframe>`, style, selectors, html.EscapeString(pages[i]))
		}
	}
	path := filepath.Join(t.TempDir(), "view.html")
	if err := os.WriteFile(path, frames, 0o666); err != nil {
		t.Fatal(err)
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=" + t.TempDir(), "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it does not start as root otherwise
	}
	out, err := exec.CommandContext(t.Context(), names[browser], append(args, "file://"+path)...).Output()
	found := regexp.MustCompile(`(?s)<output>(.*?)</output>`).FindSubmatch(out)
	if err != nil || found == nil || json.Unmarshal([]byte(html.UnescapeString(string(found[1]))), &views) != nil || len(views) != 2*len(pages) {
		t.Fatalf("%v\n%.2000s", err, out)
	}
	return views
}
