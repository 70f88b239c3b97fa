package gate

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/internal/app/kind"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// root starts every report, and so tells Lodestar's from others.
const root = `<testsuites name="lodestar"`

// JUnitKind is that of a report which Lodestar wrote.
var JUnitKind = kind.Kind{Name: "a JUnit report of Lodestar's", Is: func(text []byte) bool {
	return bytes.HasPrefix(text, []byte("<?xml")) && bytes.Contains(text, []byte(root))
}}

// JUnit returns a report with a suite for each category. Each suite has the properties, which are pairs of a name
// and a value.
func JUnit(cases []Case, properties [][2]string) []byte {
	var categories []string
	for _, c := range cases {
		if !slices.Contains(categories, c.Category) {
			categories = append(categories, c.Category)
		}
	}
	text := fmt.Appendf(nil, "%s%s%s>\n", xml.Header, root, counts(cases))
	for _, name := range categories {
		own := slices.DeleteFunc(slices.Clone(cases), func(c Case) bool { return c.Category != name })
		text = fmt.Appendf(text, "  <testsuite name=%s%s>\n    <properties>\n", quote(name), counts(own))
		for _, p := range properties {
			text = fmt.Appendf(text, "      <property name=%s value=%s/>\n", quote(p[0]), quote(p[1]))
		}
		text = append(text, "    </properties>\n"...)
		for _, c := range own {
			text = c.appendXML(text)
		}
		text = append(text, "  </testsuite>\n"...)
	}
	return append(text, "</testsuites>\n"...)
}

// element returns the name and the message of the element that marks a case, or nothing if it passed.
func (c Case) element() (name, message string) {
	switch {
	case c.problem() != "":
		return "error", c.problem()
	case c.Unmet() != "":
		return "failure", c.Unmet()
	case c.Result != "sat" && c.Result != "unsat":
		return "skipped", "no verdict: " + c.Result
	}
	return "", ""
}

func counts(cases []Case) string {
	marked, seconds := map[string]int{}, 0.0
	for _, c := range cases {
		name, _ := c.element()
		marked[name]++
		seconds += c.Seconds
	}
	return fmt.Sprintf(` tests="%d" failures="%d" errors="%d" skipped="%d" time="%.6f"`,
		len(cases), marked["failure"], marked["error"], marked["skipped"], seconds)
}

func (c Case) appendXML(text []byte) []byte {
	text = fmt.Appendf(text, `    <testcase classname=%s name=%s time="%.6f">`, quote(c.Model), quote(c.Property),
		c.Seconds)
	if name, message := c.element(); name != "" {
		text = fmt.Appendf(text, "<%s message=%s/>", name, quote(message))
	}
	result := c.Result
	if c.Arithmetic != "" {
		result += " in " + c.Arithmetic + " arithmetic"
	}
	return fmt.Appendf(text, "<system-out>%s</system-out></testcase>\n", escape(result))
}

// escape also replaces the characters that XML cannot hold.
func escape(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // a builder cannot fail
	return escaped.String()
}

func quote(text string) string { return `"` + escape(text) + `"` }

// Retract replaces an earlier run's report with one whose only test has an error. It leaves any other file alone.
func Retract(path string) error {
	if info, err := os.Stat(path); err != nil || info.Size() == 0 || fileio.IsStream(path) {
		return nil
	}
	if JUnitKind.Check(path) != nil {
		return nil
	}
	return fileio.Void(path, JUnit([]Case{{
		Category: "lodestar", Model: "lodestar", Property: "run",
		Fault: "the last run that was to write this report failed, was killed, or is still going",
	}}, nil))
}
