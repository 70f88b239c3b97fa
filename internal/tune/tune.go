// Package tune is temporary.
package tune

import (
	"os"
	"strconv"
)

func F(name string, v float64) float64 {
	if s := os.Getenv(name); s != "" {
		v, _ = strconv.ParseFloat(s, 64)
	}
	return v
}
func I(name string, v int) int { return int(F(name, float64(v))) }

var (
	Fold    = F("Fold", 16)
	Refold  = F("Refold", 0.75)
	Rate    = F("Rate", 0.4)
	Decay   = F("Decay", 0.8)
	MixRate = F("MixRate", 0.5)
	Steps   = I("Steps", 5)
	DSteps  = I("DSteps", 6)
	DRate   = F("DRate", 0.2)
	DDecay  = F("DDecay", 0.85)
	DScale  = F("DScale", 2)
	DCands  = I("DCands", 4)
	DScore  = I("DScore", 2)
	DLanes  = I("DLanes", 64)
	DMin    = F("DMin", 0.3)
	RSteps  = I("RSteps", 15)
	RRate   = F("RRate", 0.3)
	RDecay  = F("RDecay", 0.92)
	Method  = I("Method", 0)
	Debug   = I("Debug", 0)
	X       = F("X", 0)
	Y       = F("Y", 0)
)
