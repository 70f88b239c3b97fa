package cli

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestSizes(t *testing.T) {
	for text, want := range map[string]size{"512M": 512 << 20, "1.5GiB": 3 << 29, "8 gb": 8 << 30, "16777216": 16 << 20, "4": 0, "8X": 0, "nan": 0, "1e30T": 0, "": 0} {
		var got size
		if err := got.Set(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("%q gives %d and %v, want %d", text, got, err, want)
		}
	}
}

func TestAChoiceKeepsItsValueAfterATypo(t *testing.T) {
	cmd, colour := new(cobra.Command), "red"
	cmd.SetErr(io.Discard)
	AddChoiceFlag(cmd, &colour, "colour", "", "red", "green", "blue")
	err := cmd.ParseFlags([]string{"--colour", "blue", "--colour", "Green"})
	if colour != "blue" || err == nil || !strings.Contains(err.Error(), "choose red, green or blue") {
		t.Errorf("got %q and %v", colour, err)
	}
}

func TestOutputsCannotMeetThroughALink(t *testing.T) {
	folder := t.TempDir()
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(folder, link); err != nil {
		t.Skip(err)
	}
	for name, clash := range map[string]bool{"new": true, "other": false} {
		cmd := new(cobra.Command)
		cmd.Flags().String("a", filepath.Join(folder, "new"), "")
		cmd.Flags().String("b", filepath.Join(link, name), "")
		cmd.Flags().String("c", "", "")
		if err := CheckOutputs(cmd, nil, "a", "b", "c"); (err != nil) != clash {
			t.Errorf("%s gives %v", name, err)
		}
	}
}
