package cluster

import (
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"sync"
)

// release names this program's code: by its commit, or else by the hash of its own file. Other code may
// number boxes and neurons differently, and would then close parts that it has not searched.
var release = sync.OnceValues(func() (string, error) {
	if info, ok := debug.ReadBuildInfo(); ok {
		if commit := cleanCommit(info.Settings); commit != "" {
			return commit, nil
		}
	}
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	program, err := os.ReadFile(path)
	return string(hashOf(program)), err
})

// cleanCommit returns the commit of a build, or "" if it has none or had changes besides.
func cleanCommit(settings []debug.BuildSetting) string {
	i := slices.IndexFunc(settings, func(s debug.BuildSetting) bool { return s.Key == "vcs.revision" })
	if i < 0 || !slices.Contains(settings, debug.BuildSetting{Key: "vcs.modified", Value: "false"}) {
		return ""
	}
	return settings[i].Value
}

// QueueFor returns the task queue on which this release serves a name, so that no other ever takes its work.
func QueueFor(name string) (string, error) {
	r, err := release()
	if err != nil {
		return "", fmt.Errorf("cannot tell which build this program is: %w; build it in a Git clone", err)
	}
	return fmt.Sprintf("%s-%.16s", name, r), nil
}
