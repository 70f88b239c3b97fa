package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"lodestar": unhurried}) }

// unhurried is main without the time limits that hold by default, so that no test depends on the machine's speed.
func unhurried() {
	root := newRootCommand()
	for _, cmd := range root.Commands() {
		if limit := cmd.Flags().Lookup("timeout"); limit != nil {
			limit.Changed = limit.Value.Set("0") == nil
		}
	}
	execute(root)
}

// TestScripts runs testdata/script. There $TESTDATA is the repository's test data, $SCRIPTDATA this
// package's, and the conditions [python] and [shared] tell whether $LODESTAR_PYTHON and $LODESTAR_SHARED are set.
func TestScripts(t *testing.T) {
	testdata, err := filepath.Abs("../../testdata")
	if err != nil {
		t.Fatal(err)
	}
	optional := map[string]string{"python": "LODESTAR_PYTHON", "shared": "LODESTAR_SHARED"}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("TESTDATA", testdata)
			env.Setenv("SCRIPTDATA", filepath.Join(testdata, "../cmd/lodestar/testdata"))
			for _, name := range optional {
				env.Setenv(name, os.Getenv(name))
			}
			return nil
		},
		Condition: func(name string) (bool, error) { return os.Getenv(optional[name]) != "", nil },
	})
}
