package cluster

import "runtime/debug"

// release names the source that this program was built from. Another release may number boxes and
// neurons differently, and would then close parts that it has not searched.
func release() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	for _, s := range info.Settings {
		if s.Key == "vcs.revision" {
			return s.Value
		}
	}
	return info.Main.Version
}
